// The requests on saved shares, and the listing.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "party/wording.h"
#include "worker/executor.h"

namespace tercet::worker {
namespace {

/// Another session may replace a generation between two workers' looks at it.
constexpr int looks = 3;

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

std::string explain_absence(const std::string& name, const Vote& vote, const Committee& committee) {
  std::vector<std::string> lacking;
  for (RoleId role; role.index < committee.size(); ++role.index) {
    if (vote.ballots[role.index].generations.empty()) lacking.push_back(committee.role(role).name);
  }
  if (std::ssize(lacking) == committee.size())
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

/// State is a fixed part of the plan's inputs.
void require_state_of(const Plan& plan, const std::vector<SavedTensor>& tensors) {
  std::map<std::string, const Plan::Input*> inputs;
  for (const Plan::Input& input : plan.inputs()) inputs[input.name] = &input;
  for (const SavedTensor& tensor : tensors) {
    const Port& port = tensor.port;
    require(inputs.contains(port.name), "the plan has no input \"{}\"", port.name);
    const Plan::Input& input = *inputs.at(port.name);
    require(input.dtype == port.dtype && input.dims == port.dims,
            "the state \"{}\" is {} {}, but it must be {} {}", port.name, name_of(port.dtype),
            to_string(port.dims), name_of(input.dtype), to_string(input.dims));
    inputs[port.name] = nullptr;
  }
  for (const Plan::Output& output : plan.outputs()) {
    require(!inputs.contains(output.name) || inputs.at(output.name) != nullptr,
            "the plan changes its state \"{}\", which a served plan may not; use `Plan::call`",
            output.name);
  }
}

/// The same at every role, whatever part of it that role has.
std::int64_t size_of(const Saved& saved, const ring::Ring& ring) {
  constexpr double bytes_of_a_file = 4096, bytes_of_a_tensor = 256, most_components = 2;
  double total =
      bytes_of_a_file + (saved.plan ? static_cast<double>(saved.plan->to_json().size()) : 0);
  for (const SavedTensor& tensor : saved.tensors) {
    const auto elements = static_cast<double>(element_count(at_batch(tensor.port.dims, 1)));
    total += bytes_of_a_tensor + static_cast<double>(tensor.port.name.size()) +
             most_components * elements * static_cast<double>(ring.word_size());
  }
  return static_cast<std::int64_t>(std::min(total, 1e18));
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

/// Sets `finding_` for a request that names something saved. Gives the refusal, if there is one.
std::string Executor::look_up(const Request& request, const std::string& digest) {
  const std::string* name = name_in(request);
  if (name == nullptr) return "";
  const bool changes = !is_one_of<Load, Query, FetchRound>(request);
  if (is_one_of<Report, CloseRound>(request)) {
    if (std::string refusal = queue_for(*name, digest); !refusal.empty()) return refusal;
  }
  std::string objection;
  try {
    require_plain_name(*name, "the name of saved shares");
    if (changes && !finding_.lock)
      finding_.lock = host_.store.lock(committee_.shelf(), *name, client_);
  } catch (const Error& error) {
    objection = error.what();
  }
  for (int look = 0; look < looks && !finding_.saved; ++look) {
    const std::vector<Store::Entry> entries = host_.store.find(named(*name));
    Ballot own{digest, objection, {}, changes ? random_name() : ""};
    for (const Store::Entry& entry : entries) own.generations.push_back(entry->generation);
    const Vote result = vote(own);
    if (!result.refusal.empty()) return result.refusal;
    if (changes) finding_.next = next_generation(result);
    const std::optional<Generation> common = common_generation(result);
    for (const Store::Entry& entry : entries) {
      if (entry->generation == common) finding_.saved = entry;
    }
    if (!common) finding_.absence = explain_absence(*name, result, committee_);
    if (common && entries.front()->generation.epoch < common->epoch) {  // left by a crash
      host_.store.remove([&](const Saved& saved) {
        return named(*name)(saved) && saved.generation.epoch < common->epoch;
      });
    }
  }
  return "";
}

const Store::Entry& Executor::found() const {
  require(finding_.saved != nullptr, "{}", finding_.absence);
  return finding_.saved;
}

Store::Filter Executor::named(const std::string& name) const {
  return [this, name](const Saved& saved) {
    return saved.name == name && saved.shelf == committee_.shelf();
  };
}

/// Also sets what it counts for.
void Executor::require_room_for(Saved& saved) const {
  saved.bytes = size_of(saved, roster().ring());
  auto bytes = static_cast<double>(saved.bytes);
  for (const Store::Entry& other : host_.store.find([&](const Saved& any) {
         return any.owner.key == client_.key && !named(saved.name)(any);
       })) {
    bytes += static_cast<double>(other->bytes);
  }
  require(bytes <= host_.limits.store_mib * mebibyte,
          "{} would have saved {:.0f} MiB, and the limit store_mib is {}; erase something",
          client_.name, std::ceil(bytes / mebibyte), host_.limits.store_mib);
}

/// The older generations go only when every worker has the new one, so a crash loses nothing.
void Executor::commit(Saved saved) {
  enter(Phase::output);
  const Store::Filter has_name = named(saved.name);
  saved.generation = finding_.next;
  Ballot own;
  try {
    host_.store.add(std::move(saved));
  } catch (const Error& error) {
    host_.notice(error.what());
    own.objection = "it cannot write to its store; its own log has the cause";
  }
  reply_.refusal = vote(own).refusal;
  host_.store.remove([&](const Saved& other) {
    return has_name(other) && (other.generation == finding_.next) != reply_.refusal.empty();
  });
}

Executor::Work Executor::prepare(const List& /*request*/) {
  return [this] {
    if (roster().is_holder(mesh_.self())) {
      for (const auto& [name, dataset] : policy().datasets)
        reply_.published.push_back(dataset.listing);
    }
    for (const Store::Entry& saved : host_.store.find([&](const Saved& any) {
           return any.shelf == committee_.shelf() && !any.round &&
                  (any.owner.key == client_.key || policy().is_among(any.readers, client_));
         })) {
      reply_.stored.push_back({saved->name, saved->owner.name, saved->generation.epoch,
                               saved->inputs(), saved->outputs()});
    }
  };
}

Executor::Work Executor::prepare(const Save& request) {
  require(request.tensors.size() == request.tensor_names.size() &&
              std::set(request.tensor_names.begin(), request.tensor_names.end()).size() ==
                  request.tensors.size(),
          "each saved tensor needs a name of its own");
  Saved saved;
  saved.shelf = committee_.shelf();
  saved.name = request.name;
  saved.owner = client_;
  saved.readers = policy().keys_of(request.readers);
  saved.plan = request.plan;
  for (const Id id : request.tensors) {
    const Held& held = kept(id).held;
    require(held.place == plan::on_shares, "only shares are saved; `share` what is private first");
    saved.tensors.push_back(
        {{request.tensor_names[saved.tensors.size()], held.type.dtype, held.type.dims},
         {},
         {},
         {}});
  }
  if (request.plan) require_state_of(*request.plan, saved.tensors);
  require_room_for(saved);

  return [this, &request, saved]() mutable {
    enter(Phase::compute);
    for (std::size_t i = 0; i < request.tensors.size(); ++i) {
      const Kept& tensor = kept(request.tensors[i]);
      saved.tensors[i] = bench_.to_store(
          tensor.held, request.tensor_names[i],
          request.plan ? tensor.label : shown_to(tensor.label, client_, saved.readers));
    }
    commit(std::move(saved));
  };
}

Executor::Work Executor::prepare(const Load& request) {
  const Store::Entry& saved = found();
  require(!saved->round, "{} is a federated round, which gives only its average", request.name);
  require(saved->owner.key == client_.key ||
              (!saved->plan && policy().is_among(saved->readers, client_)),
          "{} may not load {}, which belongs to {}", client_.name, request.name, saved->owner.name);
  require(request.first >= 0 && request.first <= most_elements, "the request is malformed");
  std::vector<Id> ids(saved->tensors.size());
  std::iota(ids.begin(), ids.end(), request.first);
  require_new(ids);
  double bytes = held_bytes_;
  for (const SavedTensor& tensor : saved->tensors) {
    policy().require_committee(tensor.label, committee_);
    bytes += held_bytes(roster(), tensor.port.dims);
  }
  host_.limits.require_memory(bytes);
  return [this, saved, id = request.first]() mutable {
    for (const SavedTensor& tensor : saved->tensors) {
      keep(id++, bench_.from_store(tensor), tensor.label);
      reply_.ports.push_back(tensor.port);
    }
  };
}

Executor::Work Executor::prepare(const Refresh& /*request*/) {
  return [this, saved = *found()]() mutable {
    enter(Phase::compute);
    for (SavedTensor& tensor : saved.tensors)
      tensor = bench_.to_store(bench_.from_store(tensor), tensor.port.name, tensor.label);
    commit(std::move(saved));
  };
}

Executor::Work Executor::prepare(const Erase& request) {
  if (finding_.next.epoch == 1) found();  // no worker has any of it
  return [this, &request] { host_.store.remove(named(request.name)); };
}

}  // namespace tercet::worker
