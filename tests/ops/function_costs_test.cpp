#include <gtest/gtest.h>

#include <fstream>
#include <functional>
#include <map>
#include <regex>

#include "runtime/dry_run.h"
#include "tercet/functions.h"

// The costs in docs/numerics.md are those that the links count.

namespace tercet::testing {
namespace {

constexpr std::int64_t rows = 128, row_length = 128;

using Function = std::function<Tensor(const Tensor& x, const Tensor& y, const Tensor& n)>;

template <Tensor (*F)(const Tensor&)>
Tensor of_one(const Tensor& x, const Tensor&, const Tensor&) {
  return F(x);
}

template <Tensor (*F)(const Tensor&, const Tensor&)>
Tensor of_two(const Tensor& x, const Tensor& y, const Tensor&) {
  return F(x, y);
}

std::map<std::string, Function> functions() {
  return {{"sigmoid", of_one<sigmoid>},
          {"tanh", of_one<tanh>},
          {"erf", of_one<erf>},
          {"gelu", [](auto& x, auto&, auto&) { return gelu(x); }},
          {"silu", of_one<silu>},
          {"softplus", of_one<softplus>},
          {"sin", of_one<sin>},
          {"exp", of_one<exp>},
          {"log", of_one<log>},
          {"sqrt", of_one<sqrt>},
          {"rsqrt", of_one<rsqrt>},
          {"reciprocal", of_one<reciprocal>},
          {"divide", of_two<divide>},
          {"pow", of_two<pow>},
          {"trunc_divide", [](auto&, auto&, auto& n) { return trunc_divide(n, n); }},
          {"softmax", [](auto& x, auto&, auto&) { return softmax(x); }},
          {"log_softmax", [](auto& x, auto&, auto&) { return log_softmax(x); }},
          {"layer_norm", [](auto& x, auto&, auto&) { return layer_norm(x); }},
          {"variance", [](auto& x, auto&, auto&) { return variance(x, {1}); }},
          {"less", of_two<less>},
          {"equal", of_two<equal>},
          {"where", [](auto& x, auto& y, auto& n) { return where(cast(n, DType::boolean), x, y); }},
          {"maximum", of_two<maximum>},
          {"clamp", [](auto& x, auto& y, auto&) { return clamp(x, y, y); }},
          {"sign", of_one<sign>},
          {"floor", of_one<floor>},
          {"cast", [](auto& x, auto&, auto&) { return cast(x, DType::int64); }},
          {"max", [](auto& x, auto&, auto&) { return max(x, {1}); }},
          {"argmax", [](auto& x, auto&, auto&) { return argmax(x, 1); }},
          {"sort", [](auto& x, auto&, auto&) { return sort(x); }},
          {"argsort", [](auto& x, auto&, auto&) { return argsort(x); }},
          {"top_k", [](auto& x, auto&, auto&) { return top_k(x, 5).indices; }},
          {"one_hot", [](auto&, auto&, auto& n) { return one_hot(n, 10); }},
          {"take", [](auto& x, auto&, auto& n) { return take(slice(x, 1, 0, 1), n); }}};
}

/// Rounds, and bytes for each element.
std::string cost_of(const std::string& name, const Function& function) {
  PlanBuilder builder;
  const auto computed = [&](const char* input, DType dtype) {
    const Tensor x = builder.input(input, dtype, {rows, row_length}, "bob");
    return dtype == DType::boolean ? logical_not(x) : maximum(x, x);
  };
  const Tensor x = computed("x", DType::float32), y = computed("y", DType::float32);
  const Tensor n = computed("n", name == "where" ? DType::boolean : DType::int64);
  for (const auto& [output, value] : {std::pair{"a", x}, {"b", y}, {"c", n}})
    builder.output(output, value, {"bob"});
  const auto roster = runtime::Roster::with_default_names({});
  const PhaseCost before = runtime::dry_run(roster, builder.build(), 1).statistics.compute;
  builder.output("result", function(x, y, n), {"bob"});
  const PhaseCost after = runtime::dry_run(roster, builder.build(), 1).statistics.compute;

  std::int64_t bytes = 0;
  for (const auto& [role, sent] : after.bytes_sent) bytes += sent - before.bytes_sent.at(role);
  return std::to_string(after.rounds - before.rounds) + " | " +
         std::to_string((bytes + rows * row_length / 2) / (rows * row_length));
}

TEST(FunctionCosts, AreAsDocumented) {
  std::map<std::string, std::string> documented;
  std::ifstream page(TERCET_TEST_DATA "/../../docs/numerics.md");
  const std::regex row(R"(\| `(\w+)`.* \| (\d+ \| \d+) \|)");
  for (std::string line; std::getline(page, line);) {
    if (std::smatch match; std::regex_match(line, match, row)) documented[match[1]] = match[2];
  }
  EXPECT_EQ(documented.size(), functions().size());
  for (const auto& [name, function] : functions())
    EXPECT_EQ(documented[name], cost_of(name, function)) << name;
}

}  // namespace
}  // namespace tercet::testing
