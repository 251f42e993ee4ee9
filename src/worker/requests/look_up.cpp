// How the workers agree on what is saved under the name in a request.

#include <algorithm>

#include "base/require.h"
#include "base/text.h"
#include "committee/codec.h"
#include "crypto/sha256.h"
#include "worker/executor.h"

namespace tercet::worker {
namespace {

/// Another session may replace a generation between two workers' looks at it.
constexpr int looks = 3;
constexpr std::chrono::seconds longest_queue{120};
/// Of a `Saved` without its shares.
constexpr std::size_t longest_record = std::size_t{1} << 30;

template <class... Kinds>
bool is_one_of(const Request& request) {
  return (std::holds_alternative<Kinds>(request) || ...);
}

/// The name of what a request reads or changes in the store, or null.
const std::string* name_in(const Request& request) {
  return std::visit(
      [](const auto& chosen) -> const std::string* {
        if constexpr (requires { chosen.name; }) return &chosen.name;
        return nullptr;
      },
      request);
}

/// Of all that a provider's dealing depends on. Each worker may have its own names for clients.
std::string digest_of_work(committee::Saved record) {
  record.owner = {};
  for (committee::SavedTensor* tensor : record.all_tensors()) tensor->label = {};
  return crypto::sha256_hex(committee::encode(record));
}

std::string explain_absence(const std::string& name, const committee::Vote& holdings,
                            const Committee& committee) {
  std::vector<std::string> lacking, with_strays;
  for (RoleId role; role.index < std::ssize(holdings.ballots); ++role.index) {
    const committee::Ballot& ballot = holdings.ballots[role.index];
    if (!ballot.generations.empty()) continue;
    (ballot.has_strays ? with_strays : lacking).push_back(committee.role(role).name);
  }
  if (!with_strays.empty()) {
    return fmt::format(
        "the shares of {} at {} were saved under other keys or settings; ask the operators to "
        "list each replaced key as a [[rotation]], or `erase` it and save it again",
        name, in_words(with_strays));
  }
  if (lacking.size() == holdings.ballots.size())
    return fmt::format("this committee has saved nothing called {}; `search` lists what there is",
                       name);
  return fmt::format(
      "the workers' shares of {} do not belong together: {}; restore their stores from the same "
      "time, or have its owner save it again",
      name,
      lacking.empty()
          ? "they are of different generations"
          : fmt::format("{} lack{} them", in_words(lacking), lacking.size() == 1 ? "s" : ""));
}

}  // namespace

/// Sets `finding_` for a request that names something saved. Gives the refusal, if there is one.
/// Only the holders' stores count: a provider has no shares, and is told what it lacks.
std::string Executor::look_up(const Request& request, const std::string& digest) {
  const std::string* name = name_in(request);
  if (name == nullptr) return "";
  const bool changes = !is_one_of<Load, Query, Generate, FetchRound>(request);
  std::string objection;
  const bool queues = is_one_of<Report, CloseRound>(request);
  try {
    committee::require_plain_name(*name, "the name of saved shares");
    if (changes && !queues)
      finding_.lock =
          state_.store.lock(committee_.share_digest(), *name, is_holder() ? &client_ : nullptr);
  } catch (const Error& error) {
    objection = error.what();
  }
  if (queues) {  // only when all have the request, so that a slow upload holds up nobody
    std::string refusal = vote({digest, objection}).refusal;
    if (refusal.empty()) refusal = take_turn(committee_.share_digest(), *name, {}).refusal;
    if (!refusal.empty()) return refusal;
  }

  for (int look = 0; look < looks && !finding_.saved; ++look) {
    const std::vector<committee::ShareStore::Entry> own_entries = entries(*name);
    committee::Ballot own{digest, objection, {}, changes ? committee::random_name() : ""};
    for (const committee::ShareStore::Entry& entry : own_entries)
      own.generations.push_back(entry->generation);
    own.has_strays =
        !state_.store.find(*name, [this](const committee::Saved& any) { return is_stray(any); })
             .empty();
    const committee::Vote result = vote(own);
    if (!result.refusal.empty()) return result.refusal;
    finding_.holdings = result;
    finding_.holdings.ballots.resize(roster().settings().holders);
    if (changes) finding_.next = committee::next_generation(finding_.holdings);
    const std::optional<committee::Generation> common =
        committee::common_generation(finding_.holdings);
    if (!common) {
      finding_.absence = explain_absence(*name, finding_.holdings, committee_);
      continue;
    }
    for (const committee::ShareStore::Entry& entry : own_entries) {
      if (entry->generation == common) finding_.saved = entry;
    }
    brief_provider(result, *common);
    state_.store.remove(*name, [&](const committee::Saved& saved) {  // what a crash left
      return saved.share_digest == committee_.share_digest() &&
             saved.generation.epoch < common->epoch;
    });
  }
  return "";
}

/// If the provider lacks `generation`, the first holder sends it what is public of that. It is what
/// the provider saw in the request that saved it. If holders may cheat, the others vouch for it.
void Executor::brief_provider(const committee::Vote& vote,
                              const committee::Generation& generation) {
  const RoleId first{0}, last{committee_.size() - 1};
  if (std::ranges::count(vote.ballots.back().generations, generation) > 0) return;
  const int senders = roster().protocol().catches_cheating ? last.index : 1;
  if (mesh_.self().index < senders) {
    const committee::Saved record = committee::without_shares(*finding_.saved);
    mesh_.send(last, committee::buffer_of(mesh_.self() == first ? committee::encode(record)
                                                                : digest_of_work(record)));
  }
  if (mesh_.self() != last) return;
  auto record = committee::decode<committee::Saved>(mesh_.receive_text(first, longest_record));
  const std::string digest = senders > 1 ? digest_of_work(record) : "";
  for (RoleId holder{1}; holder.index < senders; ++holder.index) {
    if (mesh_.receive_text(holder, digest.size()) == digest) continue;
    fail(Failure::cheating,
         "a check has failed: the holders' records of what is saved differ. One has cheated or is "
         "faulty; restore their stores, or have the owner save it again");
  }
  finding_.saved = state_.store.remember(std::move(record));
}

/// For what many sessions change at once. The first worker lets them in one by one, so that all
/// take them in one order. Once this worker has the lock, `ballot` gives what it tells the others.
committee::Vote Executor::take_turn(const std::string& share_digest, const std::string& name,
                                    const std::function<committee::Ballot()>& ballot) {
  committee::Vote result;
  for (const bool is_first : {true, false}) {
    committee::Ballot own;
    try {
      if (is_first == (mesh_.self().index == 0))
        finding_.lock = state_.store.wait_for_lock(share_digest, name, longest_queue);
      if (ballot && !is_first) own = ballot();
    } catch (const Error& error) {
      own.objection = error.what();
    }
    result = vote(own);
    if (!result.refusal.empty()) break;
  }
  return result;
}

const committee::ShareStore::Entry& Executor::found() const {
  require(finding_.saved != nullptr, "{}", finding_.absence);
  return finding_.saved;
}

/// The generations of a name that this worker has for this committee.
std::vector<committee::ShareStore::Entry> Executor::entries(const std::string& name) const {
  return state_.store.find(name, [this](const committee::Saved& saved) {
    return saved.share_digest == committee_.share_digest();
  });
}

}  // namespace tercet::worker
