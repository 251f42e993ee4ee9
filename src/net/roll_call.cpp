#include "net/roll_call.h"

#include <algorithm>

#include "base/require.h"

namespace tercet::net {
namespace {

constexpr std::size_t nonce_size = 8;

/// A process that is heard this long after its rival arrived was not replaced by it.
constexpr std::chrono::milliseconds rival_time{500};
/// Views may differ for this long while news of a restart spreads.
constexpr std::chrono::milliseconds dispute_time{1000};

[[noreturn]] void refuse_twins(const std::string& name) {
  refuse(
      "two processes are running as {0}, both with its key; stop one and start again, and if the "
      "owner of {0} did not start both, replace its key",
      name);
}

}  // namespace

RollCall::RollCall(RoleId self, std::vector<std::string> names, std::uint64_t nonce)
    : names_(std::move(names)), seats_(names_.size()) {
  seats_[self.index].holder.nonce = nonce;
}

void RollCall::add(RoleId role, std::unique_ptr<Link> link, std::uint64_t nonce) {
  next_tick_ = std::min(next_tick_, Clock::now() + link->pulse());
  Seat& seat = seats_[role.index];
  const bool is_rival = seat.holder.link && seat.holder.nonce != nonce;
  if (is_rival && !seat.rival.link) seat.rival_since = Clock::now();
  (is_rival ? seat.rival : seat.holder) = {std::move(link), nonce};
}

std::vector<RoleId> RollCall::update() {
  const bool ticks = Clock::now() >= next_tick_;
  if (ticks) next_tick_ = Clock::now() + longest_pulse;
  std::vector<RoleId> lost;
  for (RoleId role; role.index < std::ssize(seats_); ++role.index) {
    Seat& seat = seats_[role.index];
    if (!serve(seat.rival, ticks)) seat.rival = {};
    if (serve(seat.holder, ticks)) continue;
    seat.holder = std::exchange(seat.rival, {});
    lost.push_back(role);
  }
  require_one_process_each();
  send_view();
  return lost;
}

/// Returns false if the contact's link is lost.
bool RollCall::serve(Contact& contact, bool ticks) {
  if (!contact.link) return true;
  Link& link = *contact.link;
  link.flush();
  link.drain();
  if (ticks) {
    link.tick(Clock::now());
    next_tick_ = std::min(next_tick_, Clock::now() + link.pulse());
  }
  if (!link.ending()) return true;
  if (link.ending()->cause == Ending::Cause::stopped) throw Error(link.ending()->error);
  return link.ending()->cause != Ending::Cause::lost;
}

std::vector<pollfd> RollCall::interests() {
  std::vector<pollfd> sockets;
  for (Seat& seat : seats_) {
    for (Contact* contact : {&seat.holder, &seat.rival}) {
      if (!contact->link) continue;
      sockets.push_back(contact->link->interest());
      sockets.back().events |= POLLIN;
    }
  }
  return sockets;
}

RollCall::View RollCall::own_view() const {
  View view;
  for (const Seat& seat : seats_) view.push_back(seat.rival.link ? 0 : seat.holder.nonce);
  return view;
}

RollCall::View RollCall::view_of(const Seat& seat) const {
  View view(seats_.size());
  if (!seat.holder.link || seat.holder.link->view().size() != view.size() * nonce_size) return view;
  for (std::size_t i = 0; i < view.size(); ++i) {
    view[i] = get_number(seat.holder.link->view().span().subspan(i * nonce_size, nonce_size));
  }
  return view;
}

void RollCall::send_view() {
  const View view = own_view();
  const Buffer bytes(view.size() * nonce_size);
  for (std::size_t i = 0; i < view.size(); ++i) {
    put_number(bytes.span().subspan(i * nonce_size, nonce_size), view[i]);
  }
  for (Seat& seat : seats_) {
    if (!seat.holder.link || std::exchange(seat.holder.sent, view) == view) continue;
    seat.holder.link->signal({{.kind = Kind::view, .size = bytes.size()}, bytes});
  }
}

void RollCall::require_one_process_each() {
  View known = own_view();
  std::optional<std::size_t> disputed;
  for (std::size_t i = 0; i < seats_.size(); ++i) {
    const Seat& seat = seats_[i];
    if (seat.rival.link && seat.holder.link->heard_at() > seat.rival_since + rival_time) {
      refuse_twins(names_[i]);
    }
    const View theirs = view_of(seat);
    for (std::size_t role = 0; role < theirs.size(); ++role) {
      if (known[role] == 0) known[role] = theirs[role];
      if (theirs[role] != 0 && theirs[role] != known[role]) disputed = role;
    }
  }
  if (!disputed) return disputed_since_.reset();
  if (!disputed_since_) disputed_since_ = Clock::now();
  if (Clock::now() > *disputed_since_ + dispute_time) refuse_twins(names_[*disputed]);
}

bool RollCall::is_ready() const {
  const View view = own_view();
  return std::ranges::count(view, 0) == 0 && std::ranges::all_of(seats_, [&](const Seat& seat) {
           return !seat.holder.link || view_of(seat) == view;
         });
}

std::string RollCall::explain_delay() const {
  for (std::size_t i = 0; i < seats_.size(); ++i) {
    if (seats_[i].rival.link) {
      return fmt::format("a second process connected as {}, and the first is frozen", names_[i]);
    }
    if (seats_[i].holder.link && view_of(seats_[i])[i] == 0) {
      return fmt::format("{} connected and then fell silent", names_[i]);
    }
  }
  const View view = own_view();
  for (std::size_t i = 0; i < seats_.size(); ++i) {
    const View theirs = view_of(seats_[i]);
    const std::size_t other = std::ranges::mismatch(view, theirs).in1 - view.begin();
    if (seats_[i].holder.link && other < view.size()) {
      return fmt::format("{} has no link to {}; check that both run and can reach each other",
                         names_[i], names_[other]);
    }
  }
  return "they do not agree on who is present";
}

std::vector<std::unique_ptr<Link>> RollCall::take_links() {
  std::vector<std::unique_ptr<Link>> links;
  links.reserve(seats_.size());
  for (Seat& seat : seats_) links.push_back(std::move(seat.holder.link));
  return links;
}

std::vector<std::unique_ptr<Link>> RollCall::take_rivals() {
  std::vector<std::unique_ptr<Link>> links;
  for (Seat& seat : seats_) {
    if (seat.rival.link) links.push_back(std::move(seat.rival.link));
  }
  return links;
}

}  // namespace tercet::net
