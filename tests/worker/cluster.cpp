#include "worker/cluster.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <thread>

#include "base/files.h"
#include "base/require.h"
#include "net/connect/tcp_connector.h"

namespace tercet::testing {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr int first_port = 7201;
constexpr int first_metrics_port = 7301;

std::vector<std::string> client_names() {
  std::vector<std::string> names{"analyst", "owner", "mallory"};
  for (int i = 0; i < 8; ++i) names.push_back(fmt::format("clinic{}", i));
  return names;
}

}  // namespace

Cluster::Cluster(const Settings& settings)
    : roster_(runtime::Roster::with_default_names(settings)),
      host_(fmt::format("127.{}.{}.{}", 1 + (getpid() >> 16), (getpid() >> 8) & 255,
                        getpid() & 255)) {
  std::string clients;
  for (const std::string& name : client_names()) {
    crypto::Identity::generate().save(path(name + ".key"));
    clients += fmt::format("[[client]]\nname = '{}'\nkey = '{}'\n", name, key(name));
  }
  for (const std::string& name : workers()) {
    crypto::Identity::generate().save(path(name + ".key"));
    write_file(path(name + ".toml"),
               fmt::format("version = 1\nkey = '{}.key'\nmetrics = '{}:{}'\n"
                           "[[committee]]\nname = 'main'\nsession = 'session.toml'\n{}",
                           name, host_, first_metrics_port + index_of(name), clients));
  }
  write_session("session.toml", settings);
}

Cluster::~Cluster() {
  while (!processes_.empty()) stop(std::string(processes_.begin()->first));
}

std::string Cluster::key(const std::string& name) const {
  return crypto::Identity::load(path(name + ".key")).public_key().to_string();
}

net::Address Cluster::address(const std::string& worker) const {
  return {host_, static_cast<std::uint16_t>(first_port + index_of(worker))};
}

ClientOptions Cluster::client(const std::string& name, const std::string& session) const {
  return {path(session), path(name + ".key")};
}

void Cluster::write_session(const std::string& file, const Settings& settings,
                            const std::map<std::string, std::string>& other_keys) const {
  const auto roster = runtime::Roster::with_default_names(committee::without_reruns(settings));
  std::vector<committee::RoleDraft> drafts;
  for (const std::string& name : roster.names()) {
    const std::string& holder_of_key = other_keys.contains(name) ? other_keys.at(name) : name;
    drafts.push_back(
        {.key = crypto::PublicKey::parse(key(holder_of_key)), .address = address(name)});
  }
  write_file(path(file), committee::session_text(roster, drafts));
}

void Cluster::configure(const std::string& worker, const std::string& sections) const {
  const fs::path file = path(worker + ".toml");
  write_file(file, read_file(file, "worker's file") + sections + '\n');
}

void Cluster::publish(const std::string& worker, const std::string& name, const Array& values,
                      const std::string& terms) const {
  save_npy(path(worker + '.' + name + ".npy"), values);
  configure(worker,
            fmt::format("[[data]]\nname = '{1}'\nfile = '{0}.{1}.npy'\n{2}", worker, name, terms));
}

void Cluster::approve(const std::string& worker, const Plan& plan, int runs) const {
  configure(worker, fmt::format("[[approval]]\nplan = '{}'\nruns = {}", plan.sha256(), runs));
}

void Cluster::adopt(const fs::path& sample) const {
  fs::copy(sample, path(""), fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  for (const fs::directory_entry& file : fs::directory_iterator(sample)) {
    if (file.path().extension() != ".pem") continue;
    const fs::path key = path(file.path().stem().string() + ".key");
    fs::rename(path(file.path().filename()), key);
    fs::permissions(key, fs::perms::owner_read);
  }
  write_session("session.toml", {.ring_bits = 64});
}

void Cluster::start() {
  for (const std::string& worker : workers()) {
    if (!processes_.contains(worker)) start(worker);
  }
}

void Cluster::start(const std::string& worker, const std::vector<std::string>& options) {
  std::vector<std::string> words{TERCET_COMMAND, "worker", path(worker + ".toml")};
  words.insert(words.end(), options.begin(), options.end());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  const Descriptor output(
      open(path(worker + ".log").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output.number(), STDOUT_FILENO);
    dup2(output.number(), STDERR_FILENO);
    execv(pointers[0], pointers.data());
    _exit(127);
  }
  ensure(child > 0, "cannot fork");
  bool has_ended = false;
  eventually([&] {
    has_ended = waitpid(child, nullptr, WNOHANG) == child;
    return has_ended || log(worker).find("listens on") != std::string::npos;
  });
  require(!has_ended, "{}", log(worker));
  processes_[worker] = child;
}

void Cluster::signal(const std::string& worker, int number) const {
  kill(processes_.at(worker), number);
}

int Cluster::stop(const std::string& worker, int number) {
  signal(worker, number);
  int status = 0;
  waitpid(processes_.at(worker), &status, 0);
  processes_.erase(worker);
  return status;
}

void Cluster::restart() {
  for (const std::string& worker : workers()) stop(worker);
  start();
}

std::string Cluster::log(const std::string& worker) const {
  return read_file(path(worker + ".log"), "log");
}

std::vector<std::string> Cluster::releases(const std::string& worker) const {
  const fs::path file = path(worker + ".store") / "releases.jsonl";
  std::istringstream text(fs::exists(file) ? read_file(file, "log") : "");
  std::vector<std::string> lines;
  for (std::string line; getline(text, line);) lines.push_back(line);
  return lines;
}

std::vector<fs::path> Cluster::share_files(const std::string& worker) const {
  std::vector<fs::path> files;
  for (const fs::directory_entry& file : fs::directory_iterator(path(worker + ".store"))) {
    if (file.path().extension() == ".shares") files.push_back(file.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string Cluster::http_get(const std::string& worker, const std::string& target) const {
  const auto port = static_cast<std::uint16_t>(first_metrics_port + index_of(worker));
  const net::TcpConnection connection =
      net::dial_tcp({host_, port}, Clock::now() + std::chrono::seconds(20));
  const int socket = connection.socket.number();
  if (socket < 0) return connection.problem;
  fcntl(socket, F_SETFL, 0);
  const std::string request = fmt::format("GET {} HTTP/1.1\r\nHost: test\r\n\r\n", target);
  send(socket, request.data(), request.size(), MSG_NOSIGNAL);
  std::string response;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = recv(socket, block.data(), block.size(), 0)) > 0;)
    response.append(block.data(), size);
  return response;
}

std::int64_t Cluster::metric(const std::string& worker, const std::string& name) const {
  const std::string text = http_get(worker, "/metrics");
  const std::size_t line = text.find('\n' + name + ' ');
  require(line != std::string::npos, "no metric {} in {}", name, text);
  return std::stoll(text.substr(line + name.size() + 2));
}

int Cluster::index_of(const std::string& worker) const {
  return static_cast<int>(std::ranges::find(workers(), worker) - workers().begin());
}

bool eventually(const std::function<bool()>& condition) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(20);
  for (; Clock::now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (condition()) return true;
  }
  return false;
}

}  // namespace tercet::testing
