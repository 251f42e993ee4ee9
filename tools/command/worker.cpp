#include <fmt/format.h>

#include <atomic>
#include <csignal>

#include "base/shapes.h"
#include "base/text.h"
#include "support/console.h"
#include "support/model_plan.h"
#include "support/table_text.h"
#include "tables/query/json.h"
#include "worker/server.h"
#include "worker_arguments.h"

namespace tercet::command {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<bool> must_stop = false, must_reload = false;

void reload_on_hangup() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { must_reload = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGHUP, &action, nullptr);
}

/// A second signal ends the process at once.
void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { must_stop = true; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

std::string name_of_reader(const worker::Config& config, const std::string& key) {
  if (const committee::Principal* client = config.rules.policy.client(key)) return client->name;
  for (const worker::Membership& membership : config.memberships) {
    for (const net::Member& member : membership.file.members) {
      if (member.key.to_string() == key) return member.name;
    }
  }
  return "every client";
}

void describe(const worker::Config& config) {
  const worker::Policy& policy = config.rules.policy;
  for (const worker::Membership& membership : config.memberships) {
    const runtime::Roster& roster = membership.committee.roster();
    fmt::print("In the committee {}, {} is a {} under {}. {}\n", membership.name, policy.self.name,
               committee::name_of(committee::kind_of(roster, membership.self)),
               roster.settings().protocol, roster.trust_statement());
  }
  for (const auto& [name, dataset] : policy.datasets) {
    const std::string& table = dataset.listing.table;
    if (!table.empty() && name != table + ".rows") continue;
    std::vector<std::string> readers{policy.self.name}, committees;
    for (const std::string& key : dataset.readers) readers.push_back(name_of_reader(config, key));
    for (const worker::Membership& membership : config.memberships) {
      if (dataset.committees.contains(membership.committee.digest()))
        committees.push_back(membership.name);
    }
    const worker::Port& port = dataset.listing.port;
    fmt::print("It publishes {}. Only {} may see it, and {} may hold its shares.\n",
               table.empty() ? describe_tensor(name, port.dtype, port.dims) : "the table " + table,
               in_words(readers), committees.empty() ? "no committee" : in_words(committees));
    if (table.empty()) continue;
    const worker::TableListing& listing = policy.tables.at(table);
    fmt::print("{}{}", describe_table(tables::schema_from_json(listing.schema)),
               describe_rules(worker::epsilon_of(listing.budget), listing.smallest_group));
  }
  fmt::print("It knows {} client(s), and has approved {} plan(s).\n", policy.clients.size(),
             policy.approvals().size());
  std::fflush(stdout);
}

worker::Config load(const std::string& file) {
  worker::Config config = worker::Config::load(file);
  for (const std::string& remark : config.remarks) print_message(remark);
  return config;
}

void reload(worker::Server& server, const std::string& file) {
  try {
    server.reload(load(file));
    print_message(fmt::format("reloaded {}", file));
  } catch (...) {
    print_message(fmt::format("{} was not reloaded, and the worker goes on as before: {}", file,
                              current_error().what()));
  }
}

}  // namespace

void work(const WorkerArguments& arguments) {
  if (!arguments.check) reload_on_hangup();
  worker::Config config = load(arguments.file);
  describe(config);
  if (arguments.check)
    return worker::WorkerState::check_store(config.rules, config.store, print_message);
  stop_on_signals();
  worker::Server server(
      std::move(config),
      {.notice = print_message, .trace = arguments.trace ? print_message : runtime::Log()});
  server.run([&] {
    if (must_reload.exchange(false)) reload(server, arguments.file);
    return must_stop.load();
  });
  print_message("stopped");
}

}  // namespace tercet::command
