#include "client/joint_workers.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "base/require.h"
#include "committee/codec.h"
#include "crypto/sha256.h"

namespace tercet::client {
namespace {

constexpr std::size_t longest_order = std::size_t{1} << 30, longest_joint_text = 16 << 20;

/// From the first holder to the provider. Without a request, it ends the session.
struct Order {
  std::vector<worker::Id> dropped = {};
  std::string request = {};
  /// Or -1 for all holders.
  std::int64_t recipient = -1;

  std::string digest() const { return crypto::sha256_hex(request) + std::to_string(recipient); }
  static auto fields(auto& x) { return std::tie(x.dropped, x.request, x.recipient); }
};

[[noreturn]] void fail_out_of_step(const std::string& other) {
  fail(
      Failure::peer,
      "the program of {} has taken another step than this one; every holder must compute the same, "
      "with the same shapes and the same plain numbers",
      other);
}

void require_joint(const worker::Request& request) {
  const auto* bring = std::get_if<worker::Bring>(&request);
  require((bring != nullptr && bring->place != plan::on_shares) ||
              std::holds_alternative<worker::Compute>(request) ||
              std::holds_alternative<worker::Move>(request),
          "a joint session cannot {}; use workers and `Session.connect` for that",
          worker::request_names.at(request.index()));
}

bool opens(const worker::Request& request) {
  const auto* compute = std::get_if<worker::Compute>(&request);
  return compute != nullptr && compute->reveals;
}

}  // namespace

JointWorkers::JointWorkers(const PartyOptions& options)
    : participant_(options),
      committee_(committee::Committee::of(participant_.session(), options.session.string())),
      mesh_(participant_.link_for("a joint session")),
      protocol_(runtime::start_protocol(committee_.roster(), mesh_)),
      state_(worker::Policy{committee_.role(mesh_.self()), {self_}}) {
  executor_.emplace(state_, committee_, *protocol_, mesh_, worker::Executor::Options{self_});
}

JointWorkers::~JointWorkers() {
  try {
    JointWorkers::leave();
  } catch (const std::exception&) {
    return;  // the others see the links close
  }
}

template <class Work>
auto JointWorkers::linked(const Work& work) {
  require(executor_.has_value(), "the session has ended; join again");
  try {
    return work();
  } catch (const Error& error) {
    if (error.failure() == Failure::cheating) mesh_.report_cheating();
    mesh_.abort("it failed; its own log has the cause");
    throw;
  } catch (...) {
    mesh_.abort("its own program raised an error");
    throw;
  }
}

std::string JointWorkers::keyed_digest(std::string_view /*text*/) const {
  refuse("a joint session has no federated rounds; use workers and `Session.connect` for them");
}

// Which handles live may differ, since each program frees its memory in its own time.
std::vector<int> JointWorkers::agreed_steps(std::vector<int> own, int first, int end) {
  const Turn turn(*this);
  return linked([&] {
    const std::string text = committee::encode(std::vector<std::int64_t>(own.begin(), own.end()));
    std::set<int> all;
    for (RoleId holder; const std::string& theirs :
                        swap_among_holders(Step::kept_tensors, text, longest_joint_text)) {
      for (const std::int64_t step : committee::decode<std::vector<std::int64_t>>(theirs)) {
        if (step < first || step >= end) fail_out_of_step(mesh_.name(holder));
        all.insert(static_cast<int>(step));
      }
      ++holder.index;
    }
    return std::vector(all.begin(), all.end());
  });
}

std::vector<std::string> JointWorkers::announce(const std::string& text) {
  require(text.size() <= longest_joint_text, "announce: the text has {} bytes, and may have {}",
          text.size(), longest_joint_text);
  const Turn turn(*this);
  return linked([&] { return swap_among_holders(Step::announcement, text, longest_joint_text); });
}

std::vector<std::string> JointWorkers::swap_among_holders(Step step, const std::string& text,
                                                          std::size_t most) {
  std::vector<std::string> texts(committee_.roster().settings().holders, text);
  const Buffer own = committee::buffer_of(static_cast<char>(step) + text);
  for (RoleId holder; holder.index < std::ssize(texts); ++holder.index) {
    if (holder != mesh_.self()) mesh_.send_aside(holder, own);
  }
  for (RoleId holder; holder.index < std::ssize(texts); ++holder.index) {
    if (holder == mesh_.self()) continue;
    const std::string theirs = mesh_.receive_text(holder, most + 1);
    if (!theirs.starts_with(static_cast<char>(step))) fail_out_of_step(mesh_.name(holder));
    texts[holder.index] = theirs.substr(1);
  }
  return texts;
}

std::vector<worker::Reply> JointWorkers::serve(const worker::Request& request,
                                               std::vector<worker::Data> data,
                                               std::size_t term_bytes) {
  require_joint(request);
  return linked([&] {
    const RoleId self = mesh_.self();
    const Order order{std::exchange(dropped_, {}), committee::encode(request),
                      recipient_ ? recipient_->index : -1};
    const std::string digest = order.digest();
    for (RoleId holder; const std::string& theirs :
                        swap_among_holders(Step::request, digest, longest_joint_text)) {
      if (theirs != digest) fail_out_of_step(mesh_.name(holder));
      ++holder.index;
    }
    if (has_provider() && self.index == 0)
      mesh_.send_aside(provider(), committee::buffer_of(committee::encode(order)));

    std::vector<worker::Reply> replies(committee_.size());
    replies[self.index] = perform(request, data[self.index], digest);
    for (RoleId role; opens(request) && is_recipient() && role.index < committee_.size();
         ++role.index) {
      if (role == self) continue;
      replies[role.index].terms = committee::decode<std::vector<Buffer>>(
          mesh_.receive_text(role, term_bytes + longest_joint_text));
    }
    return replies;
  });
}

worker::Reply JointWorkers::perform(const worker::Request& request, const worker::Data& data,
                                    const std::string& digest) {
  worker::Reply reply = executor_.value().serve(request, data, digest);
  if (!opens(request)) return reply;
  const Buffer terms = committee::buffer_of(committee::encode(reply.terms));
  for (RoleId holder; committee_.roster().is_holder(holder); ++holder.index) {
    if (holder != mesh_.self() && holder == recipient_.value_or(holder))
      mesh_.send_aside(holder, terms);
  }
  return reply;
}

// The vote shows whether the first holder has passed on what the others asked for.
void JointWorkers::provide() {
  linked([&] {
    for (;;) {
      const auto order = committee::decode<Order>(mesh_.receive_text({0}, longest_order));
      if (order.request.empty()) return;
      for (const worker::Id id : order.dropped) executor_.value().drop(id);
      const auto request = committee::decode<worker::Request>(order.request);
      require_joint(request);
      recipient_.reset();
      if (order.recipient >= 0) recipient_ = RoleId{static_cast<int>(order.recipient)};
      const worker::Data data(std::holds_alternative<worker::Bring>(request) ? 1 : 0);
      perform(request, data, order.digest());
    }
  });
}

void JointWorkers::forget(worker::Id id) noexcept {
  if (executor_) executor_->drop(id);
  try {
    if (has_provider() && participant_.self().index == 0) dropped_.push_back(id);
  } catch (const std::bad_alloc&) {
    return;  // then the tensor goes with the session
  }
}

void JointWorkers::leave() {
  if (!executor_) return;
  executor_.reset();
  protocol_.reset();
  net::Mesh ending = std::move(mesh_);
  try {
    if (has_provider() && participant_.self().index == 0)
      ending.send_aside(provider(), committee::buffer_of(committee::encode(Order())));
  } catch (const Error&) {
    return;  // the links have failed, and the provider has been told why
  }
}

}  // namespace tercet::client
