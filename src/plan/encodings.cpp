#include "plan/encodings.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "crypto/sha256.h"
#include "plan/operators/recording.h"

namespace tercet {
namespace plan {

std::array<std::int64_t, 2> hash_of_text(std::string_view text) {
  const std::string digits = crypto::sha256_hex(text);
  return {std::stoll(digits.substr(0, 15), nullptr, 16),
          std::stoll(digits.substr(15, 6), nullptr, 16) >> 2};
}

NamedArrays encoded_inputs(const PlanNotes& notes, NamedArrays inputs) {
  for (auto& [name, values] : inputs) {
    try {
      values = encode_input(values, noted_encoding(notes, input_encoding_note + name));
    } catch (const Error& error) {
      refuse("input \"{}\": {}", name, error.what());
    }
  }
  return inputs;
}

}  // namespace plan

Array encode_input(const Array& values, Encoding encoding) {
  if (encoding == Encoding::none) return values;
  if (encoding == Encoding::text) {
    std::vector<std::int64_t> hashes;
    for (const std::string& text : texts_in(values)) hashes.push_back(plan::hash_of_text(text)[0]);
    return {{values.shape().begin(), values.shape().end() - 1}, hashes};
  }
  std::vector<double> numbers = values.astype(DType::float64).to_vector<double>();
  if (encoding == Encoding::float32_order) {
    std::vector<std::int32_t> orders(numbers.size());
    std::ranges::transform(numbers, orders.begin(),
                           [](double x) { return float32_order(static_cast<float>(x)); });
    return {values.shape(), orders};
  }
  for (double& x : numbers) {
    require(std::isnan(x) || std::fabs(x) < -mark_of_missing / 2,
            "it goes to an imputer, and so its numbers must be below 2^39; scale them down");
    if (std::isnan(x)) x = mark_of_missing;
  }
  return {values.shape(), numbers};
}

Tensor encode_input(const Tensor& values, Encoding encoding) {
  require(encoding != Encoding::text,
          "an input of text cannot come from numbers on shares; give it as a clear array");
  return encoding == Encoding::float32_order ? plan::record_real("float32_order", values) : values;
}

}  // namespace tercet
