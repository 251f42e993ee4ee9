// The requests on saved shares, and the listing.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/encodings.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "worker/executor.h"
#include "worker/table_policy.h"

namespace tercet::worker {
namespace {

/// The same at every role, whatever part of it that role has.
double size_of(const std::optional<Plan>& plan, const std::vector<committee::SavedTensor>& tensors,
               const ring::Ring& ring) {
  constexpr double bytes_of_a_file = 4096, bytes_of_a_tensor = 256, most_components = 2;
  double total = bytes_of_a_file + (plan ? static_cast<double>(plan->to_json().size()) : 0);
  for (const committee::SavedTensor& tensor : tensors) {
    const auto elements = static_cast<double>(element_count(at_batch(tensor.port.dims, 1)));
    total += bytes_of_a_tensor + static_cast<double>(tensor.port.name.size()) +
             most_components * elements * static_cast<double>(ring.word_size());
  }
  return total;
}

bool has_all(const Label& label, const Label& sources) {
  return std::ranges::all_of(sources, [&](const Source& source) { return label.contains(source); });
}

Label shown_to(const Label& label, const Principal& owner, const std::set<std::string>& readers) {
  Label wider;
  for (Source source : label) {
    if (source.owner.key == owner.key && !source.is_published())
      source.readers.insert(readers.begin(), readers.end());
    wider.insert(std::move(source));
  }
  return wider;
}

}  // namespace

/// True if each of `saved` could be the old tensor of its name, without showing that to more
/// readers or giving it more sources.
bool Executor::can_keep_old_values(const committee::Saved& saved) const {
  const committee::Saved& old = *finding_.saved;
  return old.readers == saved.readers &&
         std::ranges::equal(old.tensors, saved.tensors,
                            [](const committee::SavedTensor& x, const committee::SavedTensor& y) {
                              return x.port == y.port && has_all(y.label, x.label);
                            });
}

void Executor::tell_verdict(const runtime::Verdict& verdict, const Label& label) {
  const RoleTensor bit = runner_.as_result(verdict.bits, DType::boolean);
  const std::vector<Buffer> terms = client_tensors_.open({&bit, 1});
  if (policy().forbidden(label, client_) == nullptr && !terms.empty())
    reply_.terms = {terms.back()};
}

/// A name keeps its kind until it is erased, so that a slip destroys nothing.
void Executor::require_same_kind(const committee::Saved& saved) const {
  std::vector<committee::ShareStore::Entry> olds{finding_.saved};
  if (is_holder()) olds = entries(saved.name);
  for (const committee::ShareStore::Entry& old : olds) {
    if (!old || old->kind() == saved.kind()) continue;
    refuse("{0} is {1}, which {2} cannot replace; choose another name, or `erase` {0} first",
           saved.name, old->kind(), saved.kind());
  }
}

/// Also sets what it counts for.
void Executor::require_room_for(committee::Saved& saved) const {
  double size = size_of(saved.plan, saved.tensors, roster().ring());
  if (saved.standby) size += size_of(saved.standby->plan, saved.standby->tensors, roster().ring());
  saved.bytes = static_cast<std::int64_t>(std::min(size, 1e18));
  double bytes = size + state_.store.bytes_of(client_.key);
  for (const committee::ShareStore::Entry& old : entries(saved.name))
    bytes -= static_cast<double>(old->bytes);
  require(bytes <= limits().store_mib * mebibyte,
          "{} would have saved {:.0f} MiB{}, and the limit store_mib is {}; erase something",
          client_.name, std::ceil(bytes / mebibyte),
          saved.standby ? " with the version that is kept for a rollback" : "", limits().store_mib);
}

/// The older generations go only when every holder has the new one, so a crash loses nothing.
/// `change` is for the log.
void Executor::commit(committee::Saved saved, const std::string& change) {
  enter(Phase::output);
  const std::string name = saved.name;
  saved.generation = finding_.next;
  const committee::Ballot own = ballot_after([&] {
    if (is_holder()) return state_.store.add(std::move(saved));
    state_.store.remember(std::move(saved));
  });
  reply_.refusal = vote(own).refusal;
  state_.store.remove(name, [&](const committee::Saved& other) {
    return other.share_digest == committee_.share_digest() &&
           (other.generation == finding_.next) != reply_.refusal.empty();
  });
  if (reply_.refusal.empty()) state_.notice(fmt::format("{} {}", client_.name, change));
}

/// It objects if `writing` fails. The cause names this machine's files, and goes to the log.
committee::Ballot Executor::ballot_after(const std::function<void()>& writing) const {
  try {
    writing();
    return {};
  } catch (const Error& error) {
    state_.notice(error.what());
    return {.objection = "it cannot write to its store; its own log has the cause"};
  }
}

Executor::Work Executor::prepare(const List& /*request*/) {
  return [this] {
    if (!is_holder()) return;
    for (const auto& [name, dataset] : policy().datasets) {
      Published& listing = reply_.published.emplace_back(dataset.listing);
      listing.stamp = state_.runs.stamp_of(dataset);
      if (client_.key == policy().self.key || policy().is_among(dataset.readers, client_))
        listing.columns = dataset.columns;
    }
    for (const auto& [name, table] : policy().tables) {
      const std::int64_t spent = state_.runs.spent(budget_key(policy().self.name + '/' + name));
      reply_.tables.emplace_back(table).budget_left =
          std::max<std::int64_t>(table.budget - spent, 0);
    }
    for (const committee::ShareStore::Entry& saved :
         state_.store.find([&](const committee::Saved& any) {
           return any.share_digest == committee_.share_digest() && !any.round &&
                  (any.owner.key == client_.key || policy().is_among(any.readers, client_));
         })) {
      Stored& stored =
          reply_.stored.emplace_back(Stored{saved->name, saved->owner.name, saved->generation.epoch,
                                            saved->inputs(), saved->outputs(), saved->version});
      stored.columns = saved->columns();
      if (saved->plan) stored.encodings = encoding_notes(saved->plan->notes());
      if (saved->owner.key == client_.key) stored.readers = policy().names_of(saved->readers);
    }
  };
}

Executor::Work Executor::prepare(const Save& request) {
  require(request.tensors.size() == request.tensor_names.size() &&
              std::set(request.tensor_names.begin(), request.tensor_names.end()).size() ==
                  request.tensors.size(),
          "each saved tensor needs a name of its own");
  committee::Saved saved;
  saved.share_digest = committee_.share_digest();
  saved.name = request.name;
  saved.owner = client_;
  saved.readers = policy().keys_of(request.readers);
  saved.plan = request.plan;
  std::vector<RoleTensor> tensors;
  Label sources;  // of the guard's bits
  for (const Id id : request.tensors) {
    const auto& [held, label, bytes] = kept(id);
    require(held.place == plan::on_shares, "only shares are saved; `share` what is private first");
    saved.tensors.push_back(
        {{request.tensor_names[tensors.size()], held.type.dtype, held.type.dims},
         {},
         {},
         request.plan ? label : shown_to(label, client_, saved.readers)});
    tensors.push_back(held);
    if (held.verdict) sources.insert(label.begin(), label.end());
  }
  require_same_kind(saved);
  if (request.plan) make_next_version(saved, request.readers.empty());

  // Nobody here knows whether the guard has passed the new tensors. So the old ones stay: by a
  // choice on shares if that is possible, and otherwise as the standby.
  const bool may_lose =
      finding_.saved && !request.plan &&
      std::ranges::any_of(tensors, [](const RoleTensor& x) { return x.verdict.has_value(); });
  const Label chooser = shown_to(sources, client_, saved.readers);
  const bool chooses = may_lose && can_keep_old_values(saved) &&
                       std::ranges::all_of(saved.tensors, [&](const committee::SavedTensor& x) {
                         return has_all(x.label, chooser);
                       });
  if (may_lose && !chooses) saved.standby = committee::Standby{0, {}, finding_.saved->tensors};
  require_room_for(saved);

  return [this, &request, saved, tensors, sources, chooses]() mutable {
    enter(Phase::compute);
    const std::optional<runtime::Verdict> verdict = runner_.joint_verdict(tensors);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (chooses) {
        const RoleTensor old = client_tensors_.load(finding_.saved->tensors[i]);
        tensors[i] = client_tensors_.unless_failed(tensors[i], old, verdict.value());
      }
      saved.tensors[i] =
          client_tensors_.save(tensors[i], request.tensor_names[i], saved.tensors[i].label);
    }
    if (verdict) tell_verdict(*verdict, sources);
    std::vector<std::string> readers = policy().names_of(saved.readers);
    std::erase(readers, client_.name);
    const std::string change =
        fmt::format("{} {}{}, for {}",
                    request.plan ? fmt::format("served version {} of", saved.version) : "saved",
                    saved.name, finding_.saved ? " in place of the one before" : "",
                    readers.empty() ? "no other client" : in_words(readers));
    commit(std::move(saved), change);
  };
}

Executor::Work Executor::prepare(const Load& request) {
  const committee::ShareStore::Entry& saved = found();
  require(!saved->round, "{} is a federated round, which gives only its average", request.name);
  require(saved->owner.key == client_.key ||
              (!saved->plan && policy().is_among(saved->readers, client_)),
          "{} may not load {}, which belongs to {}", client_.name, request.name, saved->owner.name);
  require(request.first >= 0 && request.first <= most_elements, "the request is malformed");
  std::vector<Id> ids(saved->tensors.size());
  std::iota(ids.begin(), ids.end(), request.first);
  require_new(ids);
  double bytes = held_bytes_;
  for (const committee::SavedTensor& tensor : saved->tensors) {
    policy().require_committee(tensor.label, committee_);
    bytes += held_bytes(roster(), tensor.port.dims);
  }
  limits().require_memory(bytes);
  return [this, saved, id = request.first]() mutable {
    for (const committee::SavedTensor& tensor : saved->tensors) {
      keep(id++, client_tensors_.load(tensor), tensor.label);
      reply_.ports.push_back(tensor.port);
    }
  };
}

Executor::Work Executor::prepare(const Refresh& request) {
  return [this, &request, saved = *found()]() mutable {
    enter(Phase::compute);
    for (committee::SavedTensor* tensor : saved.all_tensors())
      *tensor =
          client_tensors_.save(client_tensors_.load(*tensor), tensor->port.name, tensor->label);
    commit(std::move(saved), "refreshed " + request.name);
  };
}

/// It succeeds only if no worker is left with shares of that name that may be this client's.
Executor::Work Executor::prepare(const Erase& request) {
  const std::string& name = request.name;
  const bool is_known = finding_.next.epoch > 1;  // and so it is the client's
  const auto is_stray_here = [](const committee::Ballot& ballot) { return ballot.has_strays; };
  require(!state_.store.has_unreadable(name) || (is_known && rules_->share_digests.size() == 1),
          "it has a file of {} that it cannot read, and cannot tell whose that is; ask its "
          "operator to delete the file, and to restart it",
          name);
  if (!is_known && std::ranges::none_of(finding_.holdings.ballots, is_stray_here)) found();
  for (const committee::ShareStore::Entry& stray :
       state_.store.find(name, [this](const committee::Saved& any) { return is_stray(any); })) {
    require(stray->owner.key == client_.key || (is_known && stray->owner.name != client_.name),
            "{} belongs to another key of {}, who alone may erase it; ask them, or ask the "
            "operators to list that key as a [[rotation]]",
            name, stray->owner.name);
  }
  return [this, &name] {
    const committee::Ballot own = ballot_after([&] {
      state_.store.erase(name, [this](const committee::Saved& saved) {
        return saved.share_digest == committee_.share_digest() ||
               (is_stray(saved) && saved.owner.key == client_.key);
      });
    });
    if (auto model = served_.extract(name)) held_bytes_ -= model.mapped()->bytes;
    reply_.refusal = vote(own).refusal;
    if (own.objection.empty()) state_.notice(fmt::format("{} erased {}", client_.name, name));
  };
}

}  // namespace tercet::worker
