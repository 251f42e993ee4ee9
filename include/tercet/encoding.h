#pragma once

#include <string>
#include <vector>

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/tensor.h"

// Inputs and outputs of a model that fixed point cannot hold as they are. A plan notes their
// encodings, and whatever runs it encodes the arrays that it is given.

namespace tercet {

enum class Encoding {
  /// Ordinary numbers.
  none,
  /// For decision trees: each number, rounded to float32, as an int32 that has the same order. It
  /// may be NaN or infinite.
  float32_order,
  /// For an imputer: numbers below 2^39 in size, with -2^40 in place of NaN.
  marked_missing,
  /// An array of texts is uint8, with a last axis for each text's UTF-8 bytes and zeros after them.
  /// An input goes onto shares as a hash of 60 bits, and an output comes back as such an array.
  text,
};

/// What an input goes onto shares as.
TERCET_API Array encode_input(const Array& values, Encoding encoding);
/// The same from numbers that are on shares already, and so have been rounded to fixed point.
TERCET_API Tensor encode_input(const Tensor& values, Encoding encoding);

/// Refuses a text with a zero byte.
TERCET_API Array array_of_texts(const Shape& shape, const std::vector<std::string>& texts);
TERCET_API std::vector<std::string> texts_in(const Array& bytes);

}  // namespace tercet
