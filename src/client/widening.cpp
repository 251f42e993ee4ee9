// How a local session whose settings leave the range open moves to a wider roster.

#include "runtime/widening.h"

#include <any>
#include <set>

#include "client/client.h"
#include "client/local_workers.h"

namespace tercet::client {

void Client::try_roster(const runtime::Roster& wider) {
  std::vector<Reference> brought;
  std::set<worker::Id> ids;
  for (const std::weak_ptr<const Handle>& kept : kept_arrays_) {
    if (Reference handle = kept.lock()) ids.insert(brought.emplace_back(std::move(handle))->id());
  }
  dynamic_cast<LocalWorkers&>(*workers_).widen(wider, ids);
  encoder_.emplace(wider);
  for (const Reference& handle : brought)
    send(handle->origin()->request(), handle->origin()->values().value(), "a shared value");
}

void Client::widen(const runtime::Roster& wanted) {
  if (!may_widen() || wanted.level() <= roster().level()) return;
  try_roster(wanted);
  dynamic_cast<LocalWorkers&>(*workers_).keep_widest();
}

void Client::suit(const plan::Program& program, std::span<const plan::Node* const> inputs) {
  runtime::Roster wanted = runtime::roster_for(roster(), program);
  const std::vector<runtime::InputUse> uses = runtime::uses_of_inputs(program);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Origin* origin = inputs[i] != nullptr
                               ? std::any_cast<const Reference&>(inputs[i]->stored)->origin()
                               : nullptr;
    if (origin == nullptr) continue;
    origin->smallness().require_kept(uses[i], "a shared value");
    if (origin->values()) wanted = origin->smallness().roster_for(wanted, uses[i]);
  }
  widen(wanted);
}

void Client::until_passed(const std::function<bool()>& attempt, const plan::Program* program) {
  if (attempt()) return;
  if (!may_widen()) runtime::fail_by_guard(roster(), program);
  auto& local = dynamic_cast<LocalWorkers&>(*workers_);
  try {
    while (may_widen()) {
      try_roster(roster().at_level(roster().level() + 1));
      statistics_.reruns += 1;
      if (attempt()) return local.keep_widest();
    }
    runtime::fail_by_guard(roster(), program);
  } catch (...) {
    local.return_to_narrowest();
    encoder_.emplace(roster());
    throw;
  }
}

}  // namespace tercet::client
