#include "net/connect/peer_agreement.h"

#include <algorithm>

#include "base/require.h"

namespace tercet::net {
namespace {

constexpr std::size_t nonce_size = 8;

/// A process that is heard this long after its duplicate arrived was not replaced by it.
constexpr std::chrono::milliseconds duplicate_time{500};
/// Views may differ for this long while news of a restart spreads.
constexpr std::chrono::milliseconds conflict_time{1000};

[[noreturn]] void refuse_duplicate(const std::string& name) {
  refuse(
      "two processes are running as {0}, both with its key; stop one and start again, and if the "
      "owner of {0} did not start both, replace its key",
      name);
}

}  // namespace

PeerAgreement::PeerAgreement(RoleId self, std::vector<std::string> names, std::uint64_t nonce)
    : names_(std::move(names)), roles_(names_.size()) {
  roles_[self.index].current.nonce = nonce;
}

void PeerAgreement::add(RoleId role, std::unique_ptr<Link> link, std::uint64_t nonce) {
  next_tick_ = std::min(next_tick_, Clock::now() + link->keep_alive_interval());
  RoleLinks& links = roles_[role.index];
  const bool is_duplicate = links.current.link && links.current.nonce != nonce;
  if (is_duplicate && !links.duplicate.link) links.duplicate_since = Clock::now();
  (is_duplicate ? links.duplicate : links.current) = {std::move(link), nonce};
}

std::vector<RoleId> PeerAgreement::update() {
  const bool ticks = Clock::now() >= next_tick_;
  if (ticks) next_tick_ = Clock::now() + longest_keep_alive_interval;
  std::vector<RoleId> lost;
  for (RoleId role; role.index < std::ssize(roles_); ++role.index) {
    RoleLinks& links = roles_[role.index];
    if (!serve(links.duplicate, ticks)) links.duplicate = {};
    if (serve(links.current, ticks)) continue;
    links.current = std::exchange(links.duplicate, {});
    lost.push_back(role);
  }
  require_one_process_each();
  send_view();
  return lost;
}

/// Returns false if the process's link is lost.
bool PeerAgreement::serve(Process& process, bool ticks) {
  if (!process.link) return true;
  Link& link = *process.link;
  link.flush();
  link.drain();
  if (ticks) {
    link.tick(Clock::now());
    next_tick_ = std::min(next_tick_, Clock::now() + link.keep_alive_interval());
  }
  if (!link.ending()) return true;
  if (link.ending()->cause == Ending::Cause::stopped) throw Error(link.ending()->error);
  return link.ending()->cause != Ending::Cause::lost;
}

std::vector<pollfd> PeerAgreement::interests() {
  std::vector<pollfd> sockets;
  for (RoleLinks& links : roles_) {
    for (Process* process : {&links.current, &links.duplicate}) {
      if (!process->link) continue;
      sockets.push_back(process->link->interest());
      sockets.back().events |= POLLIN;
    }
  }
  return sockets;
}

PeerAgreement::View PeerAgreement::own_view() const {
  View view;
  for (const RoleLinks& links : roles_)
    view.push_back(links.duplicate.link ? 0 : links.current.nonce);
  return view;
}

PeerAgreement::View PeerAgreement::view_of(const RoleLinks& links) const {
  View view(roles_.size());
  if (!links.current.link || links.current.link->view().size() != view.size() * nonce_size)
    return view;
  for (std::size_t i = 0; i < view.size(); ++i) {
    view[i] = get_number(links.current.link->view().span().subspan(i * nonce_size, nonce_size));
  }
  return view;
}

void PeerAgreement::send_view() {
  const View view = own_view();
  const Buffer bytes(view.size() * nonce_size);
  for (std::size_t i = 0; i < view.size(); ++i) {
    put_number(bytes.span().subspan(i * nonce_size, nonce_size), view[i]);
  }
  for (RoleLinks& links : roles_) {
    if (!links.current.link || std::exchange(links.current.sent, view) == view) continue;
    links.current.link->signal({{.kind = Kind::view, .size = bytes.size()}, bytes});
  }
}

void PeerAgreement::require_one_process_each() {
  View known = own_view();
  std::optional<std::size_t> conflicting;
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    const RoleLinks& links = roles_[i];
    if (links.duplicate.link &&
        links.current.link->heard_at() > links.duplicate_since + duplicate_time) {
      refuse_duplicate(names_[i]);
    }
    const View theirs = view_of(links);
    for (std::size_t role = 0; role < theirs.size(); ++role) {
      if (known[role] == 0) known[role] = theirs[role];
      if (theirs[role] != 0 && theirs[role] != known[role]) conflicting = role;
    }
  }
  if (!conflicting) return conflict_since_.reset();
  if (!conflict_since_) conflict_since_ = Clock::now();
  if (Clock::now() > *conflict_since_ + conflict_time) refuse_duplicate(names_[*conflicting]);
}

bool PeerAgreement::is_ready() const {
  const View view = own_view();
  return std::ranges::count(view, 0) == 0 &&
         std::ranges::all_of(roles_, [&](const RoleLinks& links) {
           return !links.current.link || view_of(links) == view;
         });
}

std::string PeerAgreement::explain_delay() const {
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    if (roles_[i].duplicate.link) {
      return fmt::format("a second process connected as {}, and the first is frozen", names_[i]);
    }
    if (roles_[i].current.link && view_of(roles_[i])[i] == 0) {
      return fmt::format("{} connected and then fell silent", names_[i]);
    }
  }
  const View view = own_view();
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    const View theirs = view_of(roles_[i]);
    const std::size_t other = std::ranges::mismatch(view, theirs).in1 - view.begin();
    if (roles_[i].current.link && other < view.size()) {
      return fmt::format("{} has no link to {}; check that both run and can reach each other",
                         names_[i], names_[other]);
    }
  }
  return "they do not agree on who is present";
}

std::vector<std::unique_ptr<Link>> PeerAgreement::take_links() {
  std::vector<std::unique_ptr<Link>> links;
  links.reserve(roles_.size());
  for (RoleLinks& role : roles_) links.push_back(std::move(role.current.link));
  return links;
}

std::vector<std::unique_ptr<Link>> PeerAgreement::take_duplicates() {
  std::vector<std::unique_ptr<Link>> links;
  for (RoleLinks& role : roles_) {
    if (role.duplicate.link) links.push_back(std::move(role.duplicate.link));
  }
  return links;
}

}  // namespace tercet::net
