#include "binding.h"

namespace tercet::python {
namespace {

using X = const Tensor&;
using Axis = std::int64_t;

KeepDims keep_if(bool keeps) { return keeps ? KeepDims::yes : KeepDims::no; }

/// So that one binding serves each family of functions, which `Table` lists by name.
template <class Function>
using Table = std::initializer_list<std::pair<const char*, Function*>>;

void bind_elementwise(nb::module_& module) {
  const Table<Tensor(X)> unary{{"negative", negative},
                               {"relu", relu},
                               {"abs", abs},
                               {"sign", sign},
                               {"floor", floor},
                               {"ceil", ceil},
                               {"logical_not", logical_not},
                               {"reciprocal", reciprocal},
                               {"sqrt", sqrt},
                               {"exp", exp},
                               {"log", log},
                               {"sin", sin},
                               {"cos", cos},
                               {"sigmoid", sigmoid},
                               {"tanh", tanh},
                               {"erf", erf},
                               {"softplus", softplus},
                               {"silu", silu}};
  for (const auto& [name, function] : unary) module.def(name, function, released);

  const Table<Tensor(X, X)> binary{{"add", add},
                                   {"subtract", subtract},
                                   {"multiply", multiply},
                                   {"divide", divide},
                                   {"trunc_divide", trunc_divide},
                                   {"pow", pow},
                                   {"matmul", matmul},
                                   {"maximum", maximum},
                                   {"minimum", minimum},
                                   {"less", less},
                                   {"less_equal", less_equal},
                                   {"greater", greater},
                                   {"greater_equal", greater_equal},
                                   {"equal", equal},
                                   {"not_equal", not_equal},
                                   {"logical_and", logical_and},
                                   {"logical_or", logical_or},
                                   {"logical_xor", logical_xor}};
  for (const auto& [name, function] : binary) module.def(name, function, released);

  module.def("constant", constant, released);
  module.def("cast", tercet::cast, released);
  module.def("where", where, released);
  module.def("factor_digits", factor_digits, released);
  module.def("scale", scale, released);
  module.def("pow_number", nb::overload_cast<X, double>(pow), released);
  module.def(
      "gelu", [](X x) { return gelu(x); }, released);
}

void bind_axes(nb::module_& module) {
  const Table<Tensor(X, const Axes&, KeepDims)> reductions{
      {"sum", sum}, {"mean", mean}, {"max", max}, {"min", min}};
  for (const auto& [name, function] : reductions) {
    module.def(
        name,
        [reduce = function](X x, const Axes& axes, bool keeps) {
          return reduce(x, axes, keep_if(keeps));
        },
        released);
  }
  const Table<Tensor(X, Axis)> along{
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
  bind_axes(module);
  bind_moves(module);
}

}  // namespace tercet::python
