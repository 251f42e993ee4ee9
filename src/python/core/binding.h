#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "tercet/tercet.h"

// tercet._core mirrors the public C++ API, and nothing more. The package's Python adapts it to
// each framework. The build generates its stub, _core.pyi, from the signatures here.

namespace tercet::python {

namespace nb = nanobind;

/// Lets other threads run during a call, and signal handlers stop it.
class Released {
 public:
  Released();

 private:
  nb::gil_scoped_release release_;
};
constexpr nb::call_guard<Released> released;

/// For the stub, since `==` takes any object.
inline const nb::sig equality("def __eq__(self, other: object, /) -> bool");

void bind_values(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_sessions(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_generation(nb::module_& module);
void bind_federated(nb::module_& module);

// These need the GIL. Each `read_` gives false if the object is of another kind.

bool read_dtype(nb::handle object, DType& dtype);
nb::object write_dtype(DType dtype);
bool read_array(nb::handle object, Array& array);
nb::object write_array(const Array& array);
/// Each size is an int, or a `Batch` for a multiple of the batch size.
bool read_dims(nb::handle object, Dims& dims);
nb::object write_dims(const Dims& dims);

}  // namespace tercet::python

namespace nanobind::detail {

/// The type that the stub gives to each of them.
template <class T>
constexpr auto annotation = const_name("str");
template <>
inline constexpr auto annotation<tercet::Array> = const_name("numpy.typing.NDArray[typing.Any]");
template <>
inline constexpr auto annotation<tercet::Dims> = io_name("collections.abc.Sequence[int | Batch]",
                                                         "tuple[typing.Any, ...]");

/// From such a pair of functions.
template <class T, auto Read, auto Write>
struct TercetCaster {
  NB_TYPE_CASTER(T, annotation<T>)

  bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      return Read(object, value);
    } catch (const std::exception&) {
      return false;
    }
  }

  static handle from_cpp(const T& source, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    try {
      return Write(source).release();
    } catch (python_error& error) {
      error.restore();
    } catch (const std::exception&) {
      PyErr_NoMemory();
    }
    return {};
  }
};

template <>
struct type_caster<tercet::DType>
    : TercetCaster<tercet::DType, tercet::python::read_dtype, tercet::python::write_dtype> {};
template <>
struct type_caster<tercet::Array>
    : TercetCaster<tercet::Array, tercet::python::read_array, tercet::python::write_array> {};
template <>
struct type_caster<tercet::Dims>
    : TercetCaster<tercet::Dims, tercet::python::read_dims, tercet::python::write_dims> {};

}  // namespace nanobind::detail
