#include "party/participant.h"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include "base/require.h"
#include "party/handshake.h"

namespace tercet::party {
namespace {

constexpr std::string_view input_refused = "its input was refused";
constexpr std::chrono::milliseconds time_to_withdraw = std::chrono::seconds(3);

/// What the others may know of the exception that is being handled. Its message stays here.
std::string_view public_reason() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.failure() == Failure::range) return "a value left the ring's range";
  } catch (const std::bad_alloc&) {
    return "it ran out of memory";
  } catch (...) {
    return "its own program raised an error";
  }
  return "it failed; its own log has the cause";
}

}  // namespace

Participant::Participant(PartyOptions options, Hooks hooks)
    : options_(std::move(options)),
      hooks_(std::move(hooks)),
      session_(SessionFile::load(options_.session)),
      self_(session_.role(options_.role)),
      identity_(crypto::Identity::load(options_.key)),
      listen_(options_.listen.empty() ? session_.listen[self_.index]
                                      : net::Address::parse(options_.listen)) {
  const net::Member& member = session_.members[self_.index];
  require(identity_.public_key() == member.key,
          "{0} is not the key of {1}: its public key is {2}, but {3} pins {4} for {1}; use the key "
          "file of {1}, or correct the session file at every site",
          options_.key.string(), member.name, identity_.public_key().to_string(),
          options_.session.string(), member.key.to_string());
  require(!listen_ || member.address,
          "{} has no address in {}, so nobody would dial it; give it one, or do not listen",
          member.name, options_.session.string());
}

session::JobResult Participant::run(const Plan& plan, NamedArrays inputs) {
  session::Job job = prepare(plan, inputs);
  inputs.clear();
  if (!mesh_) connect();
  try {
    const auto batch = shake_hands(*mesh_, terms_of(session_, plan.sha256()), job.batch());
    if (hooks_.on_agreed) hooks_.on_agreed();
    if (!protocol_) protocol_ = session::start_protocol(roster(), *mesh_);
    return job.run(*protocol_, *mesh_, batch.value_or(1), options_.on_progress);
  } catch (...) {
    disconnect(public_reason());
    throw;
  }
}

void Participant::withdraw() {
  if (mesh_) return disconnect(input_refused);
  if (messenger_.joinable()) messenger_.join();
  net::ConnectOptions options = connect_options();
  options.connect_timeout = std::min(options.connect_timeout, time_to_withdraw);
  options.on_notice = {};
  messenger_ = std::jthread([this, options = std::move(options)]() mutable {
    try {
      net::decline(identity_, std::move(options), input_refused);
    } catch (const std::exception&) {
      // With no way to listen, say, it tells nobody, and the others will name it as absent.
    }
  });
}

session::Job Participant::prepare(const Plan& plan, const NamedArrays& inputs) {
  try {
    return {roster(), self_, plan, inputs};
  } catch (...) {
    withdraw();
    throw;
  }
}

net::ConnectOptions Participant::connect_options() {
  return {.self = self_,
          .members = session_.members,
          .listen = listen_,
          .listener = std::exchange(hooks_.listener, std::nullopt),
          .connect_timeout = session_.timeouts.connect,
          .silence_timeout = session_.timeouts.silence,
          .on_notice = options_.on_notice};
}

void Participant::connect() {
  if (messenger_.joinable()) messenger_.join();
  mesh_.emplace(net::connect(identity_, connect_options()));
  if (hooks_.observer) mesh_->observe(hooks_.observer);
  mesh_->shape(hooks_.link);
}

void Participant::disconnect(std::string_view reason) noexcept {
  mesh_->abort(reason);
  protocol_.reset();
  mesh_.reset();
}

}  // namespace tercet::party
