#include "worker/client_shares.h"

#include <algorithm>

#include "base/dtype.h"
#include "ops/pieces.h"

namespace tercet::worker {
namespace {

using protocols::Share;

/// Elements that are compared at once, which bounds the memory.
constexpr std::int64_t slice_size = 1 << 18;

/// An input is below 2 to this power in size.
int size_bits_of(const ops::Context& context, DType dtype) {
  if (is_floating(dtype)) return context.input_size_bits();
  const int bits = dtype == DType::boolean ? 1 : 8 * static_cast<int>(element_size(dtype));
  return std::min(is_unsigned(dtype) ? bits : bits - 1, context.input_size_bits());
}

}  // namespace

// Either difference may wrap. But if both read as non-negative, their sum is below the ring's size,
// and so is exactly high - low.
Share is_between(const ops::Context& context, const Share& x, const Share& low, const Share& high) {
  std::vector<Share> slices;
  for (std::int64_t start = 0; start < x.size(); start += slice_size) {
    const Share slice = x.rows(start, std::min(slice_size, x.size() - start));
    const Share sides = ops::reached(
        context, concatenate(std::vector{slice - low, high - slice}, 0), context.ring_bits());
    slices.push_back(
        ops::times(context, sides.rows(0, slice.size()), sides.rows(slice.size(), slice.size())));
  }
  return slices.empty() ? x : concatenate(slices, 0);
}

bool is_narrow(const ops::Context& context, DType dtype) {
  return is_unsigned(dtype) || size_bits_of(context, dtype) < context.input_size_bits();
}

Share within_type(const ops::Context& context, const Share& x, DType dtype) {
  const Share flat = x.reshape({x.size()});
  const Share bound = ops::unit(context, size_bits_of(context, dtype));
  const Share inside =
      is_between(context, flat, is_unsigned(dtype) ? ops::whole(context, 0) : -bound,
                 bound - ops::whole(context, 1));
  return ops::times(context, flat, inside).reshape(x.shape());
}

}  // namespace tercet::worker
