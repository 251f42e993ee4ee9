#include "binding.h"

namespace tercet::python {
namespace {

using X = const Tensor&;
using Axis = std::int64_t;

KeepDims keep_if(bool keeps) { return keeps ? KeepDims::yes : KeepDims::no; }

/// So that one binding serves each family of functions, which `Family` lists by name.
template <class Function>
using Family = std::initializer_list<std::pair<const char*, Function*>>;

/// A line here is all that a function needs. The package offers it as NumPy's ufunc of that name,
/// or in tercet.nn if NumPy has none.
void bind_elementwise(nb::module_& module) {
  std::vector<std::string> names;
  const auto unary = [&](const char* name, Tensor (*function)(X)) {
    module.def(name, function, released);
    names.emplace_back(name);
  };
  const auto binary = [&](const char* name, Tensor (*function)(X, X)) {
    module.def(name, function, released);
    names.emplace_back(name);
  };

  unary("negative", negative);
  unary("relu", relu);
  unary("abs", abs);
  unary("sign", sign);
  unary("floor", floor);
  unary("ceil", ceil);
  unary("logical_not", logical_not);
  unary("reciprocal", reciprocal);
  unary("sqrt", sqrt);
  unary("exp", exp);
  unary("log", log);
  unary("sin", sin);
  unary("cos", cos);
  unary("sigmoid", sigmoid);
  unary("tanh", tanh);
  unary("erf", erf);
  unary("erfc", erfc);
  unary("softplus", softplus);
  unary("silu", silu);
  unary("gelu", [](X x) { return gelu(x); });

  binary("add", add);
  binary("subtract", subtract);
  binary("multiply", multiply);
  binary("divide", divide);
  binary("pow", pow);
  binary("maximum", maximum);
  binary("minimum", minimum);
  binary("less", less);
  binary("less_equal", less_equal);
  binary("greater", greater);
  binary("greater_equal", greater_equal);
  binary("equal", equal);
  binary("not_equal", not_equal);
  binary("logical_and", logical_and);
  binary("logical_or", logical_or);
  binary("logical_xor", logical_xor);

  module.def("elementwise_names", [names] { return names; });
}

void bind_arithmetic(nb::module_& module) {
  module.def("matmul", nb::overload_cast<X, X>(matmul), released);
  module.def("trunc_divide", trunc_divide, released);
  module.def("constant", constant, released);
  module.def("cast", tercet::cast, released);
  module.def("where", where, released);
  module.def("factor_digits", factor_digits, released);
  module.def("scale", scale, released);
  module.def("pow_number", nb::overload_cast<X, double>(pow), released);
}

void bind_axes(nb::module_& module) {
  const Family<Tensor(X, const Axes&, KeepDims)> reductions{
      {"sum", sum}, {"mean", mean}, {"max", max}, {"min", min}};
  for (const auto& [name, function] : reductions) {
    module.def(
        name,
        [reduce = function](X x, const Axes& axes, bool keeps) {
          return reduce(x, axes, keep_if(keeps));
        },
        released);
  }
  const Family<Tensor(X, Axis)> along{
      {"cumsum", cumsum}, {"softmax", softmax}, {"log_softmax", log_softmax}, {"one_hot", one_hot}};
  for (const auto& [name, function] : along) module.def(name, function, released);

  module.def(
      "variance",
      [](X x, const Axes& axes, bool keeps, std::int64_t correction) {
        return variance(x, axes, keep_if(keeps), correction);
      },
      released);
  module.def(
      "argmax", [](X x, Axis axis, bool keeps) { return argmax(x, axis, keep_if(keeps)); },
      released);
  module.def(
      "argmin", [](X x, Axis axis, bool keeps) { return argmin(x, axis, keep_if(keeps)); },
      released);
  module.def(
      "sort", [](X x, Axis axis) { return sort(x, axis); }, released);
  module.def(
      "argsort", [](X x, Axis axis) { return argsort(x, axis); }, released);
  module.def("look_up", nb::overload_cast<X, X, Axis>(take), released);
  module.def("take_along_axis", take_along_axis, released);
}

void bind_rows_and_checks(nb::module_& module) {
  module.def(
      "rank_rows",
      [](X key, int bits) {
        return rank_rows({{key, bits}});
      },
      released);
  module.def("reorder", reorder, released);
  module.def("restore_order", restore_order, released);
  module.def("latest_before", latest_before, released);
  nb::enum_<Requirement>(module, "Requirement")
      .value("known", Requirement::known)
      .value("converged", Requirement::converged)
      .value("ordered", Requirement::ordered);
  module.def("requiring", requiring, released);
  module.def("requiring_regular", requiring_regular, released);
  module.def("rsqrt", rsqrt, released);
}

void bind_moves(nb::module_& module) {
  module.def("reshape", reshape, released);
  module.def("transpose", transpose, released);
  module.def("broadcast_to", broadcast_to, released);
  module.def("concatenate", concatenate, released);
  module.def("slice", tercet::slice, released);
  module.def("take", nb::overload_cast<X, const Array&, Axis>(take), released);
  module.def("pad", pad, released);
}

}  // namespace

void bind_operations(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("dims", &Tensor::dims)
      .def_prop_ro("address", [](X x) { return reinterpret_cast<std::intptr_t>(&x); });
  bind_elementwise(module);
  bind_arithmetic(module);
  bind_axes(module);
  bind_rows_and_checks(module);
  bind_moves(module);
}

}  // namespace tercet::python
