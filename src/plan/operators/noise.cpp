#include "crypto/noise.h"

#include "base/require.h"
#include "ops/arithmetic.h"
#include "ops/noise.h"
#include "plan/operators/families.h"
#include "tercet/noise.h"

namespace tercet {
namespace plan {
namespace {

/// The attribute holds the scale in these parts of 1.
constexpr double parts_of_a_scale = 1024;

Type infer_add_noise(const Request& request) {
  require_integer(request, request.operands[0]);
  const auto parts = static_cast<double>(request.attributes.number("scale_in_1024ths"));
  require(parts > 0 && parts <= crypto::largest_noise_scale * parts_of_a_scale,
          "add_noise: the scale must be above 0, and at most 2^50");
  return {DType::int64, request.operands[0].dims};
}

ops::Value run_add_noise(const Call& call) {
  const double scale =
      static_cast<double>(call.attributes.number("scale_in_1024ths")) / parts_of_a_scale;
  return ops::add(call.context, call.operands[0],
                  ops::noise(call.context, call.shape, ops::Noise::laplace, scale));
}

}  // namespace

std::vector<Operator> noise_operators() {
  return {{.name = "add_noise",
           .operands = {1, {"scale_in_1024ths"}},
           .infer = infer_add_noise,
           .run = run_add_noise,
           .reference = {[](const Step& step) { return step.x(); },
                         [](const Step& /*step*/) { return false; }},
           .range = {"A result that fits", {.words = "The noise"}, Result::whole},
           .cost = per_element({.comparisons = 1}),
           .examples = [](std::int64_t n) {
             return Examples{{{wholes({n, n})}, {{{"scale_in_1024ths", {1}}}}}};
           }}};
}

}  // namespace plan

Tensor add_noise(const Tensor& x, double scale) {
  require(scale > 0 && scale <= crypto::largest_noise_scale,
          "add_noise: the scale must be above 0, and at most 2^50");
  const auto parts = static_cast<std::int64_t>(std::ceil(scale * plan::parts_of_a_scale));
  return plan::record("add_noise", {x}, {{{"scale_in_1024ths", {parts}}}});
}

}  // namespace tercet
