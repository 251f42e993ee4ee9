// How the workers agree on what is saved under the name in a request.

#include <algorithm>

#include "base/require.h"
#include "party/wording.h"
#include "worker/codec.h"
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

std::string explain_absence(const std::string& name, const Vote& holdings,
                            const Committee& committee) {
  std::vector<std::string> lacking, with_strays;
  for (RoleId role; role.index < std::ssize(holdings.ballots); ++role.index) {
    const Ballot& ballot = holdings.ballots[role.index];
    if (!ballot.generations.empty()) continue;
    (ballot.has_strays ? with_strays : lacking).push_back(committee.role(role).name);
  }
  if (!with_strays.empty()) {
    return fmt::format(
        "the shares of {} at {} were saved under other keys or settings; ask the operators to "
        "list each replaced key as a [[rotation]], or `erase` it and save it again",
        name, party::in_words(with_strays));
  }
  if (lacking.size() == holdings.ballots.size())
    return fmt::format("this committee has saved nothing called {}; `search` lists what there is",
                       name);
  return fmt::format(
      "the workers' shares of {} do not belong together: {}; restore their stores from the same "
      "time, or have its owner save it again",
      name,
      lacking.empty() ? "they are of different generations"
                      : fmt::format("{} lack{} them", party::in_words(lacking),
                                    lacking.size() == 1 ? "s" : ""));
}

}  // namespace

/// Sets `finding_` for a request that names something saved. Gives the refusal, if there is one.
/// Only the holders' stores count: a provider has no shares, and is told what it lacks.
std::string Executor::look_up(const Request& request, const std::string& digest) {
  const std::string* name = name_in(request);
  if (name == nullptr) return "";
  const bool changes = !is_one_of<Load, Query, FetchRound>(request);
  std::string objection;
  const bool queues = is_one_of<Report, CloseRound>(request);
  try {
    require_plain_name(*name, "the name of saved shares");
    if (changes && !queues)
      finding_.lock = host_.store.lock(committee_.shelf(), *name, is_holder() ? &client_ : nullptr);
  } catch (const Error& error) {
    objection = error.what();
  }
  if (queues) {  // only when all have the request, so that a slow upload holds up nobody
    std::string refusal = vote({digest, objection}).refusal;
    if (refusal.empty()) refusal = take_turn(committee_.shelf(), *name, {}).refusal;
    if (!refusal.empty()) return refusal;
  }

  for (int look = 0; look < looks && !finding_.saved; ++look) {
    const std::vector<Store::Entry> own_entries = entries(*name);
    Ballot own{digest, objection, {}, changes ? random_name() : ""};
    for (const Store::Entry& entry : own_entries) own.generations.push_back(entry->generation);
    own.has_strays =
        !host_.store.find(*name, [this](const Saved& any) { return is_stray(any); }).empty();
    const Vote result = vote(own);
    if (!result.refusal.empty()) return result.refusal;
    finding_.holdings = result;
    finding_.holdings.ballots.resize(roster().settings().holders);
    if (changes) finding_.next = next_generation(finding_.holdings);
    const std::optional<Generation> common = common_generation(finding_.holdings);
    if (!common) {
      finding_.absence = explain_absence(*name, finding_.holdings, committee_);
      continue;
    }
    for (const Store::Entry& entry : own_entries) {
      if (entry->generation == common) finding_.saved = entry;
    }
    brief_provider(result, *common);
    host_.store.remove(*name, [&](const Saved& saved) {  // what a crash left
      return saved.shelf == committee_.shelf() && saved.generation.epoch < common->epoch;
    });
  }
  return "";
}

/// If the provider lacks `generation`, the first holder sends it what is public of that. It is what
/// the provider saw in the request that saved it.
void Executor::brief_provider(const Vote& vote, const Generation& generation) {
  const RoleId first{0}, last{committee_.size() - 1};
  if (std::ranges::count(vote.ballots.back().generations, generation) > 0) return;
  if (mesh_.self() == first) mesh_.send(last, buffer_of(encode(without_shares(*finding_.saved))));
  if (mesh_.self() == last)
    finding_.saved = host_.store.remember(decode<Saved>(mesh_.receive_text(first, longest_record)));
}

/// For what many sessions change at once. The first worker lets them in one by one, so that all
/// take them in one order. Once this worker has the lock, `ballot` gives what it tells the others.
Vote Executor::take_turn(const std::string& shelf, const std::string& name,
                         const std::function<Ballot()>& ballot) {
  Vote result;
  for (const bool is_first : {true, false}) {
    Ballot own;
    try {
      if (is_first == (mesh_.self().index == 0))
        finding_.lock = host_.store.wait_for_lock(shelf, name, longest_queue);
      if (ballot && !is_first) own = ballot();
    } catch (const Error& error) {
      own.objection = error.what();
    }
    result = vote(own);
    if (!result.refusal.empty()) break;
  }
  return result;
}

const Store::Entry& Executor::found() const {
  require(finding_.saved != nullptr, "{}", finding_.absence);
  return finding_.saved;
}

/// The generations of a name that this worker has for this committee.
std::vector<Store::Entry> Executor::entries(const std::string& name) const {
  return host_.store.find(name,
                          [this](const Saved& saved) { return saved.shelf == committee_.shelf(); });
}

}  // namespace tercet::worker
