#pragma once

#include <ATen/core/Tensor.h>

#include <any>
#include <optional>
#include <string>

#include "tercet/session.h"

// What stands behind a tensor of the device: one Tercet tensor for each storage, which its views
// share.

namespace tercet::backend {

constexpr at::DeviceType device_type = at::DeviceType::PrivateUse1;
inline at::Device the_device() { return {device_type, 0}; }
inline bool is_on_device(const at::Tensor& x) {
  return x.defined() && x.device().type() == device_type;
}

/// Gives memory that cannot be read, with the place for a Tercet tensor beside it.
at::Allocator* allocator();
at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType type);
/// Keeps the elements that it has.
void grow(const at::Tensor& x, std::int64_t count);

/// How a value derives from a public -infinity, with no matrix product on the way.
enum class Masking { none, indirect, elementwise };

/// Where a value came from.
struct Origin {
  /// It derives from constants alone.
  bool is_public = false;
  /// Its elements on the CPU, if they are integers that this program has. It checks labels there.
  at::Tensor known = {};
  /// The table of a traced step that it is part of.
  std::string table = {};
  /// It is floating and derives from a matrix product or convolution, so it is no attention mask.
  bool is_from_product = false;
  /// It may have a finite number in the place of -infinity. No plan may depend on this.
  bool has_infinity = false;
  /// What every worker may know of that.
  Masking masking = Masking::none;
};

/// In any shape that broadcasts to that of `x`. What was never written is zero.
Tensor read_compact(const at::Tensor& x);
Tensor read(const at::Tensor& x);
Origin origin_of(const at::Tensor& x);

/// `value` is converted and broadcast.
void write(const at::Tensor& x, const Tensor& value, const Origin& origin = {});
at::Tensor from_value(const Tensor& value, const Origin& origin = {});
/// For `value`, which holds the elements of `source`, and requires a gradient if that does.
at::Tensor leaf_like(const at::Tensor& source, const Tensor& value);
/// The same for a CPU tensor that every worker may see.
at::Tensor public_leaf(const at::Tensor& value);

/// What a kernel has left with this view, until its storage is next written.
std::any& memo_of(const at::Tensor& x, const std::string& key);

DType dtype_of(at::ScalarType type);
at::ScalarType scalar_type_of(DType dtype);
Array to_array(const at::Tensor& cpu);
at::Tensor to_cpu(const Array& array);
/// A CPU tensor that is to be secret, with a finite number for -infinity and the lowest float.
at::Tensor finite(const at::Tensor& cpu);
/// The same for one that every worker may see.
Tensor finite_constant(const at::Tensor& cpu);
/// Of a CPU tensor that is about to go to the device.
Origin origin_on_cpu(const at::Tensor& cpu, bool is_public);

/// Through the tensor's session, and so under its policy.
Array reveal(const Tensor& value);

}  // namespace tercet::backend
