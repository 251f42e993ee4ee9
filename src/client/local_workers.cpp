#include "client/local_workers.h"

#include <algorithm>
#include <exception>

#include "base/require.h"
#include "runtime/job.h"

namespace tercet::client {

LocalWorkers::LocalWorkers(const Settings& settings)
    : roles_(runtime::Roster::with_default_names(settings)) {
  add_level(roles_.roster());
}

void LocalWorkers::add_level(const runtime::Roster& roster) {
  Level& level = *levels_.emplace_back(new Level{{roster, roster.names()}});
  for (RoleId role; role.index < roles_.size(); ++role.index) {
    worker::WorkerState& state =
        level.states.emplace_back(worker::Policy{level.committee.role(role), {self_}});
    level.executors.emplace_back(
        state, level.committee, roles_.protocol(role), roles_.mesh(role),
        worker::Executor::Options{.client = self_,
                                  .client_holder = LocalWorkers::client_holder(),
                                  .on_progress = roles_.reporter(role)});
  }
}

void LocalWorkers::widen(const runtime::Roster& roster, const std::set<worker::Id>& left_out) {
  const Turn turn(*this);
  const Level& narrower = *levels_.back();
  add_level(roster);
  roles_.run([&](RoleId role) {
    levels_.back()->executors[role.index].take_over(narrower.executors[role.index], left_out);
    roles_.mesh(role).barrier();
  });
}

void LocalWorkers::keep_widest() {
  const Turn turn(*this);
  levels_.erase(levels_.begin(), levels_.end() - 1);
}

void LocalWorkers::return_to_narrowest() {
  const Turn turn(*this);
  levels_.resize(1);
}

std::vector<worker::Reply> LocalWorkers::serve(const worker::Request& request,
                                               std::vector<worker::Data> data,
                                               std::size_t /*term_bytes*/) {
  std::vector<worker::Reply> replies(roles_.size());
  roles_.run([&](RoleId role) {
    replies[role.index] =
        levels_.back()->executors[role.index].serve(request, data[role.index], "");
  });
  return replies;
}

void LocalWorkers::forget(worker::Id id) noexcept {
  for (const std::unique_ptr<Level>& level : levels_) {
    for (worker::Executor& executor : level->executors) executor.drop(id);
  }
}

void LocalWorkers::leave() {
  for (const std::unique_ptr<Level>& level : levels_) level->executors.clear();
}

NamedArrays LocalWorkers::run_job(const Plan& plan, const NamedArrays& inputs,
                                  Statistics& statistics) {
  const Turn turn(*this);
  const runtime::Roster& roster = roles_.roster();
  std::vector<NamedArrays> owned(roles_.size());
  for (const auto& [name, values] : inputs) {
    const auto found = std::ranges::find(plan.inputs(), name, &Plan::Input::name);
    require(found != plan.inputs().end(), "the plan has no input \"{}\"", name);
    if (found->owner.empty()) {
      for (NamedArrays& own : owned) own[name] = values;
      continue;
    }
    owned[roster.holder(found->owner, "the owner of input \"" + name + '"').index][name] = values;
  }
  std::vector<runtime::Job> jobs;
  Sizes sizes;
  for (int index = 0; index < roles_.size(); ++index) {
    for (const auto& [name, size] :
         jobs.emplace_back(roster, RoleId{index}, plan, owned[index]).sizes()) {
      const std::int64_t first = sizes.emplace(name, size).first->second;
      require(first == size, "the inputs have {} of {} and {}",
              name == "batch" ? "batches" : "a " + name, first, size);
    }
  }

  std::vector<runtime::JobResult> results(jobs.size());
  std::vector<std::exception_ptr> failures(jobs.size());
  roles_.run([&](RoleId role) {
    runtime::Job& job = jobs[role.index];
    try {
      results[role.index] =
          job.run(roles_.protocol(role), roles_.mesh(role), sizes, roles_.reporter(role));
    } catch (const Error&) {
      if (!job.has_ended()) throw;
      failures[role.index] = std::current_exception();  // the session can go on
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  NamedArrays outputs;
  std::map<std::string, runtime::RunRecord> records;
  for (runtime::JobResult& result : results) {
    outputs.merge(result.outputs);
    records.emplace(roster.names()[records.size()], result.record);
  }
  add_run(statistics, records);
  statistics.reruns += results[0].reruns;
  return outputs;
}

}  // namespace tercet::client
