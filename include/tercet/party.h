#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/plan.h"
#include "tercet/statistics.h"
#include "tercet/training.h"

namespace tercet {

struct PartyOptions {
  struct Contact {
    /// As `tercet keygen` prints it.
    std::string key;
    /// HOST:PORT, or empty if the role only dials.
    std::string address;
  };

  /// The session file that all roles share.
  std::filesystem::path session;
  /// This role's name in it.
  std::string role;
  /// This role's private key, from `tercet keygen`. Only its owner may have access to the file.
  std::filesystem::path key;
  /// HOST:PORT to listen on, if it is not the one that the session file gives.
  std::string listen = {};
  /// Called during the computation with the part that is done, from 0 to 1.
  std::function<void(double)> on_progress = {};
  /// Called with events that do not stop the role, such as a rejected connection.
  std::function<void(const std::string&)> on_notice = {};
  /// This holder's file from `tercet preprocess`. If every holder gives one, they run without the
  /// provider, and each `run` spends one stored run. The file is locked while the `Party` lives.
  std::filesystem::path material = {};
  /// By role, what takes the place of the session file's. With `Party::announce`, roles can so
  /// start further sessions that have keys of their own.
  std::map<std::string, Contact> contacts = {};
  /// Accepts a session file whose protocol is `plain`, under which the first holder sees all
  /// inputs.
  bool allow_plain = false;
};

/// One role of a job that several organisations agreed on: a holder or the provider.
class TERCET_API Party {
 public:
  /// Reads the session file and the key. The first `run` connects.
  explicit Party(const PartyOptions& options);
  Party(Party&& other) noexcept;
  Party& operator=(Party&& other) noexcept;
  ~Party();

  /// Runs `plan` with the other roles, who must all make the same call. `inputs` are those that the
  /// plan gives this role; the result holds the outputs that it receives.
  ///
  /// It may be called again, on the same connection. A failure stops every role and ends the
  /// connection, and a later call connects anew. If this role's inputs are refused, the others
  /// learn only that; telling them can keep the next call or the destructor for three seconds.
  ///
  /// Under a protocol that keeps secrets, `Failure::range` comes after the run has ended, from the
  /// guard or from an output's type, and only to a role that receives an output. No other role is
  /// told, and the connection stays.
  NamedArrays run(const Plan& plan, const NamedArrays& inputs = {});

  /// Repeats a step from `TrainingBuilder` with the other roles. `inputs` are this role's rows of
  /// each table, and the first values of its states. The result holds the last states that it
  /// receives, and its reports, with a row for each step. It fails as `run` does.
  NamedArrays train(const Plan& step, const Schedule& schedule, const NamedArrays& inputs = {});

  /// Tells all roles a public text of up to 1 MiB, and gives each role's. They must all call it. It
  /// connects and fails as `run` does.
  std::map<std::string, std::string> announce(const std::string& text);

  /// This role's costs in the last run.
  Statistics statistics() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tercet
