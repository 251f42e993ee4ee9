#include "party/preprocessing.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "crypto/key.h"
#include "party/training/start.h"
#include "provider/dealing.h"
#include "runtime/dry_run.h"
#include "runtime/job.h"

namespace tercet::party {
namespace {

constexpr std::size_t id_size = 16;
constexpr std::int64_t most_stored_steps = 100'000, largest_step = std::int64_t{1} << 31;
constexpr std::int64_t largest_batch = std::int64_t{1} << 31;

std::int64_t batch_of(const Plan& plan, std::optional<std::int64_t> given) {
  if (given) {
    require(*given >= 1 && *given <= largest_batch, "the batch size must be 1 to {}, not {}",
            largest_batch, *given);
  }
  const auto is_open = [](const Plan::Input& input) { return is_batched(input.dims); };
  if (std::ranges::none_of(plan.inputs(), is_open)) return 1;
  if (!given) refuse("the plan leaves the batch size open, and material fits one; add --batch B");
  return *given;
}

Need ordered(const runtime::Roster& roster, const Plan& plan, const Order& order) {
  require_offline_phase(roster);
  if (!training::is_step(plan)) {
    require(!order.steps, "the plan is not a training step; leave out --steps");
    return need_of(roster, plan, batch_of(plan, order.batch));
  }
  if (!order.steps)
    refuse("the plan is a training step, and material fits certain steps; add --steps N");
  const auto [done, last] = *order.steps;
  require(done >= 0 && done < last && last - done <= most_stored_steps && last <= largest_step,
          "--steps: they count from 1, and a run has 1 to {} of them", most_stored_steps);
  return need_of(roster, training::Step(plan), order.schedule, *order.steps);
}

/// Their scope gives every run seeds of its own.
provider::Links links_for(net::Mesh& mesh, std::int64_t run) {
  return provider::Links(mesh, fmt::format("preprocessing {}", run));
}

std::string in_hexadecimal(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte byte : bytes) text += fmt::format("{:02x}", std::to_integer<int>(byte));
  return text;
}

}  // namespace

Preprocessing::Preprocessing(const committee::SessionFile& session, RoleId self, Plan plan,
                             const Order& order)
    : roster_(session.roster),
      plan_(std::move(plan)),
      need_(ordered(roster_, plan_, order)),
      runs_(order.runs) {
  const std::string_view mend = order.steps ? "Give every role the same --steps and --runs."
                                            : "Give every role the same --batch and --runs.";
  if (order.steps) terms_ = training::terms_of(order.schedule);
  terms_.push_back({order.steps ? steps_subject : batch_subject, need_.value, mend});
  terms_.push_back({"runs", std::to_string(runs_), mend});
  require(runs_ >= 1 && runs_ <= provider::most_stored_runs,
          "the number of runs must be 1 to {}, not {}", provider::most_stored_runs, runs_);
  const std::string& name = roster_.names()[self.index];
  if (!roster_.is_holder(self)) {
    require(order.material.empty(), "{} is the provider, and keeps nothing; leave out --material",
            name);
    if (!order.steps)
      runtime::Job::without_data(roster_, self, plan_);  // refuses a plan that does not suit
    return;
  }
  require(!order.material.empty(), "{} is a holder, and stores what is dealt; add --material FILE",
          name);
  std::vector<std::vector<provider::Envelope>> dealt = runtime::dealt_in(roster_, need_.run);
  provider::StoreTerms terms = binding_of(session, self, plan_);
  terms[dealing_subject] = std::string(2 * id_size, '0');
  terms[need_.subject] = need_.value;
  terms[recipe_subject] = recipe_of(dealt);
  writer_.emplace(order.material, std::move(terms), runs_, std::move(dealt[self.index]));
}

void Preprocessing::run(net::Mesh& mesh, const std::function<void(double)>& on_progress) {
  const std::function<void(double)> report = on_progress ? on_progress : [](double) {};
  if (writer_) {
    store(*writer_, mesh, report);
  } else {
    deal(mesh, report);
  }
  mesh.barrier();  // no store appears before all are whole
  if (writer_) writer_->publish();
  mesh.barrier();
}

void Preprocessing::deal(net::Mesh& mesh, const std::function<void(double)>& on_progress) const {
  const Buffer id(id_size);
  crypto::os_random(id.span());
  for (RoleId holder; roster_.is_holder(holder); ++holder.index) mesh.send(holder, id);

  // The holders only store, and have no phases. So the job's barriers go to a mesh of one role.
  std::vector<net::Mesh> alone = net::connect_in_memory({mesh.name(mesh.self())});
  for (std::int64_t run = 0; run < runs_; ++run) {
    const auto protocol = runtime::start_protocol(roster_, links_for(mesh, run));
    const auto report = [&](double done) {
      on_progress((static_cast<double>(run) + done) / static_cast<double>(runs_));
    };
    need_.run(mesh.self(), *protocol, alone.front(), {.on_progress = report});
  }
}

void Preprocessing::store(provider::StoreWriter& writer, net::Mesh& mesh,
                          const std::function<void(double)>& on_progress) const {
  const RoleId dealer{roster_.settings().holders};
  writer.settle_term(dealing_subject, in_hexadecimal(mesh.receive(dealer, id_size).span()));
  double received = 0;
  const auto receive = [&](provider::Envelope envelope) {
    on_progress(received / static_cast<double>(writer.file_size()));
    received += static_cast<double>(envelope.size);
    return mesh.receive(dealer, envelope.size, envelope.label);
  };
  for (std::int64_t run = 0; run < runs_; ++run) {
    writer.add_run(provider::Dealing::stream_key(links_for(mesh, run), dealer), receive);
  }
}

}  // namespace tercet::party
