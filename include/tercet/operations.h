#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/shape.h"
#include "tercet/tensor.h"

// Names, broadcasting and negative axes follow NumPy. Where a floating tensor meets an integer
// one, the result is floating. docs/numerics.md gives the range and error of each operation.

namespace tercet {

/// A public value: it is written into the plan, and every role sees it.
TERCET_API Tensor constant(const Array& value);

/// Refused if it would round or narrow: from a floating type to an integer one, say.
TERCET_API Tensor astype(const Tensor& x, DType dtype);

/// Converts to any type, as C does: a fraction is dropped, an integer wraps at the size of a
/// narrower type, and all but zero is true. Unless `astype` would do, that costs comparisons.
TERCET_API Tensor cast(const Tensor& x, DType dtype);

// Arithmetic

TERCET_API Tensor add(const Tensor& x, const Tensor& y);
TERCET_API Tensor subtract(const Tensor& x, const Tensor& y);
TERCET_API Tensor multiply(const Tensor& x, const Tensor& y);
TERCET_API Tensor negative(const Tensor& x);
TERCET_API Tensor matmul(const Tensor& x, const Tensor& y);
TERCET_API Tensor relu(const Tensor& x);
struct Rectified {
  Tensor values, is_positive;
};
/// `relu` and its slope, from one comparison.
TERCET_API Rectified rectify(const Tensor& x);
TERCET_API Tensor maximum(const Tensor& x, const Tensor& y);
TERCET_API Tensor minimum(const Tensor& x, const Tensor& y);
/// `high` wins if it is below `low`.
TERCET_API Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high);
TERCET_API Tensor abs(const Tensor& x);
/// -1, 0 or 1, in the type of `x`.
TERCET_API Tensor sign(const Tensor& x);
TERCET_API Tensor floor(const Tensor& x);
TERCET_API Tensor ceil(const Tensor& x);

// Comparisons give bool tensors, which the logical functions and `where` take.

TERCET_API Tensor less(const Tensor& x, const Tensor& y);
TERCET_API Tensor less_equal(const Tensor& x, const Tensor& y);
TERCET_API Tensor greater(const Tensor& x, const Tensor& y);
TERCET_API Tensor greater_equal(const Tensor& x, const Tensor& y);
TERCET_API Tensor equal(const Tensor& x, const Tensor& y);
TERCET_API Tensor not_equal(const Tensor& x, const Tensor& y);
TERCET_API Tensor logical_not(const Tensor& x);
TERCET_API Tensor logical_and(const Tensor& x, const Tensor& y);
TERCET_API Tensor logical_or(const Tensor& x, const Tensor& y);
TERCET_API Tensor logical_xor(const Tensor& x, const Tensor& y);
/// `x` where `condition` holds, and `y` elsewhere.
TERCET_API Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y);

// Reductions. No axes means all of them.

using Axes = std::vector<std::int64_t>;
enum class KeepDims { no, yes };
/// Which of several equal candidates `argmax` and `argmin` name.
enum class Ties { first, last };

TERCET_API Tensor sum(const Tensor& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
/// Floating, even for integers.
TERCET_API Tensor mean(const Tensor& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
TERCET_API Tensor max(const Tensor& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
TERCET_API Tensor argmax(const Tensor& x, std::int64_t axis, KeepDims keep = KeepDims::no,
                         Ties ties = Ties::first);
TERCET_API Tensor min(const Tensor& x, const Axes& axes = {}, KeepDims keep = KeepDims::no);
TERCET_API Tensor argmin(const Tensor& x, std::int64_t axis, KeepDims keep = KeepDims::no,
                         Ties ties = Ties::first);
/// The squared deviations from the mean, summed and divided by their number less `correction`.
TERCET_API Tensor variance(const Tensor& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
                           std::int64_t correction = 0);
/// Each element plus all before it along `axis`.
TERCET_API Tensor cumsum(const Tensor& x, std::int64_t axis);

// Sorting. Equal elements keep their order.

enum class Order { ascending, descending };

struct TopK {
  Tensor values;
  Tensor indices;
};

TERCET_API Tensor sort(const Tensor& x, std::int64_t axis = -1, Order order = Order::ascending);
TERCET_API Tensor argsort(const Tensor& x, std::int64_t axis = -1, Order order = Order::ascending);
/// The first `count` in that order. A member that is not used costs nothing.
TERCET_API TopK top_k(const Tensor& x, std::int64_t count, std::int64_t axis = -1,
                      Order order = Order::descending);

// Look-up by secret integers, of which negative ones count from the end. Each index costs a pass
// over the whole axis.

TERCET_API Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis = 0);
/// `indices` has the rank of `x`, and broadcasts with it on the other axes.
TERCET_API Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis);
/// Bool, with a new last axis that is true at each label. Needs 0 <= label < `classes`.
TERCET_API Tensor one_hot(const Tensor& labels, std::int64_t classes);

// Convolution and pooling, on tensors of shape [batch, channels, spatial axes...]

/// How a kernel slides. Each list has one entry for each spatial axis; an empty one means strides
/// and dilations of 1, and no padding.
struct Window {
  Shape strides = {};
  Shape dilations = {};
  Shape pads_before = {};
  Shape pads_after = {};
};

struct PoolOptions {
  Window window = {};
  /// Adds a last window that overhangs the padding, if it starts before the trailing padding.
  bool ceil_mode = false;
  /// For `average_pool`: padding counts toward the divisor. An overhang never does.
  bool count_padding = false;
};

/// `weights` is [output channels, input channels / groups, kernel axes...].
TERCET_API Tensor conv(const Tensor& x, const Tensor& weights, const Window& window = {},
                       std::int64_t groups = 1);
TERCET_API Tensor max_pool(const Tensor& x, const Shape& kernel, const PoolOptions& options = {});
TERCET_API Tensor average_pool(const Tensor& x, const Shape& kernel,
                               const PoolOptions& options = {});

// Moving elements. These cost no communication.

/// One entry of `dims` may be -1, for whatever size is left.
TERCET_API Tensor reshape(const Tensor& x, const Dims& dims);
/// No axes reverses them.
TERCET_API Tensor transpose(const Tensor& x, const Axes& axes = {});
TERCET_API Tensor broadcast_to(const Tensor& x, const Dims& dims);
TERCET_API Tensor concatenate(const std::vector<Tensor>& parts, std::int64_t axis = 0);
/// Python's `start:stop:step` along one axis, with its negative and out-of-range bounds.
TERCET_API Tensor slice(const Tensor& x, std::int64_t axis, std::int64_t start,
                        std::int64_t stop = std::numeric_limits<std::int64_t>::max(),
                        std::int64_t step = 1);
/// Picks along `axis` by public indices; negative ones count from the end.
TERCET_API Tensor take(const Tensor& x, const Array& indices, std::int64_t axis = 0);
/// Adds zeros. `before` and `after` have one entry for each axis.
TERCET_API Tensor pad(const Tensor& x, const Shape& before, const Shape& after);

// Operators. A plain number is a public constant.

template <class T>
concept Number = std::is_arithmetic_v<T>;

inline Tensor operator+(const Tensor& x, const Tensor& y) { return add(x, y); }
inline Tensor operator-(const Tensor& x, const Tensor& y) { return subtract(x, y); }
inline Tensor operator*(const Tensor& x, const Tensor& y) { return multiply(x, y); }
inline Tensor operator-(const Tensor& x) { return negative(x); }

Tensor operator+(const Tensor& x, Number auto y) { return x + constant(Array::scalar(y)); }
Tensor operator-(const Tensor& x, Number auto y) { return x - constant(Array::scalar(y)); }
Tensor operator*(const Tensor& x, Number auto y) { return x * constant(Array::scalar(y)); }
Tensor operator/(const Tensor& x, Number auto y) { return x * (1.0 / static_cast<double>(y)); }
Tensor operator+(Number auto x, const Tensor& y) { return y + x; }
Tensor operator-(Number auto x, const Tensor& y) { return constant(Array::scalar(x)) - y; }
Tensor operator*(Number auto x, const Tensor& y) { return y * x; }

}  // namespace tercet
