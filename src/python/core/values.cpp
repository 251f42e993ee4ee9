// Types, shapes and arrays, between NumPy and Tercet.

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>

#include "binding.h"

namespace tercet::python {
namespace {

struct Batch {
  Dim dim;
};

struct ElementType {
  const char* name;
  nb::dlpack::dtype layout;
};

/// In the order of `DType`.
constexpr std::array<ElementType, 12> element_types{{
    {"bool", nb::dtype<bool>()},
    {"int8", nb::dtype<std::int8_t>()},
    {"int16", nb::dtype<std::int16_t>()},
    {"int32", nb::dtype<std::int32_t>()},
    {"int64", nb::dtype<std::int64_t>()},
    {"uint8", nb::dtype<std::uint8_t>()},
    {"uint16", nb::dtype<std::uint16_t>()},
    {"uint32", nb::dtype<std::uint32_t>()},
    {"uint64", nb::dtype<std::uint64_t>()},
    {"float16", {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float), 16, 1}},
    {"float32", nb::dtype<float>()},
    {"float64", nb::dtype<double>()},
}};

template <class Test>
bool find_dtype(const Test& is_it, DType& dtype) {
  const auto* found = std::ranges::find_if(element_types, is_it);
  if (found != element_types.end()) dtype = static_cast<DType>(found - element_types.begin());
  return found != element_types.end();
}

const ElementType& type_of(DType dtype) {
  return element_types.at(static_cast<std::size_t>(dtype));
}

}  // namespace

bool read_dtype(nb::handle object, DType& dtype) {
  const auto name = nb::cast<std::string>(object);
  return find_dtype([&](const ElementType& type) { return name == type.name; }, dtype);
}

nb::object write_dtype(DType dtype) { return nb::str(type_of(dtype).name); }

bool read_array(nb::handle object, Array& array) {
  const auto view = nb::cast<nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>(object, false);
  DType dtype{};
  if (!find_dtype([&](const ElementType& type) { return view.dtype() == type.layout; }, dtype))
    return false;
  const auto* first = static_cast<const std::byte*>(view.data());
  array = Array(dtype, Shape(view.shape_ptr(), view.shape_ptr() + view.ndim()),
                std::vector(first, first + view.nbytes()));
  return true;
}

// A copy, since an `Array` never changes and NumPy's may.
nb::object write_array(const Array& array) {
  const nb::object result =
      nb::module_::import_("numpy").attr("empty")(array.shape(), type_of(array.dtype()).name);
  const auto view = nb::cast<nb::ndarray<nb::c_contig>>(result, false);
  std::ranges::copy(array.bytes(), static_cast<std::byte*>(view.data()));
  return result;
}

bool read_dims(nb::handle object, Dims& dims) {
  dims.clear();
  for (const nb::handle size : object) {
    dims.push_back(nb::isinstance<Batch>(size) ? nb::cast<Batch>(size).dim
                                               : Dim(nb::cast<std::int64_t>(size)));
  }
  return true;
}

nb::object write_dims(const Dims& dims) {
  nb::list sizes;
  for (const Dim& dim : dims)
    sizes.append(dim.is_open() ? nb::cast(Batch{dim}) : nb::cast(dim.factor()));
  return nb::tuple(sizes);
}

void bind_values(nb::module_& module) {
  const auto times = [](const Batch& batch, std::int64_t factor) {
    return factor == 0 ? nb::cast(0)
                       : nb::cast(Batch{batch.dim.with_factor(batch.dim.factor() * factor)});
  };
  nb::class_<Batch>(module, "Batch",
                    "A multiple of the batch size, or of another that is open until a plan runs.")
      .def("__init__",
           [](Batch* self, const std::string& text) { new (self) Batch{Dim::parse(text)}; })
      .def_prop_ro("name", [](const Batch& x) { return std::string(x.dim.name()); })
      .def_prop_ro("factor", [](const Batch& x) { return x.dim.factor(); })
      .def("__mul__", times, nb::is_operator())
      .def("__rmul__", times, nb::is_operator())
      .def(
          "__eq__", [](const Batch& x, const Batch& y) { return x.dim == y.dim; },
          nb::is_operator(), equality)
      .def("__hash__", [](const Batch& x) { return x.dim.factor(); })
      .def("__repr__", [](const Batch& x) {
        return (x.dim.factor() == 1 ? "" : std::to_string(x.dim.factor()) + '*') +
               std::string(x.dim.name());
      });
}

}  // namespace tercet::python
