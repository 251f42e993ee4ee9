#pragma once

#include <any>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tercet/functions.h"

// A kernel translates one of LibTorch's operators into Tercet's public functions. It reads its
// arguments by their names in the operator's schema, so it serves every form of the operator, and
// needs none of LibTorch's headers.

namespace tercet::backend {

/// The tensors that index some of a tensor's axes, as in x[i, :, j].
struct Indices {
  struct Entry {
    std::int64_t axis;
    Tensor value;
    /// If it is public: its elements, broadcast to `shape`.
    std::optional<Shape> numbers;
  };

  std::vector<Entry> entries;
  /// What they broadcast to.
  Shape shape;
};

class Call {
 public:
  struct Frame;
  using Name = std::string_view;

  explicit Call(Frame& frame) : frame_(frame) {}

  /// False if this form has no such argument, or it is None.
  bool has(Name name) const;
  /// For arguments that the kernel has no need of.
  void ignore(Name name);

  /// A tensor, or a number as a constant. In an element-wise kernel it may not be broadcast yet.
  Tensor tensor(Name name);
  /// The same, but an infinite number becomes one that hides an element from a softmax.
  Tensor filler(Name name);
  /// `x`, which stands for `own`. If `mask` has a public -infinity, the guard checks that the
  /// number in its place stays below all of `x`.
  Tensor maskable(const Tensor& x, Name own, Name mask);
  /// True if it may be an attention mask, which is too large for the scale of a product.
  bool may_be_mask(Name name);
  /// 1 or -1 if it is a number that is infinite or the largest float, and otherwise 0.
  int infinite_sign(Name name);
  /// Refuses a tensor in which a finite number may stand for -infinity.
  void require_finite(Name name);
  std::vector<Tensor> tensors(Name name);
  Shape shape(Name name);
  /// What the tensor's elements are, without reading them.
  DType dtype(Name name);

  double number(Name name, double fallback = 0);
  std::int64_t integer(Name name, std::int64_t fallback = 0);
  /// One entry stands for `count` equal ones.
  Shape list(Name name, std::size_t count = 0);
  std::string text(Name name);
  /// Nothing if it is a secret.
  std::optional<double> public_number(Name name);
  std::optional<Shape> public_integers(Name name);
  /// The value of a CPU tensor without axes that was shared for this call. It is a secret.
  std::optional<double> shared_number(Name name);
  /// True if it is a public tensor, and all its elements are true or all are false, as `truth` is.
  bool is_all(Name name, bool truth);
  /// The integer tensors in a list that indexes "self".
  Indices indices(Name name);
  /// If that list has nothing but one bool tensor: it, in a shape that broadcasts to "self".
  std::optional<Tensor> index_mask(Name name);

  /// Refuses a known integer that is not from 0 to `classes` - 1, or `ignored`.
  void require_labels(Name name, std::int64_t classes, std::optional<std::int64_t> ignored = {});

  /// Public, each true by that chance, and new in each step of a trace.
  Tensor coins(const Shape& shape, double chance);
  /// Secret numbers from 0 to 1, which this program draws and puts where `beside` is.
  Tensor draws(const Shape& shape, const Tensor& beside);
  /// Says that the results derive from a matrix product or convolution.
  void mark_product();
  /// Changes an argument that is not a result.
  void update(Name name, const Tensor& value);

  /// True if a backward pass may follow, so that what it needs is worth keeping.
  bool needs_gradient() const;
  /// Leaves something with a result, for the kernel that gets it as an argument.
  void keep(std::size_t result, const std::string& key, std::any memo);
  /// What was left with an argument, or null.
  template <class T>
  const T* kept(Name name, const std::string& key) {
    return std::any_cast<T>(&memo(name, key));
  }
  /// The same, but if there is none, `make` gives it.
  template <class Make>
  auto recall(Name name, const std::string& key, const Make& make) {
    if (const auto* known = kept<decltype(make())>(name, key)) return *known;
    auto made = make();
    memo(name, key) = made;
    return made;
  }

 private:
  std::any& memo(Name name, const std::string& key);

  Frame& frame_;
};

/// A missing one is an undefined tensor.
using Results = std::vector<std::optional<Tensor>>;

struct Kernel {
  /// An operator with all its forms, or "operator.overload" for one.
  Kernel(std::string op, Tensor (*run)(Call&)) : name(std::move(op)), one(run) {}
  Kernel(std::string op, Results (*run)(Call&)) : name(std::move(op)), many(run) {}

  std::string name;
  Tensor (*one)(Call&) = nullptr;
  Results (*many)(Call&) = nullptr;
  /// Its results have the shape that its tensors broadcast to.
  bool is_elementwise = false;
};

using Kernels = std::vector<Kernel>;

inline Kernels elementwise(Kernels kernels) {
  for (Kernel& kernel : kernels) kernel.is_elementwise = true;
  return kernels;
}

Kernels activation_kernels();
Kernels arithmetic_kernels();
Kernels convolution_kernels();
Kernels indexing_kernels();
Kernels loss_kernels();
Kernels normalization_kernels();
Kernels pooling_kernels();
Kernels recurrent_kernels();
Kernels reduction_kernels();
Kernels resampling_kernels();
Kernels rounding_kernels();
Kernels subscript_kernels();

/// Of `div` with a rounding mode.
Tensor rounded_quotient(Call& c);

}  // namespace tercet::backend
