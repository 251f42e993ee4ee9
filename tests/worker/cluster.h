#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "committee/session_draft.h"
#include "protocols/registry.h"
#include "support/scratch_folder.h"
#include "tercet/session.h"

namespace tercet::testing {

inline const std::vector<std::string> private_protocols =
    protocols::protocol_names(&protocols::ProtocolInfo::is_private);

/// `tercet worker` processes on a loopback address of this test's own, with the default names.
/// They know the clients "analyst", "owner", "mallory" and "clinic0" to "clinic7", and call their
/// committee "main".
class Cluster {
 public:
  /// Starts none yet.
  explicit Cluster(const Settings& settings = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  const std::vector<std::string>& workers() const { return roster_.names(); }
  std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  std::string key(const std::string& name) const;
  net::Address address(const std::string& worker) const;
  ClientOptions client(const std::string& name, const std::string& session = "session.toml") const;
  Session connect(const std::string& name = "analyst") const {
    return Session::connect(client(name));
  }

  /// Another session file for the same workers, but with the keys that `other_keys` names for some.
  void write_session(const std::string& file, const Settings& settings,
                     const std::map<std::string, std::string>& other_keys = {}) const;
  /// Adds sections to a worker's file.
  void configure(const std::string& worker, const std::string& sections) const;
  /// `terms` are more lines of its section.
  void publish(const std::string& worker, const std::string& name, const Array& values,
               const std::string& terms) const;
  void approve(const std::string& worker, const Plan& plan, int runs) const;

  /// Takes over the files of a kept sample with the default settings of 0.2. Its keys end in
  /// ".pem".
  void adopt(const std::filesystem::path& sample) const;

  void start();
  void start(const std::string& worker, const std::vector<std::string>& options = {});
  void signal(const std::string& worker, int number) const;
  /// Gives the status that `waitpid` does.
  int stop(const std::string& worker, int number = SIGKILL);
  void restart();

  std::string log(const std::string& worker) const;
  /// The lines of its log of releases.
  std::vector<std::string> releases(const std::string& worker) const;
  std::vector<std::filesystem::path> share_files(const std::string& worker) const;
  std::string http_get(const std::string& worker, const std::string& target) const;
  std::int64_t metric(const std::string& worker, const std::string& name) const;

 private:
  int index_of(const std::string& worker) const;

  ScratchFolder folder_;
  runtime::Roster roster_;
  std::string host_;
  std::map<std::string, pid_t> processes_;
};

/// False if it has not come true within 20 seconds.
bool eventually(const std::function<bool()>& condition);

}  // namespace tercet::testing
