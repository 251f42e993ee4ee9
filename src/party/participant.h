#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/role.h"
#include "committee/handshake.h"
#include "committee/session_file.h"
#include "crypto/identity.h"
#include "net/connect/connect.h"
#include "party/preprocessing.h"
#include "party/stored_material.h"
#include "runtime/job.h"
#include "tercet/party.h"

namespace tercet::party {

/// What the `tercet` command and tests can set beyond `PartyOptions`.
struct Hooks {
  /// A socket that already listens, for the first connection.
  std::optional<net::Listener> listener = {};
  /// Sees the payload of every message that this role receives, the handshake's included.
  std::function<void(RoleId from, std::span<const std::byte>)> observer = {};
  /// Called when the roles have agreed, before any input is shared.
  std::function<void()> on_agreed = {};
  /// A slower network to imitate, the same at every role.
  net::LinkShape link = {};
  /// Given a line for each instruction.
  runtime::Log trace = {};
  /// Keeps the links for the next run. If not, they close before this role reads its outputs, so
  /// the others cannot tell from the time whether it had any to write.
  bool stays_linked = false;
};

/// One role of an agreed job: what `Party` and `tercet party` are made of.
///
/// The protocol's random streams last as long as the links. A failure ends both, and a later run
/// connects anew.
class Participant {
 public:
  /// Refuses a key that is not the one pinned for the role, and a protocol without secrecy that the
  /// role has not allowed. Locks any material. Does not connect.
  explicit Participant(PartyOptions options, Hooks hooks = {});

  const committee::SessionFile& session() const { return session_; }
  const runtime::Roster& roster() const { return session_.roster; }
  RoleId self() const { return self_; }
  const PartyOptions& options() const { return options_; }
  const Hooks& hooks() const { return hooks_; }

  /// If it refuses the inputs, it withdraws. It lets go of them once they are encoded.
  runtime::JobResult run(const Plan& plan, NamedArrays inputs);

  /// Gives the protocol, once. With stored material, it spends a run that meets the need.
  using Starter = std::function<protocols::Protocol&(const Need&)>;
  using Work = std::function<runtime::JobResult(net::Mesh&, const Starter&)>;
  /// In place of one run of `plan`: agrees on it, on `mode` and on `more`, and does `work`.
  runtime::JobResult cooperate(const Plan& plan, std::string mode,
                               const std::vector<committee::Term>& more, const Work& work);

  /// Every role's text, in their order.
  std::vector<std::string> announce(const std::string& text);

  /// Connects, agrees on `mode`, and hands the links over.
  net::Mesh link_for(std::string mode);

  /// Deals or stores material, on a connection of its own.
  void preprocess(Preprocessing& work);

  /// Tells the other roles that this one stops, since its input was refused, and nothing more. It
  /// returns at once: roles that are not yet linked are tried for a few seconds in the background,
  /// which the next run or the destructor waits for.
  void withdraw();

 private:
  runtime::Job prepare(const Plan& plan, const NamedArrays& inputs);
  std::vector<committee::Term> terms_for(const std::string& plan_sha256, std::string mode) const;
  runtime::JobResult connected(const std::function<runtime::JobResult(net::Mesh&)>& work);
  runtime::JobResult with_protocol(net::Mesh& mesh, const Plan& plan, const Work& work);
  net::ConnectOptions connect_options();
  void connect();
  void close() noexcept;
  void disconnect(std::string_view reason) noexcept;

  PartyOptions options_;
  Hooks hooks_;
  committee::SessionFile session_;
  RoleId self_;
  crypto::Identity identity_;
  std::optional<net::Address> listen_;
  std::unique_ptr<StoredMaterial> material_;
  std::optional<net::Mesh> mesh_;
  std::unique_ptr<protocols::Protocol> protocol_;
  std::jthread messenger_;  // last, since it uses the members above until it is joined
};

}  // namespace tercet::party
