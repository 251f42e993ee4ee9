#include "fuzz/programs.h"

#include <array>
#include <random>
#include <stdexcept>

#include "base/shapes.h"
#include "plan/contents.h"
#include "plan/graph.h"
#include "protocols/clear/single_holder.h"
#include "runtime/job.h"
#include "worker/limits.h"

namespace tercet::fuzz {
namespace {

constexpr int most_instructions = 6;

/// Past the end it gives zeros.
class Chooser {
 public:
  explicit Chooser(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }
  std::size_t below(std::size_t bound) {
    if (is_done()) return 0;
    const auto byte = static_cast<unsigned char>(rest_[0]);
    rest_.remove_prefix(1);
    return byte % bound;
  }
  template <class List>
  const auto& among(const List& list) {
    return list[below(list.size())];
  }

  std::int64_t number() {
    static constexpr std::array<std::int64_t, 20> numbers{
        1,         1,        1, 1, 0, 0, 0, 0, 2, 2, 2, 3, 4, 5, 33, -1, 1 << 20, most_elements,
        INT64_MAX, INT64_MIN};
    return among(numbers);
  }
  Shape list() {
    static constexpr std::array sizes{1, 1, 1, 1, 0, 2, 3, 4};
    Shape numbers(among(sizes));
    for (std::int64_t& each : numbers) each = number();
    return numbers;
  }
  plan::Type type() {
    static constexpr std::array dtypes{DType::float32, DType::float32, DType::int64, DType::uint8,
                                       DType::boolean};
    plan::Type chosen{among(dtypes), Dims(below(5), 1)};
    for (Dim& dim : chosen.dims) dim = below(8) == 7 ? Dim::batch(number()) : Dim(number());
    return chosen;
  }

 private:
  std::string_view rest_;
};

Array filled(DType dtype, const Shape& shape, double value) {
  return Array(shape, std::vector(element_count(shape), value)).astype(dtype);
}

Tensor record_any(Chooser& choose, const std::vector<Tensor>& values) {
  const plan::Operator& op = choose.among(plan::operators());
  if (op.name == "input") return values.back();
  std::vector<Tensor> operands;
  const bool is_open = op.operands.operand_count == plan::Operator::Signature::any_number;
  for (auto left = is_open ? 1 + choose.below(3) : op.operands.operand_count; left > 0; --left)
    operands.push_back(choose.among(values));
  plan::Attributes attributes;
  for (const std::string_view name : op.operands.attribute_names)
    attributes.lists.emplace(name, choose.list());
  const plan::Type wanted = choose.type();
  if (op.name == "constant") {
    const Shape shape(choose.below(3), static_cast<std::int64_t>(choose.below(3)));
    attributes.values = filled(wanted.dtype, shape, static_cast<double>(choose.number()));
  }
  return plan::record(op.name, operands, attributes, wanted);
}

Plan any_plan(Chooser& choose) {
  PlanBuilder builder;
  std::vector<Tensor> values;
  values.reserve(2 + most_instructions);
  for (const char* name : {"x", "y"}) {
    const plan::Type type = choose.type();
    values.push_back(builder.input(name, type.dtype, type.dims, "alice"));
  }
  while (!choose.is_done() && values.size() < 2 + most_instructions) {
    try {
      values.push_back(record_any(choose, values));
    } catch (const Error& error) {
      if (error.failure() != Failure::refused) throw;
    }
  }
  builder.output("z", values.back(), {"alice"});
  return builder.build();
}

}  // namespace

void run_program(std::string_view choices) try {
  Chooser choose(choices);
  const auto roster = runtime::Roster::with_default_names({.guard = choose.below(2) == 1});
  const auto batch = static_cast<std::int64_t>(choose.below(3));
  const Plan plan = any_plan(choose);
  worker::Limits{.memory_mib = 32, .operations = 1e8}.require_room(
      roster, PlanAccess::program(plan), std::max<std::int64_t>(batch, 1), 0);

  NamedArrays inputs;
  for (const Plan::Input& input : plan.inputs())
    inputs[input.name] = filled(input.dtype, at_batch(input.dims, batch), 1);
  runtime::Job job(roster, RoleId{0}, plan, inputs);
  std::vector<net::Mesh> alone = net::connect_in_memory({"alice"});
  job.run(*protocols::start_single_holder(roster.ring()), alone[0], job.sizes());
} catch (const Error& error) {
  if (error.failure() == Failure::other) throw std::logic_error(error.what());
  throw;
}

std::vector<std::string> program_seeds() {
  std::mt19937 random(1);
  std::vector<std::string> seeds;
  while (seeds.size() < 50) {
    std::string seed(100, '\0');
    for (char& byte : seed) byte = static_cast<char>(random());
    try {
      run_program(seed);
      seeds.push_back(seed);
    } catch (const Error&) {
      continue;  // a seed must run
    }
  }
  return seeds;
}

}  // namespace tercet::fuzz
