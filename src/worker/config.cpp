#include "worker/config.h"

#include <map>

#include "base/files.h"
#include "committee/section.h"
#include "worker/publishing.h"

namespace tercet::worker {
namespace {

namespace fs = std::filesystem;
using committee::Section;

constexpr int config_format = 1;

std::vector<committee::Section> sections_of(const committee::Section& file, std::string_view key) {
  return file.has(key) ? file.sections(key) : std::vector<committee::Section>();
}

std::optional<net::Address> address_in(const committee::Section& file, std::string_view key) {
  if (!file.has(key)) return std::nullopt;
  const std::string text = file.token(key);
  return file.at(key, [&] { return net::Address::parse(text); });
}

std::string public_key_in(const committee::Section& section, std::string_view key) {
  const std::string text = section.token(key);
  return section.at(key, [&] { return crypto::PublicKey::parse(text).to_string(); });
}

Limits read_limits(const std::optional<committee::Section>& section) {
  Limits limits;
  if (!section) return limits;
  section->allow_only({"memory_mib", "request_mib", "instructions", "operations",
                       "requests_per_second", "sessions", "sessions_per_client", "store_mib",
                       "fewest_reports", "least_noise_multiplier"});
  const auto read = [&](std::string_view key, double& limit) {
    if (section->has(key)) limit = section->number(key);
    if (!(limit >= 0 && limit <= 1e18)) section->refuse_at(key, "a limit must be from 0 to 1e18");
  };
  read("memory_mib", limits.memory_mib);
  read("request_mib", limits.request_mib);
  read("instructions", limits.instructions);
  read("operations", limits.operations);
  read("requests_per_second", limits.requests_per_second);
  read("sessions", limits.sessions);
  read("sessions_per_client", limits.sessions_per_client);
  read("store_mib", limits.store_mib);
  read("fewest_reports", limits.fewest_reports);
  read("least_noise_multiplier", limits.least_noise_multiplier);
  return limits;
}

Approvals read_approvals(const committee::Section& file) {
  Approvals approvals;
  for (const committee::Section& section : sections_of(file, "approval")) {
    section.allow_only({"plan", "runs"});
    const std::string plan = section.word("plan");
    if (plan.size() != 64 || plan.find_first_not_of("0123456789abcdef") != std::string::npos)
      section.refuse_at("plan", "`plan` must be the SHA-256 that `tercet inspect` prints");
    const int runs = section.integer("runs");
    if (runs < 0) section.refuse_at("runs", "`runs` must be 0 or more");
    if (!approvals.emplace(plan, runs).second)
      section.refuse_at("plan", "this plan is approved twice; give one total in `runs`");
  }
  return approvals;
}

template <class Read>
auto read_from(const fs::path& path, const Read& read) {
  const std::string source = path.string();
  const toml::table table = committee::parse_toml(
      read_file(path, "worker's file", committee::longest_toml), source, "a worker's file");
  const committee::Section file(table, "a worker's file", source);
  check_version(
      file, config_format,
      "this is not a worker's file, since it has no `version`; see `tercet worker --help`");
  return read(file);
}

class ConfigReader {
 public:
  ConfigReader(const committee::Section& file, fs::path folder)
      : file_(file), folder_(std::move(folder)) {}

  Config read() {
    if (file_.has("role"))
      file_.refuse_at("role", "this is a session file, not a worker's; see `tercet worker --help`");
    file_.allow_only({"version", "key", "store", "listen", "metrics", "limits", "committee",
                      "client", "rotation", "data", "table", "approval"});
    const fs::path key = path_in(file_, "key");
    crypto::Identity identity = file_.at("key", [&] { return crypto::Identity::load(key); });
    policy_.self.key = identity.public_key().to_string();
    for (const committee::Section& section : file_.sections("committee")) read_committee(section);
    for (const committee::Section& section : sections_of(file_, "client")) read_client(section);
    Publisher publisher{policy_, memberships_, folder_};
    for (const committee::Section& section : sections_of(file_, "data"))
      publisher.add_data(section);
    for (const committee::Section& section : sections_of(file_, "table"))
      publisher.add_table(section);

    const Membership& first = memberships_.front();
    const net::Address usual = first.file.listen[first.self.index].value_or(
        first.file.members[first.self.index].address.value());
    const fs::path store =
        file_.has("store") ? path_in(file_, "store") : folder_ / (policy_.self.name + ".store");
    Rules rules{policy_, read_limits(file_.section("limits"))};
    for (const Membership& membership : memberships_) {
      rules.committees.insert(membership.committee.digest());
      rules.share_digests.insert(membership.committee.share_digest());
    }
    rules.rotation = read_rotation();
    return {std::move(identity),
            std::move(memberships_),
            address_in(file_, "listen").value_or(usual),
            address_in(file_, "metrics"),
            store,
            std::move(rules),
            publisher.remarks};
  }

 private:
  fs::path path_in(const committee::Section& section, std::string_view key) const {
    return folder_ / section.text(key);
  }

  void read_committee(const committee::Section& section) {
    section.allow_only({"name", "session"});
    const std::string name = plain_name_in(section, "name", "the name of a committee");
    const fs::path path = path_in(section, "session");
    section.at("session", [&] {
      committee::SessionFile file = committee::SessionFile::load(path);
      Committee committee = Committee::of(file, path.string());
      RoleId self;
      while (self.index < committee.size() && committee.role(self).key != policy_.self.key)
        ++self.index;
      require(self.index < committee.size(),
              "no role in {} has this worker's key, {}; give the right key, or mend that file",
              path.string(), policy_.self.key);
      if (memberships_.empty()) policy_.self = committee.role(self);
      require(committee.role(self).name == policy_.self.name,
              "{} calls this worker {}, and the first committee calls it {}; use one name",
              path.string(), committee.role(self).name, policy_.self.name);
      require(std::ranges::count(memberships_, name, &Membership::name) == 0,
              "two committees are called {}", name);
      memberships_.push_back({name, std::move(file), std::move(committee), self});
    });
  }

  void read_client(const committee::Section& section) {
    section.allow_only({"name", "key"});
    const std::string name = section.text("name");
    section.at("name", [&] { committee::require_role_name(name); });
    const std::string key = public_key_in(section, "key");
    section.at("name", [&] {
      for (const Principal& other : policy_.clients) {
        require(other.name != name && other.key != key,
                "an earlier client has this name or key; give each its own");
      }
      for (const Membership& membership : memberships_) {
        for (RoleId role; role.index < membership.committee.size(); ++role.index) {
          const Principal other = membership.committee.role(role);
          require((other.name == name) == (other.key == key),
                  "a client with the name or the key of the worker {} must have both", other.name);
        }
      }
    });
    policy_.clients.push_back({name, key});
  }

  KeyRotation read_rotation() const {
    std::vector<Committee> committees;
    std::set<std::string> in_use;
    for (const Principal& client : policy_.clients) in_use.insert(client.key);
    for (const Membership& membership : memberships_) {
      const Committee& committee = committees.emplace_back(membership.committee);
      for (RoleId role; role.index < committee.size(); ++role.index)
        in_use.insert(committee.role(role).key);
    }
    std::map<std::string, std::string> new_keys;
    for (const committee::Section& section : sections_of(file_, "rotation")) {
      section.allow_only({"old", "new"});
      const std::string old_key = public_key_in(section, "old");
      const std::string new_key = public_key_in(section, "new");
      if (in_use.contains(old_key))
        section.refuse_at("old", "a worker or client still has this key; replace it there first");
      if (!in_use.contains(new_key))
        section.refuse_at("new", "no worker or client has this key; give the one that it has now");
      if (!new_keys.emplace(old_key, new_key).second)
        section.refuse_at("old", "an earlier [[rotation]] has this key");
    }
    return {std::move(new_keys), committees};
  }

  const committee::Section& file_;
  fs::path folder_;
  Policy policy_;
  std::vector<Membership> memberships_;
};

}  // namespace

Config Config::load(const fs::path& path) {
  Config config = read_from(path, [&](const committee::Section& file) {
    return ConfigReader(file, path.parent_path()).read();
  });
  config.rules.policy.approvals = [path] { return read_from(path, read_approvals); };
  config.rules.policy.approvals();
  return config;
}

}  // namespace tercet::worker
