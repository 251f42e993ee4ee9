#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/value.h"
#include "tercet/array.h"
#include "tercet/shape.h"

// An operator is one entry, in its family's file under operators/. The evaluator, `tercet check`,
// the estimates, the manual's table and the tests of accuracy and range all read that entry.

namespace tercet::plan {

struct Type {
  DType dtype = DType::float32;
  Dims dims;

  friend bool operator==(const Type&, const Type&) = default;
};

/// An operator's public parameters, with axes counted from the front and no defaults left out.
struct Attributes {
  std::map<std::string, Shape, std::less<>> lists = {};
  /// Of a constant.
  std::optional<Array> values = std::nullopt;

  const Shape& list(std::string_view name) const;
  std::int64_t number(std::string_view name) const;
};

/// An instruction's value is its first result. The operator `result` takes one of the others.
template <class T>
struct Results {
  Results(T only) : first(std::move(only)) {}
  Results(T one, std::vector<T> others) : first(std::move(one)), further(std::move(others)) {}

  T first;
  std::vector<T> further;
};

/// What an operator's shape rule is given. It may come from a file, so the rule checks everything.
struct Request {
  std::string_view name;
  std::span<const Type> operands;
  const Attributes& attributes;
  /// The result's type, for the operators that are told it: input, reshape and the like.
  const Type& wanted;
  /// The further results of the first operand's instruction.
  std::span<const Type> further = {};
};

/// What an operator's algorithm is given.
struct Call {
  const ops::Context& context;
  /// The evaluator drops these copies after the call.
  std::span<const ops::Value> operands;
  const Attributes& attributes;
  /// Of the first operand, and of the result.
  DType operand_dtype, dtype;
  Shape shape;
  std::span<const ops::Value> further = {};
};

/// What its reference is given, with the operands in float64. Its shapes have passed the rule.
struct Step {
  std::vector<Array> operands;
  const Attributes& attributes;
  DType dtype;
  Shape shape;
  /// 0 if the operands are integers, whose ties are settled by rule.
  double tie_margin;
  std::span<const Array> further = {};

  const Array& x() const { return operands[0]; }
  const Shape& list(std::string_view name) const { return attributes.list(name); }
  std::int64_t number(std::string_view name) const { return attributes.number(name); }
  Gather source() const { return Gather(x().shape()); }
  Array result(const std::vector<double>& numbers) const { return {shape, numbers}; }

  /// True if fixed point may rightly put the two in either order.
  bool is_tie(double x, double y) const;
};

/// A function that an entry cannot leave out.
template <class Signature>
class Rule : public std::function<Signature> {
 public:
  template <class Callable>
  Rule(Callable callable) : std::function<Signature>(std::move(callable)) {}
};

/// The operator in double precision.
struct Reference {
  Rule<Results<Array>(const Step&)> compute;
  /// True if it uses only what IEEE 754 rounds in one way, and so gives every role the same bits.
  /// Only then are public operands folded: roles whose factors differed would spoil a product.
  Rule<bool(const Step&)> is_portable;
};

/// What an operator needs of its operands, and promises of its result. Its algorithm has the guard
/// enforce the first, and the tests hold it to both.
struct Range {
  enum class Result {
    /// Its operands' own elements, and zeros.
    moved,
    /// On integers it is a polynomial, and so is exact modulo anything.
    polynomial,
    /// Whole numbers, whatever its type.
    whole,
    /// From 0 to 1.
    probability,
    any,
  };
  /// A unit is that of the last fractional bit. It holds at the default settings.
  struct Error {
    double units = 0;
    double relative = 0;
    /// For the manual, if the bound also depends on the operands.
    std::string_view words = {};
    /// The units grow with the largest size in this operand, once that passes 1.
    std::optional<std::size_t> grows_with = {};
  };
  enum class MaxAbs { ignored, applies };

  Range(std::string_view operands, Error largest, Result kind, MaxAbs promise = MaxAbs::ignored)
      : domain(operands), error(largest), result(kind), takes_max_abs(promise == MaxAbs::applies) {}

  /// In the manual's words.
  std::string_view domain;
  Error error;
  Result result;
  /// `Settings::max_abs` speaks of its operands.
  bool takes_max_abs;
};

/// An instruction at one batch size. Sizes are doubles, so that no plan makes them overflow.
struct Shapes {
  std::vector<Shape> operands;
  Shape result;
  const Attributes& attributes;

  double operand_elements() const;
  /// Of an operand or the result.
  double most_elements() const;
};

/// The elements of a shape. An axis of size 0 counts as 1, since tables are made for the others.
double extent(const Shape& shape);

struct Cost {
  // Elements that take memory while it runs. `protocols::MemoryCosts` has the price of each.
  double comparisons = 0;
  double curves = 0;
  double copies = 0;
  double factors = 0;
  double products = 0;
  /// If it is not 0, the words that two holders who interpolate need in place of `curves`.
  double interpolated = 0;

  /// The elements that count against a chunk of rows, beside its live tensors.
  double scratch = 0;
  /// The elements of the largest tensor or table that it makes on the way.
  double largest = 0;
  /// Those of matrix products and convolutions.
  double multiply_adds = 0;
  /// All its work, as so many multiply-adds.
  double operations = 0;
};

/// Valid operands. Their numbers are drawn from `low` to `high`.
struct Example {
  struct Operand {
    DType dtype;
    Shape shape;
    double low, high;
    bool is_public = false;
  };

  std::vector<Operand> operands;
  Attributes attributes = {};
  Type wanted = {};
};

/// What an operator does to the sizes of its numbers, for the choices in ranges.h.
enum class Arithmetic {
  other,
  /// It reads each element once.
  reshaping,
  /// Sums, differences and means.
  sum,
  product,
  matrix_product,
  convolution,
  /// Logarithms too. The result shows the relative error of a small operand.
  root_or_quotient,
  power,
};

struct Operator {
  struct Signature {
    static constexpr int any_number = -1;

    Signature(int count, std::vector<std::string_view> names = {})
        : operand_count(count), attribute_names(std::move(names)) {}

    int operand_count;
    std::vector<std::string_view> attribute_names;
  };

  /// It and the attributes' names are part of the plan format.
  std::string_view name;
  Signature operands;
  Rule<Results<Type>(const Request&)> infer;
  /// The evaluator gives each result its shape.
  Rule<Results<ops::Value>(const Call&)> run;
  Reference reference;
  Range range;
  Rule<Cost(const Shapes&)> cost;
  /// With axes of about this size. The manual gives the cost of the first.
  Rule<std::vector<Example>(std::int64_t size)> examples;

  // Most operators leave these out.
  Arithmetic arithmetic = Arithmetic::other;
  /// For the guard's message, if some operands are wrong in every range: "a division by zero".
  std::string_view domain_fault = {};
};

std::span<const Operator> operators();

/// Refuses an unknown name.
const Operator& operator_named(std::string_view name);

/// The results' types. Refuses operands and attributes that do not suit the operator.
Results<Type> check(const Operator& op, std::span<const Type> operands,
                    const Attributes& attributes, const Type& wanted,
                    std::span<const Type> further = {});

}  // namespace tercet::plan
