#include "runtime/job.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "crypto/sha256.h"
#include "plan/contents.h"
#include "plan/encodings.h"
#include "plan/passes.h"
#include "runtime/widening.h"

namespace tercet::runtime {
namespace {

bool is_public(const Plan::Input& input) { return input.kind == Plan::Input::Kind::public_value; }

/// For each input, whether an element-wise step reads it. The share of a weight that is only
/// multiplied is never needed.
std::vector<bool> find_read_shares(const plan::Program& program) {
  using plan::Arithmetic;
  std::vector<bool> is_read(program.input_count);
  for (const plan::Instruction& reader : program.instructions) {
    const Arithmetic kind = reader.op->arithmetic;
    if (kind == Arithmetic::matrix_product || kind == Arithmetic::convolution ||
        reader.op->range.result == plan::Range::Result::moved) {
      continue;
    }
    for (const int operand : reader.operands) {
      if (operand < program.input_count &&
          program.instructions[operand].type.dims == reader.type.dims)
        is_read[operand] = true;
    }
  }
  return is_read;
}

}  // namespace

Job::Job(Roster roster, RoleId self, Plan plan, Tensors tensors)
    : roster_(std::move(roster)),
      self_(self),
      plan_(std::move(plan)),
      program_(plan::optimize(PlanAccess::program(plan_))),
      tensors_(tensors),
      is_modular_(is_modular(roster_, program_)) {
  roster_ = roster_for(roster_, program_);
  require_memory(roster_, program_, 1, tensors_);
  for (const Plan::Input& input : plan_.inputs()) {
    if (!input.owner.empty()) roster_.holder(input.owner, "the owner of " + describe(input));
  }
  for (const Plan::Output& output : plan_.outputs())
    recipients_.push_back(roster_.recipients_of(output));
}

Job::Job(Roster roster, RoleId self, Plan plan, const NamedArrays& inputs)
    : Job(std::move(roster), self, std::move(plan), Tensors::real) {
  for (const Plan::Input& input : plan_.inputs()) {
    if (is_public(input)) take(input, inputs);
  }
  check();
  const std::string own_name = roster_.names().at(self.index);
  for (const auto& [name, values] : inputs) {
    const auto found = std::ranges::find(plan_.inputs(), name, &Plan::Input::name);
    require(found != plan_.inputs().end(), "the plan has no input \"{}\"", name);
    require(found->owner == own_name || is_public(*found), "{} belongs to {}, not to {}",
            describe(*found), found->owner.empty() ? "nobody" : found->owner, own_name);
  }
  const NamedArrays encoded = plan::encoded_inputs(plan_.notes(), inputs);
  for (const Plan::Input& input : plan_.inputs()) {
    if (input.owner == own_name) take(input, encoded);
  }
  suit_own_inputs();
  encode_own_inputs();
  if (!sizes_.empty()) program_at(sizes_);
}

Job Job::without_data(Roster roster, RoleId self, Plan plan) {
  for (const Plan::Input& input : plan.inputs()) {
    require(
        !is_public(input),
        "{} is public, and what a run costs and is dealt depends on its value; make it a constant",
        describe(input));
    at_sizes(input.dims, {{batch_name, 1}});
  }
  Job job(std::move(roster), self, std::move(plan), Tensors::blank);
  job.check();
  return job;
}

std::string Job::public_digest() const {
  std::string digests;
  for (const auto& [name, values] : public_)
    digests += to_string(values.shape()) + crypto::sha256_hex(values.bytes());
  return digests.empty() ? "" : crypto::sha256_hex(digests);
}

void Job::take(const Plan::Input& input, const NamedArrays& given) {
  const auto found = given.find(input.name);
  require(found != given.end(), "{} {}, and was not given", describe(input),
          is_public(input) ? "is public, so every role needs it" : "belongs to " + input.owner);
  match_shape(input, found->second.shape(), sizes_);
  if (is_public(input)) {
    public_[input.name] = public_value(input, found->second);
  } else {
    own_[input.name] = found->second;
  }
}

void Job::suit_own_inputs() {
  const std::vector<InputUse> uses = uses_of_inputs(program_);
  for (const auto& [name, values] : own_) roster_ = roster_that_holds(roster_, values);
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const Plan::Input& input = plan_.inputs()[i];
    if (!own_.contains(input.name)) continue;
    const Smallness smallness(own_.at(input.name), roster_.widest());
    smallness.require_kept(uses[i], describe(input));
    roster_ = smallness.roster_for(roster_, uses[i]);
  }
}

void Job::encode_own_inputs() {
  const Encoder encoder(roster_, is_modular_);
  for (const Plan::Input& input : plan_.inputs()) {
    if (own_.contains(input.name))
      encoded_[input.name] = encoder.encode(input, own_.at(input.name));
  }
  if (!roster_.wider()) own_.clear();
}

bool Job::agree_on_level(net::Mesh& mesh, int level, int wanted) {
  if (!roster_.widens() || tensors_ == Tensors::blank) return false;
  const auto own = static_cast<std::byte>(wanted);
  for (RoleId role; role.index < mesh.size(); ++role.index) {
    if (role != self_) mesh.send_aside(role, Buffer::copy_of({&own, 1}));
  }
  for (RoleId role; role.index < mesh.size(); ++role.index) {
    if (role != self_) wanted = std::max(wanted, static_cast<int>(mesh.receive(role, 1).span()[0]));
  }
  if (roster_.at_level(wanted).level() > roster_.level()) {
    roster_ = roster_.at_level(wanted);
    encode_own_inputs();
  }
  return roster_.level() != level;
}

/// At the sizes that the public inputs show, and otherwise at 1.
void Job::check() const {
  std::vector<RoleTensor> inputs;
  for (const Plan::Input& input : plan_.inputs()) {
    const plan::Type type{input.dtype, with_sizes(input.dims, sizes_)};
    inputs.push_back(is_public(input) ? RoleTensor{type, plan::on_shares, public_.at(input.name)}
                                      : Runner::blank(roster_, type));
  }
  Runner::check(roster_, program_at(sizes_), inputs,
                {.evaluation = {.batch = batch_in(sizes_)},
                 .recipients = recipients_,
                 .is_modular = is_modular_});
}

/// Refuses one that cannot fit the memory.
plan::Program Job::program_at(const Sizes& sizes) const {
  plan::Program program = plan::fix_all_but_batch(program_, sizes);
  if (!sizes.empty()) require_memory(roster_, program, batch_in(sizes), tensors_);
  return program;
}

std::vector<RoleTensor> Job::share_inputs(Runner& runner, const Sizes& sizes) {
  std::vector<protocols::Input> owned;
  std::vector<DType> dtypes;
  for (const Plan::Input& input : plan_.inputs()) {
    if (input.owner.empty()) continue;
    const RoleId owner = roster_.holder(input.owner, "an owner");
    const Shape shape = at_sizes(input.dims, sizes);
    const bool has_values = owner == self_ && tensors_ == Tensors::real;
    ensure(
        !has_values || (encoded_.contains(input.name) && encoded_.at(input.name).shape() == shape),
        "a job runs once, at the sizes of its inputs");
    owned.push_back({owner, has_values ? std::move(encoded_.extract(input.name).mapped())
                                       : ring::RingTensor::blank(roster_.ring(), shape)});
    dtypes.push_back(input.dtype);
  }
  std::vector<RoleTensor> shared = runner.input(owned, dtypes), all;
  const std::vector<bool> is_read = find_read_shares(program_);
  for (auto next = shared.begin(); const Plan::Input& input : plan_.inputs()) {
    const Shape shape = at_sizes(input.dims, sizes);
    if (is_public(input)) {
      all.push_back({{input.dtype, to_dims(shape)}, plan::on_shares, public_.at(input.name)});
    } else {
      all.push_back(input.owner.empty() ? runner.as_input(runner.zeros(shape), input.dtype)
                                        : std::move(*next++));
      if (is_read[all.size() - 1]) runner.share_of(all.back()).materialize();
    }
  }
  return all;
}

std::optional<std::vector<ring::RingTensor>> Job::attempt(protocols::Protocol& protocol,
                                                          net::Mesh& mesh, const Sizes& sizes,
                                                          const plan::Evaluation& evaluation,
                                                          RunRecord& record) {
  const plan::Program program = program_at(sizes);
  Runner runner(roster_, protocol, mesh);
  Run run{.evaluation = evaluation, .recipients = recipients_, .is_modular = is_modular_};
  std::vector<RoleTensor> tensors;
  std::optional<std::vector<ring::RingTensor>> opened;
  record = run_phases(
      mesh, [&] { tensors = share_inputs(runner, sizes); },
      [&] {
        add_tracer(run.evaluation, program, mesh, trace_);
        tensors = runner.evaluate(program, std::move(tensors), run);
      },
      [&] {
        std::vector<protocols::Output> outputs;
        outputs.reserve(tensors.size());
        for (const RoleTensor& tensor : tensors)
          outputs.push_back({runner.share_of(tensor), recipients_[outputs.size()]});
        opened = runner.open(outputs, tensors[0].verdict);
        tensors.clear();
      });
  return opened;
}

JobResult Job::run(protocols::Protocol& protocol, net::Mesh& mesh, const Sizes& sizes,
                   const std::function<void(double)>& on_progress,
                   const std::function<void(int)>& on_step) {
  const plan::Evaluation evaluation{.batch = batch_in(sizes),
                                    .on_progress = on_progress,
                                    .on_step = on_step,
                                    .inputs_last = false};
  JobResult result;
  std::optional<std::vector<ring::RingTensor>> opened;
  agree_on_level(mesh, roster_.level(), roster_.level());
  for (;; ++result.reruns) {
    result.level = roster_.level();
    opened = attempt(protocol, mesh, sizes, evaluation, result.record);
    if (!agree_on_level(mesh, result.level, result.level + (opened ? 0 : 1))) break;
  }
  mesh.end_run();
  has_ended_ = true;

  // After the last barrier, so that no other role learns the guard's bit, or whether a value fitted
  // its type.
  if (!opened) fail_by_guard(roster_, &program_);
  const Encoder encoder(roster_);
  for (std::size_t i = 0; i < opened->size(); ++i) {
    const Plan::Output& output = plan_.outputs()[i];
    if ((*opened)[i].is_blank()) continue;
    result.outputs[output.name] =
        encoder.decode((*opened)[i], output.dtype, fmt::format("output \"{}\"", output.name));
  }
  return result;
}

}  // namespace tercet::runtime
