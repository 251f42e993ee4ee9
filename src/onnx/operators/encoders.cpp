// The operators that turn categories and missing values into numbers.

#include <cmath>
#include <map>

#include "base/dtype.h"
#include "base/encodings.h"
#include "base/require.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/operators/classical.h"
#include "onnx/operators/operators.h"
#include "tercet/checks.h"

namespace tercet::onnx {
namespace {

/// The list PREFIX_int64s, PREFIX_floats or PREFIX_strings. Only texts go with a form of text.
Array read_list(Node& node, const std::string& prefix, Form form) {
  std::vector<Array> given;
  const auto texts = node.texts(prefix + "_strings");
  if (texts) given.push_back(node.numbers_of(*texts, form));
  if (const auto integers = node.integers(prefix + "_int64s"))
    given.push_back(array_of_list(*integers));
  if (const auto reals = node.reals(prefix + "_floats")) given.push_back(array_of_list(*reals));
  if (given.size() == 1 && given[0].size() > 0 && texts.has_value() == (form >= Form::hash))
    return given[0];
  node.report(fmt::format("it needs one list of {}, of the type that goes with it", prefix));
  return {};
}

/// With a new last axis.
Value equals_each(const Value& x, const Value& keys) {
  Dims dims = x.dims();
  dims.emplace_back(1);
  return equal(reshape(cast(x, keys.dtype()), dims), keys);
}

}  // namespace

Values import_one_hot_encoder(Node& node) {
  const Array categories = read_list(node, "cats", node.input_form());
  const bool allows_unknown = node.flag("zeros", true);
  const Value x = node.input(0);
  const Value matches = equals_each(x, node.stored(categories, "cats"));
  const Value ones = cast(matches, DType::float32);
  if (allows_unknown) return {ones};
  const Tensor counts = sum(cast(matches, DType::int64), {x.rank()}, KeepDims::no).tensor();
  return {requiring(ones.tensor(), greater(counts, constant(Array::scalar<std::int64_t>(0))),
                    Requirement::known)};
}

Values import_label_encoder(Node& node) {
  const Array all_keys = read_list(node, "keys", node.input_form());
  const Array values = read_list(node, "values", node.output_form());
  const std::int64_t integer = node.integer("default_int64").value_or(-1);
  const float real = node.real("default_float").value_or(0);
  const std::string text = node.text("default_string").value_or("_Unused");
  const Array fallback = node.output_form() == Form::label ? node.numbers_of({text}, Form::label)
                         : is_floating(values.dtype())     ? array_of_list(std::vector{real})
                                                           : array_of_list(Integers{integer});
  const Value x = node.input(0);
  require(all_keys.size() == values.size(), "it needs a value for each key");

  // No number on shares is NaN, and of equal keys the last counts.
  std::map<std::string, std::int64_t> last_places;
  const std::vector<double> numbers = all_keys.astype(DType::float64).to_vector<double>();
  const std::size_t size = element_size(all_keys.dtype());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (std::isnan(numbers[i])) continue;
    last_places[{reinterpret_cast<const char*>(&all_keys.bytes()[i * size]), size}] =
        static_cast<std::int64_t>(i);
  }
  Integers places;
  for (const auto& [key, place] : last_places) places.push_back(place);
  const auto kept = [&](const Array& list, std::string_view name) {
    return node.stored(take(Value(Known{list}), array_of_list(places), 0).known()->array, name);
  };
  const Value matches = equals_each(x, kept(all_keys, "keys"));
  const Value otherwise = reshape(node.stored(fallback, "default"), {});
  const Value gains =
      where(matches, subtract(kept(values, "values"), otherwise), number(0, values.dtype()));
  return {add(sum(gains, {x.rank()}, KeepDims::no), otherwise)};
}

Values import_imputer(Node& node) {
  const std::optional<std::vector<float>> reals = node.reals("imputed_value_floats");
  const std::optional<Integers> integers = node.integers("imputed_value_int64s");
  const float real = node.real("replaced_value_float").value_or(0);
  const std::int64_t integer = node.integer("replaced_value_int64").value_or(0);
  const Value x = node.input(0);
  require(reals.has_value() != integers.has_value(), "it needs one list of imputed values");
  const Encoding encoding =
      node.output_form() == Form::order ? Encoding::float32_order : Encoding::none;
  const Array fills =
      reals ? encode_input(array_of_list(*reals), encoding) : array_of_list(integers.value());
  require(x.rank() > 0 && (fills.size() == 1 || x.dims().back() == fills.size()),
          "it needs one imputed value, or one for each feature");
  const Value fill =
      cast(node.stored(fills, reals ? "imputed_value_floats" : "imputed_value_int64s"), x.dtype());
  const bool takes_marks = reals && encoding == Encoding::none;
  const auto is_marked = [&] { return less(x, number(mark_of_missing * 0.75, x.dtype())); };
  if (takes_marks && std::isnan(real)) return {where(is_marked(), fill, x)};
  const Array replaced =
      reals ? encode_input(Array::scalar(real), encoding) : Array::scalar(integer);
  const Value result =
      where(equal(x, cast(node.stored(replaced, "replaced_value"), x.dtype())), fill, x);
  if (!takes_marks) return {result};
  return {requiring(result.tensor(), logical_not(is_marked()).tensor(), Requirement::known)};
}

}  // namespace tercet::onnx
