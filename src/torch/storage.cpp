#include "storage.h"

#include <ATen/EmptyTensor.h>
#include <sys/mman.h>
#include <torch/csrc/autograd/graph_task.h>

#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "base/require.h"
#include "kernels/algebra.h"
#include "language.h"
#include "layout.h"
#include "tercet/checks.h"
#include "tercet/session.h"
#include "trace.h"

// Reading a view records slices and transposes, and writing one records the storage's next value.
// Views are never kept, so `w.t()` finds the mask of `w`.

namespace tercet::backend {
namespace {

struct Cell {
  /// All elements in any shape, or one without axes if they are all the same.
  std::optional<Tensor> value;
  /// `known` is flat.
  Origin origin{.is_public = true};
  std::map<std::pair<Layout, std::string>, std::any> memos;
  std::optional<Session> session = {};
};

void delete_cell(void* cell) { delete static_cast<Cell*>(cell); }

class Allocator final : public at::Allocator {
 public:
  at::DataPtr allocate(std::size_t /*bytes*/) override {
    // Libraries take two storages with one address for tied weights.
    constexpr std::size_t span = std::size_t{1} << 26, step = 16;
    static void* const nowhere = mmap(nullptr, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static std::atomic<std::size_t> next = 0;
    require(nowhere != MAP_FAILED, "the device has no room in the address space");
    return {static_cast<std::byte*>(nowhere) + next.fetch_add(step) % span, new Cell, delete_cell,
            the_device()};
  }
  void copy_data(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) const override {
    refuse("a secret tensor's storage has no bytes to copy; use clone");
  }
};

constexpr std::array<std::pair<at::ScalarType, DType>, 9> types{{{at::kBool, DType::boolean},
                                                                 {at::kChar, DType::int8},
                                                                 {at::kShort, DType::int16},
                                                                 {at::kInt, DType::int32},
                                                                 {at::kLong, DType::int64},
                                                                 {at::kByte, DType::uint8},
                                                                 {at::kHalf, DType::float16},
                                                                 {at::kFloat, DType::float32},
                                                                 {at::kDouble, DType::float64}}};

Cell& cell_of(const at::Tensor& x) {
  require(x.defined(), "the tensor is undefined; if it is a gradient, call backward first");
  require(x.device().type() == device_type,
          "a tensor is on the device {}; use {}, or {} if every worker may see it",
          x.device().str(), names().share, names().constant);
  Cell* cell = x.storage().data_ptr().cast_context<Cell>(delete_cell);
  ensure(cell != nullptr, "a storage of the device has no cell");
  require(!cell->value || cell->value->dtype() == dtype_of(x.scalar_type()),
          "a secret tensor cannot be viewed as another type; convert it with `to`");
  return *cell;
}

std::int64_t capacity_of(const at::Tensor& x) {
  return static_cast<std::int64_t>(x.storage().nbytes() / x.itemsize());
}

Layout layout_of(const at::Tensor& x) {
  return {x.sizes().vec(), x.strides().vec(), x.storage_offset()};
}

Tensor all_of(const at::Tensor& x) {
  const Tensor value = cell_of(x).value.value_or(zero(dtype_of(x.scalar_type())));
  return value.rank() == 0 ? broadcast_to(value, {capacity_of(x)}) : value;
}

at::Tensor view_of(const at::Tensor& flat, const at::Tensor& x) {
  return flat.as_strided(x.sizes(), x.strides(), x.storage_offset());
}

at::Tensor infinite_elements(const at::Tensor& cpu) { return cpu.le(-lowest_mask); }

bool has_infinity(const at::Tensor& cpu) {
  return cpu.defined() && cpu.is_floating_point() && infinite_elements(cpu).any().item<bool>();
}

at::Tensor with_masks_as(const at::Tensor& cpu, double number) {
  if (!has_infinity(cpu)) return cpu;
  if (cpu.scalar_type() == at::kHalf) number = std::numeric_limits<at::Half>::lowest();
  const at::Tensor is_mask = infinite_elements(cpu);
  require(cpu.gt(number).logical_or(is_mask).all().item<bool>(),
          "a tensor that holds -infinity must have no other number of {} or less, since that "
          "takes its place; use a finite number or a bool mask instead",
          number);
  return cpu.detach().masked_fill(is_mask, number);
}

/// The storage of `x`, into part of which a value of this `origin` is about to be written.
Tensor rest_beside(const at::Tensor& x, const Origin& origin) {
  const bool meets_mask = origin.masking == Masking::elementwise && x.is_floating_point() &&
                          cell_of(x).origin.masking == Masking::none;
  return meets_mask ? requiring_maskable(all_of(x), masking_number) : all_of(x);
}

/// A traced step has a learning rate of 1, so what it leaves in a parameter is not the real value.
void require_not_stepped(const at::Tensor& x) {
  const TracedParameter* parameter = traced_parameter(x.storage().unsafeGetStorageImpl());
  if (parameter != nullptr && parameter->is_stepped) {
    refuse(
        "a traced step cannot use the parameter {} after the optimiser has changed it; make "
        "`optimizer.step()` its last call",
        parameter->name);
  }
}

}  // namespace

at::Allocator* allocator() {
  static Allocator one;
  return &one;
}

at::Tensor allocate(at::IntArrayRef sizes, at::ScalarType type) {
  return at::detail::empty_generic(
      sizes, allocator(), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), type, std::nullopt);
}

void grow(const at::Tensor& x, std::int64_t count) {
  const std::int64_t more = count - capacity_of(x);
  if (more <= 0) return;
  Cell& cell = cell_of(x);
  if (cell.value) cell = {pad_axis(reshape(all_of(x), {-1}), 0, 0, more), {}, {}, cell.session};
  x.storage().set_nbytes(count * x.itemsize());
}

Tensor read_compact(const at::Tensor& x) {
  const Cell& cell = cell_of(x);
  require_not_stepped(x);
  if (!cell.value || x.numel() == 0) return zero(dtype_of(x.scalar_type()));
  const bool is_in_backward_pass = ::torch::autograd::get_current_graph_task_id() != -1;
  if (is_in_backward_pass) expect_small_values(*cell.value);
  if (cell.value->rank() == 0) return *cell.value;
  const Layout layout = layout_of(x);
  if (!is_reshape(layout, capacity_of(x))) return read_view(*cell.value, layout);
  // One tensor for all readers, so that it is masked once.
  std::any& reshaped = memo_of(x, "");
  if (!reshaped.has_value()) reshaped = read_view(*cell.value, layout);
  return std::any_cast<Tensor>(reshaped);
}

Tensor read(const at::Tensor& x) { return expanded(read_compact(x), x.sizes().vec()); }

Origin origin_of(const at::Tensor& x) {
  Origin origin = cell_of(x).origin;
  if (origin.known.defined()) origin.known = view_of(origin.known, x);
  return origin;
}

void write(const at::Tensor& x, const Tensor& value, const Origin& origin) {
  Cell& cell = cell_of(x);
  if (TracedParameter* parameter = traced_parameter(x.storage().unsafeGetStorageImpl())) {
    parameter->require_optimizer(std::exchange(parameter->is_stepping, false));
    parameter->is_stepped = true;
  }
  if (x.numel() == 0) return;
  const Layout layout = layout_of(x);
  const bool is_whole = covers(layout, capacity_of(x));
  const Tensor typed = cast(value, dtype_of(x.scalar_type()));
  Cell next{is_whole && typed.rank() == 0
                ? typed
                : write_view(is_whole ? all_of(x) : rest_beside(x, origin), layout,
                             expanded(typed, layout.sizes)),
            {origin.is_public && (is_whole || cell.origin.is_public)},
            {}};
  if (is_in_python) next.session = Session::of(*next.value);
  if (is_whole) next.origin.table = origin.table;
  next.origin.is_from_product = origin.is_from_product && (is_whole || cell.origin.is_from_product);
  next.origin.has_infinity = origin.has_infinity || (!is_whole && cell.origin.has_infinity);
  next.origin.masking = is_whole ? origin.masking : std::max(origin.masking, cell.origin.masking);
  if (origin.known.defined() && !x.is_floating_point() &&
      (is_whole || cell.origin.known.defined())) {
    next.origin.known = is_whole ? origin.known.new_empty({capacity_of(x)}, x.scalar_type())
                                 : cell.origin.known.clone();
    view_of(next.origin.known, x).copy_(origin.known);
  }
  cell = std::move(next);
}

at::Tensor from_value(const Tensor& value, const Origin& origin) {
  at::Tensor x = allocate(value.shape(), scalar_type_of(value.dtype()));
  write(x, value, origin);
  return x;
}

at::Tensor leaf_like(const at::Tensor& source, const Tensor& value) {
  Origin origin = is_on_device(source) ? origin_of(source) : origin_on_cpu(source, false);
  origin.is_public = false;
  return from_value(value, origin).requires_grad_(source.requires_grad());
}

at::Tensor public_leaf(const at::Tensor& value) {
  return from_value(finite_constant(value), origin_on_cpu(value, true))
      .requires_grad_(value.requires_grad());
}

std::any& memo_of(const at::Tensor& x, const std::string& key) {
  return cell_of(x).memos[{layout_of(x), key}];
}

DType dtype_of(at::ScalarType type) {
  for (const auto& [theirs, ours] : types) {
    if (theirs == type) return ours;
  }
  refuse("a secret tensor cannot have the type {}; convert it to float32 or int64",
         c10::toString(type));
}

at::ScalarType scalar_type_of(DType dtype) {
  for (const auto& [theirs, ours] : types) {
    if (ours == dtype) return theirs;
  }
  refuse("LibTorch has no use for unsigned types above uint8; convert the tensor to int64");
}

Array to_array(const at::Tensor& cpu) {
  require(cpu.defined() && cpu.is_cpu() && cpu.layout() == at::kStrided,
          "the tensor must be a dense one on the CPU");
  const at::Tensor dense = cpu.detach().resolve_neg().contiguous();
  const auto* first = static_cast<const std::byte*>(dense.const_data_ptr());
  return {dtype_of(dense.scalar_type()), dense.sizes().vec(), {first, first + dense.nbytes()}};
}

at::Tensor to_cpu(const Array& array) {
  at::Tensor cpu = at::detail::empty_cpu(array.shape(), scalar_type_of(array.dtype()));
  if (array.size() > 0) std::memcpy(cpu.mutable_data_ptr(), array.bytes().data(), cpu.nbytes());
  return cpu;
}

at::Tensor finite(const at::Tensor& cpu) { return with_masks_as(cpu, secret_masking_number); }

Tensor finite_constant(const at::Tensor& cpu) {
  return constant(to_array(with_masks_as(cpu, masking_number)));
}

Origin origin_on_cpu(const at::Tensor& cpu, bool is_public) {
  return {.is_public = is_public,
          .known = cpu.is_floating_point() ? at::Tensor() : cpu,
          .has_infinity = has_infinity(cpu),
          .masking = is_public && has_infinity(cpu) ? Masking::elementwise : Masking::none};
}

Array reveal(const Tensor& value) {
  if (std::optional<Session> session = Session::of(value)) return session->reveal(value);
  require(current_trace() == nullptr,
          "a traced step cannot look at a value; leave out `get` and `item`, and use "
          "tercet::torch::clip_grad_norm_ in place of LibTorch's");
  return Session::local(for_training({.protocol = "plain"})).reveal(value);  // it is a constant
}

}  // namespace tercet::backend
