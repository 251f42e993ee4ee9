#include "ops/value.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "base/dtype.h"
#include "base/require.h"
#include "ops/guard.h"
#include "ring/arithmetic.h"
#include "ring/encoding.h"

namespace tercet::ops {
namespace {

int width_at(const Array& numbers, int scale) {
  double largest = 0;
  for (const double number : numbers.astype(DType::float64).to_vector<double>())
    largest = std::max(largest, std::fabs(number));
  const double units = std::ldexp(largest, scale) + 1;  // covers any rounding
  return std::isfinite(units) ? std::ilogb(units) + 2 : ring::Ring::widest;
}

Array at_least_a_unit(const Array& numbers, int scale) {
  if (numbers.size() != 1 || !is_floating(numbers.dtype())) return numbers;
  const double number = numbers.to_vector<double>()[0], unit = std::ldexp(1.0, -scale);
  if (number == 0 || !(std::fabs(number) < unit)) return numbers;
  return {numbers.shape(), std::vector{std::copysign(unit, number)}};
}

}  // namespace

Secret Value::secret(const Context& context, std::optional<int> scale) const {
  if (!is_public()) return *secret_;
  const int home = home_scale(context, clear().dtype());
  const int chosen = scale.value_or(home);
  return {context.protocol.constant(encode_constant(context, clear(), chosen)), home, chosen,
          std::min(context.widest(), width_at(clear(), chosen))};
}

Value Value::reshape(const Shape& shape) const {
  if (shape == this->shape()) return *this;
  if (is_public()) return clear().reshape(shape);
  return secret_->with(secret_->share.reshape(shape));
}

Value Value::rows(std::int64_t start, std::int64_t count) const {
  if (is_public()) return Gather(shape()).slice(0, start, count).apply(clear());
  return secret_->with(secret_->share.rows(start, count));
}

void require_room(const Context& context, int bits, const char* what) {
  if (bits <= context.size_bits()) return;
  const ring::Ring& ring = context.protocol.ring();
  require(ring.kind() != ring::Ring::Kind::any_modulus,
          "{} with {} fractional bits has no room in {}, beside a statistical margin of {} bits; "
          "choose a --modulus above 2^{}, or above 2^{} for the usual range, or fewer --frac-bits",
          what, context.frac_bits, ring.name(), protocols::statistical_margin,
          protocols::smallest_modulus_bits(std::max(2 * context.frac_bits + 3, 8)),
          protocols::smallest_modulus_bits(2 * context.frac_bits + 32));
  refuse(
      "{} with {} fractional bits has no room in {}; choose --frac-bits {} or a --ring of {} bits",
      what, context.frac_bits, ring.name(), ring.width() / 4, 4 * context.frac_bits);
}

int home_scale(const Context& context, DType dtype) {
  if (!is_floating(dtype)) return 0;
  require_room(context, context.frac_bits + 1, "a number");
  return context.frac_bits;
}

ring::RingTensor encode(const Context& context, const Array& values, int scale,
                        const std::string& what) {
  const bool takes_all = context.is_modular && !is_floating(values.dtype()) && scale == 0;
  return ring::encode(values, context.protocol.ring(), scale,
                      takes_all ? ring::whole_ring : context.size_bits(), what);
}

ring::RingTensor encode_constant(const Context& context, const Array& values, int scale) {
  return encode(context, at_least_a_unit(values, scale), scale, "a public constant");
}

ring::RingTensor encode_input(const Context& context, const Array& values, DType dtype,
                              const std::string& what) {
  const ring::Ring& ring = context.protocol.ring();
  const int scale = home_scale(context, dtype);
  const int size_bits = is_floating(dtype)   ? context.floating_input_size_bits()
                        : context.is_modular ? ring::whole_ring
                                             : context.input_size_bits();
  if (context.input_ring_bits == 0) return ring::encode(values, ring, scale, size_bits, what);
  return convert_signed(
      ring::encode(values, ring::Ring::bits(context.input_ring_bits), scale, size_bits, what),
      ring);
}

std::optional<protocols::Bounds> bounds_of_input(const Context& context, DType dtype) {
  const int room = context.input_size_bits() + (is_unsigned(dtype) ? 0 : 1);
  const int bits = dtype == DType::boolean ? 1 : 8 * static_cast<int>(element_size(dtype));
  if (!is_floating(dtype) && bits < room) return {{bits, !is_unsigned(dtype)}};
  if (context.guard == nullptr) return std::nullopt;
  if (is_floating(dtype)) return {{context.floating_input_size_bits() + 1, true, true}};
  return {{room, !is_unsigned(dtype)}};
}

Secret from_input(const Context& context, Share share, DType dtype) {
  const int home = home_scale(context, dtype);
  int width = context.input_size_bits() + 1;
  if (is_floating(dtype)) width = context.floating_input_size_bits() + 1 + context.input_slack();
  if (context.guard != nullptr && !is_floating(dtype))  // its owner has checked the type
    width = std::min(width, 8 * static_cast<int>(element_size(dtype)) + 1);
  return {std::move(share), home, home, width};
}

Secret from_result(const Context& context, Share share, DType dtype) {
  const int home = home_scale(context, dtype);
  return {std::move(share), home, home, context.widest()};
}

std::vector<Secret> settle(const Context& context, std::span<const Value> values) {
  std::map<int, std::vector<Secret*>> debts;
  for (const Value& value : values) {
    Secret* secret = value.secret_.get();
    if (value.is_public() || secret->owed() == 0) continue;
    std::vector<Secret*>& debtors = debts[secret->owed()];
    if (std::ranges::count(debtors, secret) == 0) debtors.push_back(secret);
  }
  for (const auto& [bits, debtors] : debts) {
    std::vector<Share> flat;
    for (const Secret* secret : debtors)
      flat.push_back(secret->share.reshape({secret->share.size()}));
    const Share all = context.protocol.truncate(concatenate(flat, 0), bits, context.rounding);
    std::int64_t start = 0;
    for (Secret* secret : debtors) {
      const std::int64_t size = secret->share.size();
      *secret = paid(context, *secret, all.rows(start, size).reshape(secret->share.shape()));
      start += size;
    }
  }
  std::vector<Secret> settled;
  for (const Value& value : values) settled.push_back(value.secret(context));
  return settled;
}

Secret settle(const Context& context, const Value& value) {
  return settle(context, {&value, 1})[0];
}

Secret paid(const Context& context, const Secret& x, Share share) {
  const int width = context.difference_width(x.width);
  return {std::move(share), x.home, x.home, std::max(width - x.owed(), 2)};
}

void assume_max_abs(const Context& context, const Value& value) {
  if (context.max_abs == 0 || value.is_public() || value.secret_->home == 0) return;
  const int slack = context.guard != nullptr ? context.protocol.test_slack() : 0;
  const int width = std::max(std::ilogb(context.max_abs) + 2 + value.secret_->scale, 2) + slack;
  if (context.guard == nullptr) {
    context.protocol.assume_width(value.secret_->share, width,
                                  "a value is out of the range that --max-abs promises; raise it");
  }
  fitted(context, value, width);
  value.secret_->width = std::min(value.secret_->width, width);
}

Secret fitted(const Context& context, const Value& value, int width) {
  Secret x = value.secret(context);
  if (context.guard == nullptr || x.width <= width) return x;
  require(width >= 2 + context.protocol.test_slack(),
          "the guard has no room in {}; choose a larger --ring or fewer --frac-bits",
          context.protocol.ring().name());
  if (!value.is_public()) value.secret_->width = width;  // first, so that no other fiber checks it
  context.guard->require_width(context, x, width);
  x.width = width;
  return x;
}

int width_of(const Context& context, const Value& value) {
  if (!value.is_public()) return value.secret(context).width;
  const int scale = home_scale(context, value.clear().dtype());
  return std::min(width_at(value.clear(), scale), context.widest());
}

std::vector<Secret> align(const Context& context, std::span<const Value> values, int growth) {
  // A large constant has no room at the scale of a product.
  const bool has_room = std::ranges::none_of(values, [&](const Value& value) {
    return value.is_public() &&
           width_at(value.clear(), 2 * home_scale(context, value.clear().dtype())) + growth >=
               context.widest();
  });
  std::vector<Value> odd;
  for (const Value& value : values) {
    if (value.is_public()) continue;
    if (const Secret x = value.secret(context); !has_room || !x.is_product()) odd.push_back(value);
  }
  settle(context, odd);

  std::optional<int> scale;
  for (const Value& value : values) {
    if (!value.is_public()) scale = std::max(scale.value_or(0), value.secret(context).scale);
  }
  std::vector<Secret> aligned;
  for (const Value& value : values) {
    Secret x = value.secret(context, scale);
    const int shift = scale.value_or(x.scale) - x.scale;
    if (const int room = context.widest() - growth - shift; x.width > room) {
      constexpr int slack = 2;  // spares the next sums a check
      x = fitted(context, value.is_public() ? Value(x) : value, room - slack);
    }
    aligned.push_back({x.share << shift, x.home, x.scale + shift,
                       std::min(x.width + shift, context.ring_bits())});
  }
  return aligned;
}

Secret align(const Context& context, const Value& value, int growth) {
  return align(context, {&value, 1}, growth)[0];
}

Value gather(const Context& context, const Value& x, const Gather& gather) {
  if (x.is_public()) return gather.apply(x.clear());
  // Copies of one element should be equal, and are cheaper to truncate before they are made.
  const Secret source = gather.may_repeat() ? settle(context, x) : x.secret(context);
  return source.with(protocols::gather(source.share, gather));
}

Value concatenate(const Context& context, std::span<const Value> parts, std::size_t axis) {
  const std::vector<Secret> aligned = align(context, parts);
  std::vector<Share> shares;
  int width = 0;
  for (const Secret& part : aligned) {
    shares.push_back(part.share);
    width = std::max(width, part.width);
  }
  return Secret{protocols::concatenate(shares, axis), aligned[0].home, aligned[0].scale, width};
}

Value convert(const Context& context, const Value& x, DType dtype) {
  if (x.is_public()) return is_floating(dtype) ? x.clear().astype(DType::float64) : x.clear();
  const int home = home_scale(context, dtype);
  if (home == x.secret(context).home) return x;
  const Secret source = fitted(context, x, context.widest() - home);
  return Secret{source.share << home, home, home,
                std::min(source.width + home, context.ring_bits())};
}

Shape around(const Shape& shape, const Shape& axes) {
  Shape view{1, 1, 1};
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis)
    view[axes.empty() || axis > axes.back() ? 2 : axis < axes.front() ? 0 : 1] *= shape[axis];
  return view;
}

int growth_of(std::int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
}

int growth_of_sums(const ring::Bilinear& operation, const Shape& x, const Shape& y) {
  return growth_of(std::max<std::int64_t>(operation.terms(x, y), 1) - 1);
}

Value axes_first(const Context& context, const Value& x, const Shape& axes) {
  Shape order = axes;
  Shape sizes{1, 1};
  const Shape shape = x.shape();
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const bool chosen = std::ranges::binary_search(axes, axis);
    if (!chosen) order.push_back(axis);
    sizes[chosen ? 0 : 1] *= shape[axis];
  }
  if (std::ranges::is_sorted(order)) return x.reshape(sizes);
  return gather(context, x, Gather(shape).transpose(order)).reshape(sizes);
}

}  // namespace tercet::ops
