#pragma once

#include <string_view>
#include <vector>

#include "onnx/import/node.h"

// What the operators of the domain ai.onnx.ml share.

namespace tercet::onnx {

template <class T>
Array array_of_list(const std::vector<T>& values) {
  return Array({std::ssize(values)}, values);
}

/// The first input, as [rows, features].
Value read_rows(Node& node);

/// The integers of the attribute `name`, or else those that stand for `classlabels_strings`.
Array read_labels(Node& node, std::string_view name);
/// Of the first class with the highest score in each row.
Value best_label(Node& node, const Array& labels, const Value& scores);

/// The attribute `post_transform`, and what it makes of [rows, scores].
std::string_view read_transform(Node& node);
Value transformed(const Value& scores, std::string_view transform);

}  // namespace tercet::onnx
