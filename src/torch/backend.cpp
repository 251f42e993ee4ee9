// What LibTorch asks of any device: a guard, hooks, empty tensors, views and copies.

#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/AutogradState.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/Backtrace.h>
#include <torch/library.h>

#include "base/require.h"
#include "cpu_operands.h"
#include "dispatch.h"
#include "kernels/algebra.h"
#include "language.h"
#include "storage.h"

namespace tercet::backend {
namespace {

/// There is one device, with one stream, on which everything has always finished.
class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  at::DeviceType type() const override { return device_type; }
  at::Device exchangeDevice(at::Device /*device*/) const override { return the_device(); }
  at::Device getDevice() const override { return the_device(); }
  void setDevice(at::Device /*device*/) const override {}
  void uncheckedSetDevice(at::Device /*device*/) const noexcept override {}
  c10::Stream getStream(at::Device /*device*/) const override {
    return c10::Stream(c10::Stream::DEFAULT, the_device());
  }
  c10::Stream getDefaultStream(at::Device device) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*device*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  bool queryEvent(void* /*event*/) const override { return true; }
  bool queryStream(const c10::Stream& /*stream*/) const override { return true; }
  void synchronizeStream(const c10::Stream& /*stream*/) const override {}
};

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return true; }
  at::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
};

/// Only the Python package can tell which library's code has made the current call.
template <class Answer>
Answer ask_python(const char* question) {
  if (!is_in_python) return {};
  return c10::Dispatcher::singleton().findSchemaOrThrow(question, "").typed<Answer()>().call();
}

/// Refuses a call that would move a value, with the mend for the library that made it, if any.
[[noreturn]] void refuse_move(const std::string& cause, const std::string& mend) {
  const auto advice = ask_python<std::string>("tercet::advice");
  refuse("{}; {}", cause, advice.empty() ? mend : advice);
}

void require_kept_secret(bool is_kept) {
  if (is_kept) return;
  refuse_move("a secret tensor cannot be copied to the CPU, printed or saved",
              fmt::format("open it with {}", names().get));
}

using Type = std::optional<at::ScalarType>;
constexpr c10::DispatchKeySet keys(c10::DispatchKey::PrivateUse1);

at::Tensor empty(at::IntArrayRef sizes, Type type, std::optional<at::Layout> /*layout*/,
                 std::optional<at::Device> /*device*/, std::optional<bool> /*is_pinned*/,
                 std::optional<at::MemoryFormat> format) {
  keep_backward_on_this_thread();
  return at::detail::empty_generic(sizes, allocator(), keys, at::dtype_or_default(type), format);
}

/// What was never written is zero.
at::Tensor zeros(at::IntArrayRef sizes, Type type, std::optional<at::Layout> layout,
                 std::optional<at::Device> device, std::optional<bool> is_pinned) {
  return empty(sizes, type, layout, device, is_pinned, std::nullopt);
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, Type type,
                         std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                         std::optional<bool> /*is_pinned*/) {
  keep_backward_on_this_thread();
  return at::detail::empty_strided_generic(sizes, strides, allocator(), keys,
                                           at::dtype_or_default(type));
}

const at::Tensor& resize(const at::Tensor& x, at::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> format) {
  if (x.sizes() != sizes) {
    grow(x, x.storage_offset() + count_of(sizes.vec()));
    x.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  }
  if (format) x.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  return x;
}

/// A value from the CPU goes where the one that it replaces was.
void copy_from_cpu(const at::Tensor& source, const at::Tensor& target) {
  if (const Tensor old = read_compact(target); Session::of(old)) {
    write(target, placed_beside(source, old), origin_on_cpu(source, false));
    return;
  }
  if (!is_plain_number(source) && !ask_python<bool>("tercet::is_setting")) {
    refuse_move("a CPU tensor is on its way to the device, and nothing says who may see it",
                fmt::format("use {} first, or {} if every worker may see it", names().share,
                            names().constant));
  }
  write(target, finite_constant(source), origin_on_cpu(source, true));
}

at::Tensor copy(const at::Tensor& source, const at::Tensor& target, bool /*non_blocking*/) {
  require_kept_secret(target.device().type() == device_type);
  source.expand(target.sizes());  // refuses what does not broadcast
  if (is_on_device(source)) {
    write(target, read_compact(source), origin_of(source));
  } else if (target.numel() > 0) {
    copy_from_cpu(source, target);
  }
  return target;
}

/// LibTorch asks for values wherever it needs a plain number, and nothing tells its calls from the
/// user's. So it gets only those that derive from constants.
Array public_value(const Tensor& value) {
  require(!Session::of(value),
          "this call needs a plain number, and has a secret or {} beside one. Stay on shares: give "
          "an index an axis, choose with `where`, pass `num_classes` or `is_causal`{}. Or make the "
          "number yourself with `item`, after {} if it is a secret; the workers see any plain "
          "number that an operator gets",
          names().clear_value, is_in_python ? "" : ", use tercet::torch::clip_grad_norm_",
          names().get);
  return reveal(value);
}

at::Scalar item(const at::Tensor& x) {
  const Origin origin = origin_of(x);
  if (origin.is_public && origin.known.defined()) return origin.known.item();
  return to_cpu(public_value(read(x))).item();
}

/// It compares its inputs only to pick a shorter way to the same result, and has no other form.
bool is_asked_by_attention() {
  return c10::get_backtrace().find("MultiheadAttentionImpl") != std::string::npos;
}

bool are_equal(const at::Tensor& x, const at::Tensor& y) {
  if (x.sizes() != y.sizes()) return false;
  if (x.is_alias_of(y) && x.strides() == y.strides() && x.storage_offset() == y.storage_offset())
    return true;
  if (is_asked_by_attention()) return false;
  const Tensor differences = sum(not_equal(read(x), read(y)));
  return public_value(equal(differences, zero(DType::int64))).to_vector<bool>()[0];
}

bool are_close(const at::Tensor& x, const at::Tensor& y, double relative, double absolute,
               bool /*is_nan_equal*/) {
  return x.sub(y).abs().le(y.abs().mul(relative).add(absolute)).all().item<bool>();
}

/// Lets `set_data` move a parameter between the CPU and the device.
bool is_shallow_copy_type(const at::Tensor& x, const at::Tensor& y) {
  return x.layout() == at::kStrided && y.layout() == at::kStrided;
}

void refuse_operator(const c10::OperatorHandle& op, ::torch::jit::Stack* /*stack*/) {
  const std::string& name = op.operator_name().name;
  require_kept_secret(name != "aten::set_");  // it is how LibTorch starts to save a tensor
  require(
      !name.starts_with("aten::addcdiv"),
      "{} is refused on secret tensors, since LibTorch's Adam, RMSprop and Adagrad keep squares "
      "that round to zero; use {}, or write the division out",
      name, names().adam);
  refuse("Tercet has no kernel for {}; docs/reference/torch.md lists those that it has",
         c10::toString(op.operator_name()));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  c10::register_privateuse1_backend("tercet");
  c10::impl::registerDeviceGuard(device_type, new Guard);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  c10::SetAllocator(device_type, allocator());

  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("_efficientzerotensor", zeros);
  library.impl("resize_", resize);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("unfold", at::native::unfold);
  library.impl("_copy_from", copy);
  library.impl("_local_scalar_dense", item);
  library.impl("equal", are_equal);
  library.impl("allclose", are_close);
  library.impl("_has_compatible_shallow_copy_type", is_shallow_copy_type);
  register_kernels(library);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(::torch::CppFunction::makeFromBoxedFunction<refuse_operator>());
}

}  // namespace

void keep_backward_on_this_thread() {
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
}

}  // namespace tercet::backend
