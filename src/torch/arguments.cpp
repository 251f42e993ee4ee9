// How a kernel reads its arguments.

#include <ATen/ExpandUtils.h>
#include <ATen/core/Generator.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "cpu_operands.h"
#include "dispatch.h"
#include "kernels/algebra.h"
#include "storage.h"
#include "tercet/checks.h"
#include "trace.h"

namespace tercet::backend {
namespace {

using Frame = Call::Frame;

const c10::IValue& use(Frame& frame, Call::Name name) {
  static const c10::IValue none;
  const std::optional<int> index = frame.schema.argumentIndexWithName(name);
  if (!index) return none;
  frame.is_used[*index] = true;
  return frame.arguments[*index];
}

const c10::IValue& use_elements(Frame& frame, Call::Name name) {
  const std::optional<int> index = frame.schema.argumentIndexWithName(name);
  require(index.has_value(), "{}: its form {} is not supported on secret tensors",
          frame.schema.name(), frame.schema.overload_name());
  frame.is_read[*index] = true;
  return use(frame, name);
}

std::optional<at::Scalar> scalar_in(const c10::IValue& argument) {
  if (argument.isScalar()) return argument.toScalar();
  if (argument.isTensor() && is_plain_number(argument.toTensor()))
    return argument.toTensor().item();
  return std::nullopt;
}

/// As LibTorch does. It also makes a product with the number cheaper.
double rounded(const Frame& frame, double number) {
  return frame.floating_type == at::kDouble ? number : static_cast<float>(number);
}

bool has_only_bools(const Frame& frame) {
  return std::ranges::none_of(frame.arguments, [](const c10::IValue& argument) {
    return argument.isTensor() && is_on_device(argument.toTensor()) &&
           argument.toTensor().scalar_type() != at::kBool;
  });
}

Tensor constant_of(const Frame& frame, const at::Scalar& scalar) {
  if (scalar.isBoolean()) return constant(Array::scalar(scalar.toBool()));
  if (scalar.isFloatingPoint()) return backend::number(rounded(frame, scalar.toDouble()));
  // A small one leaves its tensor's type as it is, unless that is bool.
  const std::int64_t whole = scalar.toLong();
  const bool is_small = whole > -128 && whole < 128 && !has_only_bools(frame);
  return constant(Array::scalar(whole).astype(is_small ? DType::int8 : DType::int64));
}

Tensor value_of(const Frame& frame, const at::Tensor& x) {
  try {
    return frame.kernel.is_elementwise && x.numel() > 0 ? read_compact(x) : read(x);
  } catch (const Error& error) {
    fail(error.failure(), "{}: {}", frame.schema.name(), error.what());
  }
}

/// Its elements on the CPU, if they are public integers or bools. Otherwise undefined.
at::Tensor public_elements(const at::Tensor& x) {
  const Origin origin = origin_of(x);
  return origin.is_public ? origin.known : at::Tensor();
}

std::optional<Shape> public_index(const Frame& frame, const at::Tensor& x, at::IntArrayRef shape) {
  require(!x.is_floating_point() && x.scalar_type() != at::kBool && x.scalar_type() != at::kByte,
          "{}: indices must be integers. A mask would make a shape depend on a secret; use `where`",
          frame.schema.name());
  if (count_of(shape.vec()) == 0) return Shape{};
  const at::Tensor known = public_elements(x);
  if (!known.defined()) return std::nullopt;
  return to_array(known.expand(shape)).to_vector<std::int64_t>();
}

void require_classes(const Frame& frame, Call::Name name, const at::Tensor& x,
                     const Classes& allowed, std::int64_t low) {
  const Origin origin = origin_of(x);
  if (!origin.table.empty() && current_trace() != nullptr) {
    Classes& so_far = current_trace()->labels.try_emplace(origin.table, allowed).first->second;
    so_far = so_far.common_with(allowed);
  }
  if (!origin.known.defined()) return;
  const Shape labels = to_array(origin.known).to_vector<std::int64_t>();
  const auto odd = std::ranges::find_if(labels, [&](std::int64_t label) {
    return (label < low || label >= allowed.count) && label != allowed.ignored;
  });
  require(odd == labels.end(),
          "{}: element {} of `{}` is outside its {} classes, which count from 0",
          frame.schema.name(), odd - labels.begin(), name, allowed.count);
}

/// LibTorch's generator draws into it as it would for the same program on the CPU.
at::Tensor cpu_floats(const Shape& shape) { return to_cpu(Array::scalar(0.0F)).new_empty(shape); }

}  // namespace

bool Call::has(Name name) const {
  const std::optional<int> index = frame_.schema.argumentIndexWithName(name);
  if (!index) return false;
  const c10::IValue& argument = frame_.arguments[*index];
  return !argument.isNone() && (!argument.isTensor() || argument.toTensor().defined());
}

void Call::ignore(Name name) { use(frame_, name); }

Tensor Call::tensor(Name name) {
  const c10::IValue& argument = use_elements(frame_, name);
  if (const std::optional<at::Scalar> scalar = scalar_in(argument))
    return constant_of(frame_, *scalar);
  Tensor x = value_of(frame_, tensors_in(argument).at(0));
  if (name != "self" || !has("dtype")) return x;
  return cast(x, dtype_of(use(frame_, "dtype").toScalarType()));
}

Tensor Call::filler(Name name) {
  const std::optional<double> given = public_number(name);
  if (!given || !(*given <= -lowest_mask)) return tensor(name);
  frame_.has_infinity = true;
  return backend::number(masking_number);
}

Tensor Call::maskable(const Tensor& x, Name own, Name mask) {
  const auto masking_of = [&](Name name) {
    if (public_number(name).value_or(0) <= -lowest_mask) return Masking::elementwise;
    const c10::IValue& given = use(frame_, name);
    const bool is_placed = given.isTensor() && is_on_device(given.toTensor());
    return is_placed ? origin_of(given.toTensor()).masking : Masking::none;
  };
  if (masking_of(mask) != Masking::elementwise || masking_of(own) != Masking::none) return x;
  if (const std::optional<double> given = public_number(own)) {
    require(std::abs(*given) < -masking_number / 2,
            "{}: {} is too large to stand beside -infinity; use a finite number or a bool mask",
            frame_.schema.name(), *given);
  }
  return is_floating(x) ? requiring_maskable(x, masking_number) : x;
}

bool Call::may_be_mask(Name name) {
  if (const std::optional<double> given = public_number(name))
    return std::abs(*given) > largest_plain_term;
  const at::Tensor x = use(frame_, name).toTensor();
  return x.is_floating_point() && !(is_on_device(x) && origin_of(x).is_from_product);
}

int Call::infinite_sign(Name name) {
  const double given = public_number(name).value_or(0);
  if (!is_infinite(given)) return 0;
  return given > 0 ? 1 : -1;
}

void Call::require_finite(Name name) {
  const c10::IValue& x = use(frame_, name);
  require(!x.isTensor() || !is_on_device(x.toTensor()) || !origin_of(x.toTensor()).has_infinity,
          "{}: `{}` has a finite number in the place of -infinity, which would change this result; "
          "use a finite number or a bool mask there",
          frame_.schema.name(), name);
}

std::vector<Tensor> Call::tensors(Name name) {
  std::vector<Tensor> all;
  for (const at::Tensor& x : tensors_in(use_elements(frame_, name)))
    all.push_back(value_of(frame_, x));
  return all;
}

Shape Call::shape(Name name) { return tensors_in(use(frame_, name)).at(0).sizes().vec(); }

DType Call::dtype(Name name) {
  const c10::IValue& x = use(frame_, name);
  return dtype_of(x.isScalar() ? x.toScalar().type() : tensors_in(x).at(0).scalar_type());
}

double Call::number(Name name, double fallback) {
  return has(name) ? use(frame_, name).toScalar().toDouble() : fallback;
}

std::int64_t Call::integer(Name name, std::int64_t fallback) {
  return has(name) ? use(frame_, name).toScalar().toLong() : fallback;
}

Shape Call::list(Name name, std::size_t count) {
  if (!has(name)) return {};
  const c10::IValue& argument = use(frame_, name);
  const Shape given = argument.isList() ? argument.toIntVector() : Shape{argument.toInt()};
  require(count == 0 || given.size() <= 1 || given.size() == count,
          "{}: `{}` must have 1 or {} entries", frame_.schema.name(), name, count);
  return given.size() == 1 && count > 0 ? Shape(count, given[0]) : Shape(given);
}

std::string Call::text(Name name) { return has(name) ? use(frame_, name).toStringRef() : ""; }

std::optional<double> Call::public_number(Name name) {
  const std::optional<at::Scalar> scalar = scalar_in(use(frame_, name));
  return scalar ? std::optional(rounded(frame_, scalar->toDouble())) : std::nullopt;
}

std::optional<double> Call::shared_number(Name name) {
  const c10::IValue& argument = use(frame_, name);
  return argument.isTensor() ? backend::shared_number(argument.toTensor()) : std::nullopt;
}

std::optional<Shape> Call::public_integers(Name name) {
  const at::Tensor x = tensors_in(use_elements(frame_, name)).at(0);
  return public_index(frame_, x, x.sizes());
}

bool Call::is_all(Name name, bool truth) {
  const c10::IValue& x = use(frame_, name);
  if (!x.isTensor() || !is_on_device(x.toTensor())) return false;
  const at::Tensor known = public_elements(x.toTensor());
  if (!known.defined() || !known.to(at::kBool).eq(truth).all().item<bool>()) return false;
  use_elements(frame_, name);
  return true;
}

Indices Call::indices(Name name) {
  const Shape sizes = shape("self");
  const c10::IValue& list = use_elements(frame_, name);
  Indices all;
  for (const at::Tensor& x : tensors_in(list)) all.shape = at::infer_size(all.shape, x.sizes());
  require(list.toListRef().size() <= sizes.size(), "{}: a tensor with {} axes has too many indices",
          frame_.schema.name(), sizes.size());
  for (std::int64_t axis = 0; axis < std::ssize(list.toListRef()); ++axis) {
    for (const at::Tensor& x : tensors_in(list.toListRef()[axis])) {
      all.entries.push_back({axis, value_of(frame_, x), public_index(frame_, x, all.shape)});
      require_classes(frame_, name, x, {sizes[axis], std::nullopt}, -sizes[axis]);
    }
  }
  return all;
}

std::optional<Tensor> Call::index_mask(Name name) {
  const c10::IValue& list = use_elements(frame_, name);
  const std::vector<at::Tensor> given = tensors_in(list);
  if (given.size() != 1 || given[0].scalar_type() != at::kBool) return std::nullopt;
  const auto is_given = [](const c10::IValue& index) { return !tensors_in(index).empty(); };
  const auto axis = std::ranges::find_if(list.toListRef(), is_given) - list.toListRef().begin();
  const Shape whole = shape("self");
  Shape sizes = given[0].sizes().vec();
  require(axis + std::ssize(sizes) <= std::ssize(whole) &&
              std::equal(sizes.begin(), sizes.end(), whole.begin() + axis),
          "{}: a mask of shape {} does not suit a tensor of shape {}", frame_.schema.name(),
          text_of(sizes), text_of(whole));
  sizes.resize(whole.size() - axis, 1);
  return reshaped(value_of(frame_, given[0]), sizes);
}

void Call::require_labels(Name name, std::int64_t classes, std::optional<std::int64_t> ignored) {
  require_classes(frame_, name, tensors_in(use(frame_, name)).at(0), {classes, ignored}, 0);
}

Tensor Call::coins(const Shape& shape, double chance) {
  require(chance >= 0 && chance <= 1, "{}: a chance must be from 0 to 1", frame_.schema.name());
  frame_.has_tossed = true;
  if (current_trace() != nullptr) return current_trace()->builder.coins(shape, chance);
  return constant(to_array(cpu_floats(shape).bernoulli_(chance).to(at::kBool)));
}

Tensor Call::draws(const Shape& shape, const Tensor& beside) {
  require(Session::of(beside).has_value(),
          "{}: it draws only for secrets in a session, since its numbers would be public otherwise",
          frame_.schema.name());
  frame_.has_tossed = true;
  const auto generator = use(frame_, "generator").toOptional<at::Generator>();
  return placed_beside(cpu_floats(shape).uniform_(0, 1, generator), beside);
}

void Call::mark_product() { frame_.has_product = true; }

void Call::update(Name name, const Tensor& value) { write(use(frame_, name).toTensor(), value); }

bool Call::needs_gradient() const {
  return at::GradMode::is_enabled() &&
         std::ranges::any_of(frame_.arguments, [](const c10::IValue& argument) {
           return argument.isTensor() && argument.toTensor().defined() &&
                  argument.toTensor().requires_grad();
         });
}

void Call::keep(std::size_t result, const std::string& key, std::any memo) {
  frame_.memos.emplace_back(result, key, std::move(memo));
}

std::any& Call::memo(Name name, const std::string& key) {
  return memo_of(use_elements(frame_, name).toTensor(), key);  // a memo derives from them
}

}  // namespace tercet::backend
