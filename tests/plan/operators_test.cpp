// What every operator's entry says of it is true: of its accuracy, its range and its cost.

#include <fmt/format.h>

#include <cstdlib>

#include "base/dtype.h"
#include "base/files.h"
#include "base/magnitudes.h"
#include "base/shapes.h"
#include "plan/graph.h"
#include "plan/reference.h"
#include "runtime/dry_run.h"
#include "support/on_shares.h"

namespace tercet::testing {
namespace {

using plan::Example;
using plan::Operator;

/// An example as a plan. Its secret inputs are "0", "1" and so on, and so are its outputs.
Plan plan_of(const Operator& op, const Example& example) {
  PlanBuilder builder;
  std::vector<Tensor> operands;
  for (const Example::Operand& operand : example.operands) {
    if (operand.is_public) {
      operands.push_back(constant(Array::scalar(operand.low).astype(operand.dtype)));
      continue;
    }
    // Joined from two parts, an input is a value like any other, which no owner knows.
    const Tensor flat = reshape(builder.input(std::to_string(operands.size()), operand.dtype,
                                              to_dims(operand.shape), "bob"),
                                {-1});
    operands.push_back(reshape(concatenate({slice(flat, 0, 0, 1), slice(flat, 0, 1, INT64_MAX)}, 0),
                               to_dims(operand.shape)));
  }
  const plan::Results<Tensor> results =
      plan::record_all(op.name, operands, example.attributes, example.wanted);
  builder.output("0", results.first, {"bob"});
  for (std::size_t i = 0; i < results.further.size(); ++i)
    builder.output(std::to_string(i + 1), results.further[i], {"bob"});
  return builder.build();
}

class Entries : public OnShares {
 protected:
  /// Those of the operand `scaled` are multiplied by `factor`.
  NamedArrays inputs_of(const Example& example, std::size_t scaled = 0, double factor = 1) {
    NamedArrays inputs;
    for (std::size_t i = 0; i < example.operands.size(); ++i) {
      const auto& [dtype, shape, low, high, is_public] = example.operands[i];
      Numbers numbers(element_count(shape));
      for (double& x : numbers) {
        x = is_floating(dtype) ? uniform(low, high) : std::floor(uniform(low, high + 1));
        if (i == scaled && dtype != DType::boolean) x *= factor;
      }
      if (!is_public) inputs[std::to_string(i)] = Array(shape, numbers).astype(dtype);
    }
    return inputs;
  }

  void expect_within_error(const Operator& op, const NamedArrays& inputs, const NamedArrays& got,
                           const NamedArrays& exact) const {
    using Result = plan::Range::Result;
    const std::optional<std::size_t> grown = op.range.error.grows_with;
    const double growth =
        grown ? std::max(largest_sizes(inputs.at(std::to_string(*grown)))[0], 1.0) : 1;
    for (const auto& [name, values] : exact) {
      if (op.name == "random_ranks") return;  // tests/protocols/ranking_test.cpp has it
      const Numbers wanted = values.to_vector<double>();
      const Numbers found = got.at(name).astype(DType::float64).to_vector<double>();
      ASSERT_EQ(got.at(name).shape(), values.shape());
      double most = 0;  // the reference has errors of its own
      for (const double x : wanted) most = std::max(most, std::fabs(x));
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        const double allowed = op.range.error.units * growth * unit +
                               op.range.error.relative * std::fabs(wanted[i]) + 0x1p-48 * most;
        ASSERT_LE(std::fabs(found[i] - wanted[i]), allowed) << found[i] << " for " << wanted[i];
        ASSERT_TRUE(op.range.result != Result::whole || found[i] == std::trunc(found[i]));
        ASSERT_TRUE(op.range.result != Result::probability ||
                    std::fabs(found[i] - 0.5) <= 0.5 + allowed);
      }
    }
  }
};

TEST_P(Entries, AreAsAccurateAsTheySay) {
  for (const Operator& op : plan::operators()) {
    SCOPED_TRACE(op.name);
    const std::vector<Example> examples = op.examples(7);
    EXPECT_EQ(examples.empty(), op.operands.operand_count == 0 || op.name == "result");
    for (const Example& example : examples) {
      const Plan plan = Plan::from_json(plan_of(op, example).to_json());
      const NamedArrays inputs = inputs_of(example);
      expect_within_error(op, inputs, session.run(plan, inputs),
                          plan::evaluate_in_double(plan, inputs));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Entries, ::testing::ValuesIn(every_protocol()), name_of_settings);

using GuardedEntries = Entries;

TEST_P(GuardedEntries, AreRightOrStopOutsideTheirExamples) {
  int stops = 0;
  for (const Operator& op : plan::operators()) {
    for (const Example& example : op.examples(6)) {
      const Plan plan = plan_of(op, example);
      for (std::size_t scaled = 0; scaled < example.operands.size(); ++scaled) {
        for (const double factor : {1.0, 0.0, -1.0, 0x1p12, 0x1p24, 0x1p38}) {
          SCOPED_TRACE(fmt::format("{}, with operand {} times {}", op.name, scaled, factor));
          if (op.name == "scale" && scaled == 1 && factor != 1) continue;  // digits are no numbers
          if (example.operands[scaled].high * factor > 0x1p62) continue;   // no input is so large
          const NamedArrays inputs = inputs_of(example, scaled, factor);
          try {
            expect_within_error(op, inputs, session.run(plan, inputs),
                                plan::evaluate_in_double(plan, inputs));
          } catch (const Error& error) {
            EXPECT_TRUE(error.failure() == Failure::range && factor != 1) << error.what();
            ++stops;
          }
        }
      }
    }
  }
  EXPECT_GT(stops, 20);
}

INSTANTIATE_TEST_SUITE_P(, GuardedEntries,
                         ::testing::Values(Settings{.range = ValueRange::network},
                                           Settings{.range = ValueRange::wide}),
                         name_of_settings);

std::string error_in_words(const plan::Range::Error& error) {
  if (!error.words.empty()) return std::string(error.words);
  if (error.units == 0) return "Exact";
  std::string text = fmt::format("{} unit{}", error.units, error.units == 1 ? "" : "s");
  if (error.relative == 0) return text;
  const int exponent = static_cast<int>(std::floor(std::log10(error.relative)));
  return fmt::format("{} + {:.2g}e{} of the result", text, error.relative / std::pow(10, exponent),
                     exponent);
}

std::string cell(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped += letter == '|' ? "\\|" : std::string(1, letter);
  return escaped;
}

// TERCET_WRITE_DOCS=1 renews the table.
TEST(OperatorTable, IsThatOfTheManual) {
  constexpr std::int64_t size = 128;
  const std::string header =
      "| Operator | Domain | Error is below | Rounds | Bytes |\n|---|---|---|---|---|\n";
  std::string table = header;
  for (const Operator& op : plan::operators()) {
    if (op.range.result == plan::Range::Result::moved) continue;
    const PhaseCost cost =
        runtime::dry_run(runtime::Roster::with_default_names({.range = ValueRange::network}),
                         plan_of(op, op.examples(size).at(0)), 1)
            .statistics.compute;
    std::int64_t bytes = size * size / 2;
    for (const auto& [role, sent] : cost.bytes_sent) bytes += sent;
    table += fmt::format("| `{}` | {} | {} | {} | {} |\n", op.name, cell(op.range.domain),
                         cell(error_in_words(op.range.error)), cost.rounds, bytes / (size * size));
  }

  const std::filesystem::path path = TERCET_TEST_DATA "/../../docs/reference/operators.md";
  const std::string page = read_file(path, "page", 1 << 20);
  const std::size_t start = page.find(header);
  ASSERT_NE(start, std::string::npos);
  if (std::getenv("TERCET_WRITE_DOCS") != nullptr)
    return write_file(path, page.substr(0, start) + table);
  EXPECT_EQ(page.substr(start), table);
}

}  // namespace
}  // namespace tercet::testing
