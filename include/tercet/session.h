#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/party.h"
#include "tercet/plan.h"
#include "tercet/settings.h"
#include "tercet/statistics.h"
#include "tercet/tensor.h"

namespace tercet {

struct ClientOptions {
  /// The session file of the workers' committee.
  std::filesystem::path session;
  /// This client's private key, from `tercet keygen`. Every worker must know its public key.
  std::filesystem::path key;
};

/// Data that a worker publishes. The values stay there.
struct Dataset {
  std::string worker;
  std::string name;
  std::string version;
  std::string description;
  std::vector<std::string> tags;
  /// Private to that worker.
  Tensor tensor;
  /// The names in a table's header, if its owner has listed them or this client may read the data.
  std::vector<std::string> columns = {};
};

/// Shares that the workers keep under a name.
struct Saved {
  struct Port {
    std::string name;
    DType dtype;
    Dims dims;
  };

  std::string name;
  std::string owner;
  /// Rises each time that they are saved or refreshed.
  std::int64_t epoch;
  /// What a query takes and gives. Both are empty if they are not served.
  std::vector<Port> inputs, outputs;
  /// The version that is served, from 1, or 0 if they are not served.
  std::int64_t version = 0;
  /// For their owner alone: the clients that may load or query them, or "*".
  std::vector<std::string> clients = {};
  /// By input: the names of its columns as a line of CSV, if its owner has published them.
  std::map<std::string, std::string> columns = {};
  /// The served plan's notes on the encodings of its inputs and outputs.
  std::map<std::string, std::string> encodings = {};
};

/// The outputs of a query.
struct Answer : NamedArrays {
  /// Of the served plan that gave them.
  std::int64_t version = 0;
  /// The outputs that are arrays of texts, for `texts_in`.
  std::vector<std::string> texts = {};
};

/// A client's view of the workers that compute for it. Threads that share it take turns.
///
/// Operations on its tensors are recorded, and run when a value is needed. The workers keep a
/// tensor until its last handle goes, or the session does. They check each request against their
/// owners' policies and their limits; a refusal leaves the session usable. docs/workers.md has the
/// rules.
class TERCET_API Session {
 public:
  /// Runs every role in this process, as threads that exchange the protocol's real messages. It is
  /// for developing and measuring, and keeps nothing from this program.
  static Session local(const Settings& settings = {});

  /// Reaches the workers that `tercet worker` runs. If one fails, the call that notices throws
  /// `Failure::peer` and names it. The session's tensors are then lost, and the next call connects
  /// anew.
  static Session connect(const ClientOptions& options);

  /// Takes a role in a joint session, in which every holder runs the same program over TLS. All of
  /// them must make the same calls. `share` reads the values only at their owner, by default the
  /// first holder, and `reveal` opens a value to all holders. Nothing is served or saved.
  ///
  /// At the provider, which runs no program, it returns nothing once the holders have finished.
  static std::optional<Session> join(const PartyOptions& options);

  /// The session that has `value`. Nothing for a constant or a tensor of a plan. Refused if that
  /// session has ended.
  static std::optional<Session> of(const Tensor& value);

  /// Those in use now. With the range `automatic`, a local session moves to a wider one by itself.
  Settings settings() const;
  /// Has such a session move to one with at least so many fractional bits. Any other stays as it
  /// is.
  void ask_for_precision(int frac_bits);
  /// The holders' names. In a local session they are "alice", "bob", "carol" and so on.
  std::vector<std::string> holders() const;
  /// The same, and then the provider's if the protocol has one.
  std::vector<std::string> roles() const;
  /// What the workers call this client.
  std::string name() const;

  // Tensors

  /// Splits `value` into shares. Refuses NaN, infinity and numbers outside the ring's range.
  /// In a local session it is an input of the holder `owner`, or else of the second holder. A
  /// connected client splits it itself, so that no worker sees it, not even `owner`.
  Tensor share(const Array& value, const std::string& owner = "");
  /// Has the worker with a private tensor share it. Nothing passes the client.
  Tensor share(const Tensor& value);

  /// Gives `value` in the clear to one holder, which computes on it alone.
  Tensor send(const Array& value, const std::string& worker);
  /// The same for several. An operation runs at each worker that has all its operands.
  Tensor send_copies(const Array& value, const std::vector<std::string>& workers);
  /// A copy that is private to `worker`, which sees it. Nothing passes the client.
  Tensor move(const Tensor& value, const std::string& worker);
  /// The workers that have a private tensor. Empty for one on shares.
  std::vector<std::string> location(const Tensor& value) const;

  /// Computes `values` now, and opens nothing. Every other tensor that is computed on the way keeps
  /// its value at the workers, if a handle or a recorded operation still needs it. A product that
  /// is only summed or scaled is instead computed again then, so that the sum has all its bits.
  void compute(const std::vector<Tensor>& values);
  /// Computes `value` in the same way, and opens it to this client.
  Array reveal(const Tensor& value);
  /// Another name for `reveal`.
  Array get(const Tensor& value) { return reveal(value); }

  /// In a joint session: opens `value` to one holder. The others get nothing.
  std::optional<Array> reveal_to(const Tensor& value, const std::string& holder);
  /// In a joint session: tells all holders a text of up to 16 MiB, and gives each holder's.
  std::vector<std::string> announce(const std::string& text);

  /// The published data that has each of `words` as a tag, or in its name or description.
  std::vector<Dataset> search(const std::vector<std::string>& words = {});

  // Plans

  /// Runs a plan and returns all its outputs. A local session needs the inputs of all owners. For a
  /// connected one, an input that is not given is its owner's published data, called "NAME" or
  /// "OWNER/NAME".
  NamedArrays run(const Plan& plan, const NamedArrays& inputs = {});

  /// The plan, with notes that tie it to this committee, this client and today's contents of each
  /// published input. Its SHA-256 is what owners approve, so that `run` may release its outputs.
  Plan propose(const Plan& plan);

  // What the workers keep across sessions and restarts. Only the client that made a name may
  // replace, refresh or erase it, and never with a thing of another kind. Other clients are given
  // by name, or as "*" for all.

  /// `readers` may load the shares, and see what derives from this client's inputs in them.
  ///
  /// Tensors that have failed the guard never replace good ones. Those stay or, if the new ones
  /// differ in names, shapes, readers or sources, `rollback` restores them. If this client may see
  /// the new ones, the call then fails with `Failure::range`.
  void save(const std::string& name, const NamedTensors& tensors,
            const std::vector<std::string>& readers = {});
  NamedTensors load(const std::string& name);

  /// Stores a plan with shared tensors for some of its inputs. `clients` may query it.
  ///
  /// Serving a name again makes its next version, which must take and give the same. Without
  /// `clients` it keeps those that it has; name only yourself to have no others.
  void serve(const std::string& name, const Plan& plan, const NamedTensors& state,
             const std::vector<std::string>& clients = {});
  /// Shares the other inputs of a served plan, and gets the only copy of its outputs.
  Answer query(const std::string& name, const NamedArrays& inputs);
  /// Serves the version before again. The workers keep two versions, so naming the `version` that
  /// was rolled back undoes a rollback.
  void rollback(const std::string& name, std::int64_t version = 0);

  /// What this client may load or query.
  std::vector<Saved> saved();
  /// Replaces the shares with fresh ones, so that a stolen copy of one worker's is of no use.
  void refresh(const std::string& name);
  void erase(const std::string& name);

  /// The sum of everything that the session has done. A connected client measures the time itself,
  /// and is not told the workers' rounds and bytes for a query of another client's model.
  Statistics statistics() const;

  /// Ends it before its last copy goes. The workers free its tensors, and later calls are refused.
  void close();

  /// True if both are handles to one session.
  bool operator==(const Session& other) const;

 private:
  friend class Federation;
  friend struct SessionAccess;
  struct State;
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace tercet
