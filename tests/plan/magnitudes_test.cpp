// At the default settings, every operator is right at every magnitude, or says that it cannot be.

#include <fmt/format.h>

#include <optional>

#include "base/dtype.h"
#include "base/magnitudes.h"
#include "base/shapes.h"
#include "plan/graph.h"
#include "plan/reference.h"
#include "support/on_shares.h"

namespace tercet::testing {
namespace {

using plan::Example;
using plan::Operator;

Numbers numbers_of(const Array& x) { return x.astype(DType::float64).to_vector<double>(); }

/// Each floating operand has the signs of its example, and a magnitude of its own.
std::vector<Array> draw_operands(const Example& example, DType floating, int exponent,
                                 std::mt19937_64& random) {
  std::vector<Array> operands;
  for (const auto& [dtype, shape, low, high, is_public] : example.operands) {
    if (!operands.empty() && random() % 2 == 0) exponent = static_cast<int>(random() % 24) - 9;
    Numbers numbers(element_count(shape));
    for (double& x : numbers) {
      x = std::uniform_real_distribution(low, is_floating(dtype) ? high : high + 1)(random);
      const double size = std::pow(10, exponent + std::uniform_real_distribution()(random));
      x = is_floating(dtype) ? std::copysign(size, x) : std::floor(x);
    }
    const DType type = is_floating(dtype) ? floating : dtype;
    operands.push_back((is_public ? Array::scalar(low) : Array(shape, numbers)).astype(type));
  }
  return operands;
}

/// True if all are zero or from `low` to 1e12 in size.
bool are_everyday(const Array& values, double low) {
  return std::ranges::all_of(numbers_of(values), [&](double x) {
    return x == 0 || (std::fabs(x) >= low && std::fabs(x) <= 1e12);
  });
}

/// What is wrong with one operator on these operands, if anything is.
std::optional<std::string> fault_of(const Settings& settings, const Operator& op,
                                    const Example& example, std::vector<Array> operands) {
  bool must_answer = true;
  for (const Array& operand : operands)
    must_answer = must_answer && operand.dtype() != DType::float32 && are_everyday(operand, 1e-6);
  const auto exact_of = [&](const Shape& shape, DType dtype) {
    plan::Step step{{}, example.attributes, dtype, shape, 0};
    for (const Array& operand : operands) step.operands.push_back(operand.astype(DType::float64));
    return op.reference.compute(step).first;
  };

  Session session = Session::local(settings);
  std::optional<Tensor> result;
  try {
    std::vector<Tensor> tensors;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const bool is_public = example.operands[i].is_public;
      tensors.push_back(is_public ? constant(operands[i]) : session.share(operands[i]));
    }
    result = plan::record_all(op.name, tensors, example.attributes, example.wanted).first;
    const Numbers found = numbers_of(session.reveal(*result));
    const double unit = std::ldexp(1, -session.settings().frac_bits);
    for (std::size_t i = 0; i < operands.size(); ++i) {  // errors count from the encoded operands
      if (example.operands[i].is_public || !is_floating(operands[i].dtype())) continue;
      Numbers encoded = numbers_of(operands[i]);
      for (double& x : encoded) x = std::rint(x / unit) * unit;
      operands[i] = Array(operands[i].shape(), encoded);
    }
    const Numbers wanted = numbers_of(exact_of(result->shape(), result->dtype()));
    double most = 0;  // the reference has errors of its own
    for (const double x : wanted) most = std::max(most, std::fabs(x));
    const std::optional<std::size_t> grown = op.range.error.grows_with;
    const double growth = grown ? std::max(largest_sizes(operands[*grown])[0], 1.0) : 1;
    const double relative =
        op.range.error.relative + (result->dtype() == DType::float32 ? 0x1p-24 : 0);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const double allowed =
          op.range.error.units * growth * unit + relative * std::fabs(wanted[i]) + 0x1p-48 * most;
      if (!(std::fabs(found[i] - wanted[i]) <= allowed) || !std::isfinite(wanted[i]))
        return fmt::format("{} for {}, with a unit of {}", found[i], wanted[i], unit);
    }
  } catch (const Error& error) {
    const bool is_about_range = std::string_view(error.what()).find("range") != std::string::npos;
    if (must_answer && result)
      must_answer = are_everyday(exact_of(result->shape(), result->dtype()), 0);
    if (must_answer || !is_about_range) return error.what();
  }
  return std::nullopt;
}

std::vector<std::string> faults_under(const Settings& settings, int stride) {
  std::mt19937_64 random(1);
  std::vector<std::string> faults;
  for (const Operator& op : plan::operators()) {
    if (op.name == "random_ranks") continue;  // which has no one right answer
    for (const Example& example : op.examples(5)) {
      for (int exponent = static_cast<int>(random() % stride) - 9; exponent < 15;
           exponent += stride) {
        const DType floating =
            random() % 3 == 0 && op.name != "astype" ? DType::float32 : DType::float64;
        const auto fault =
            fault_of(settings, op, example, draw_operands(example, floating, exponent, random));
        if (fault)
          faults.push_back(
              fmt::format("{} of {} near 1e{}: {}", op.name, name_of(floating), exponent, *fault));
      }
    }
  }
  return faults;
}

class Magnitudes : public ::testing::TestWithParam<Settings> {};

TEST_P(Magnitudes, GiveTheDocumentedErrorOrARangeError) {
  EXPECT_EQ(faults_under(GetParam(), GetParam().protocol == "beaver" ? 1 : 6),
            std::vector<std::string>());
}

INSTANTIATE_TEST_SUITE_P(, Magnitudes, ::testing::ValuesIn(every_protocol({})), name_of_settings);

TEST(UnguardedMagnitudes, GiveWrongResults) {
  const std::vector<std::string> faults = faults_under({.guard = false}, 3);
  EXPECT_THAT(faults, ::testing::Contains(::testing::ContainsRegex("^multiply .* with a unit")));
}

}  // namespace
}  // namespace tercet::testing
