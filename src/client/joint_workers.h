#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/workers.h"
#include "party/participant.h"
#include "worker/executor.h"

namespace tercet::client {

/// The workers of a joint session, in which every holder runs the same program.
///
/// Each holder is its own client, and computes a request only if all have made the same one. The
/// provider runs no program: the first holder passes it each request.
class JointWorkers final : public Workers {
 public:
  /// Waits for the other roles.
  explicit JointWorkers(const PartyOptions& options);
  ~JointWorkers() override;

  const committee::Committee& committee() const override { return committee_; }
  const committee::Principal& self() const override { return self_; }
  std::optional<RoleId> client_holder() const override { return std::nullopt; }
  std::optional<RoleId> usual_owner() const override { return RoleId{0}; }
  std::string keyed_digest(std::string_view text) const override;
  std::vector<int> agreed_steps(std::vector<int> own, int first, int end) override;
  bool is_recipient() const override { return !recipient_ || *recipient_ == participant_.self(); }

  /// The holder who alone gets what is opened from now on, or nothing for all holders.
  void set_recipient(std::optional<RoleId> holder) { recipient_ = holder; }
  /// Each holder's text. The provider sees none.
  std::vector<std::string> announce(const std::string& text);
  /// At the provider: serves requests until the first holder has no more.
  void provide();

 private:
  enum class Step : char { announcement = 'a', kept_tensors = 'k', request = 'r' };

  std::vector<worker::Reply> serve(const worker::Request& request, std::vector<worker::Data> data,
                                   std::size_t term_bytes) override;
  void forget(worker::Id id) noexcept override;
  void leave() override;

  /// Has `work` use the links. Its failure ends them.
  template <class Work>
  auto linked(const Work& work);
  std::vector<std::string> swap_among_holders(Step step, const std::string& text, std::size_t most);
  /// Sends the terms of what it opens to their recipients.
  worker::Reply perform(const worker::Request& request, const worker::Data& data,
                        const std::string& digest);
  bool has_provider() const { return committee_.roster().protocol().has_provider(); }
  RoleId provider() const { return {committee_.size() - 1}; }

  const committee::Principal self_{"client", "client"};
  party::Participant participant_;
  const committee::Committee committee_;
  net::Mesh mesh_;
  std::unique_ptr<protocols::Protocol> protocol_;
  worker::WorkerState state_;
  std::optional<worker::Executor> executor_;
  std::optional<RoleId> recipient_;
  /// At the first holder: what the provider has yet to drop.
  std::vector<worker::Id> dropped_;
};

}  // namespace tercet::client
