#include "onnx/import/inputs.h"

#include <algorithm>
#include <set>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/tensors.h"

namespace tercet::onnx {
namespace {

std::string stand_in_name(const std::string& input, std::size_t axis) {
  return fmt::format("{}.{}", input, axis);
}

/// First axes that the file leaves unnamed are taken to be one and the same batch size.
bool is_unnamed_first_axis(const std::vector<DeclaredInput>& inputs, const std::string& name) {
  return std::ranges::any_of(
      inputs, [&](const DeclaredInput& input) { return name == stand_in_name(input.name, 0); });
}

template <class Names>
std::string listed(const Names& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + in_quotes(name);
  return text.empty() ? "none" : text;
}

std::string pattern_of(const DeclaredInput& input) {
  std::string text;
  for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += input.shape[axis] < 0 ? printable(input.dimension_names[axis])
                                  : std::to_string(input.shape[axis]);
  }
  return "[" + text + "]";
}

void measure_one(const DeclaredInput& input, const Shape& shape, Sizes& sizes) {
  const auto fits = [](std::int64_t declared, std::int64_t size) {
    return declared < 0 || declared == size;
  };
  require(std::ranges::equal(input.shape, shape, fits),
          "the input {} has the shape {}, but the model takes {}", in_quotes(input.name),
          to_string(shape), pattern_of(input));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (input.shape[axis] >= 0) continue;
    const std::string& name = input.dimension_names[axis];
    const std::int64_t size = sizes.emplace(name, shape[axis]).first->second;
    require(size == shape[axis],
            "the input {} has the shape {}, but the model takes {}, and {} is {} elsewhere",
            in_quotes(input.name), to_string(shape), pattern_of(input), printable(name), size);
  }
}

}  // namespace

DeclaredInput describe(const Declaration& input, Encoding encoding) {
  require(input.element_type != 0, "the input {} is not a tensor", in_quotes(input.name));
  const std::optional<DType> dtype =
      encoding == Encoding::text ? DType::int64 : dtype_for(input.element_type);
  if (!dtype) {
    refuse("the input {} has the element type {}, which is not supported", in_quotes(input.name),
           type_name(input.element_type));
  }
  if (!input.shape || input.shape->size() > most_axes) {
    refuse("the input {} must declare a shape of at most {} axes", in_quotes(input.name),
           most_axes);
  }
  DeclaredInput described{input.name, *dtype, {}, {}, encoding};
  for (const auto& [size, name] : *input.shape) {
    const bool unnamed = name.empty() || name == "?";
    const std::string key = unnamed ? stand_in_name(input.name, described.shape.size()) : name;
    described.shape.push_back(std::max<std::int64_t>(size, -1));
    described.dimension_names.push_back(size < 0 ? key : "");
  }
  return described;
}

std::vector<Model::Port> settle(const std::vector<DeclaredInput>& inputs, const Sizes& sizes) {
  std::set<std::string> names;
  for (const DeclaredInput& input : inputs) {
    names.insert(input.dimension_names.begin(), input.dimension_names.end());
  }
  names.erase("");
  for (const auto& [name, size] : sizes) {
    require(names.contains(name), "it has no symbolic dimension {}; it has {}", in_quotes(name),
            listed(names));
    require(size >= 0, "the dimension {} cannot have the size {}", in_quotes(name), size);
  }
  std::erase_if(names, [&](const std::string& name) { return sizes.contains(name); });
  const auto unnamed = [&](const std::string& name) { return is_unnamed_first_axis(inputs, name); };
  require(names.size() <= 1 || std::ranges::all_of(names, unnamed),
          "the dimensions {} are symbolic; give a size to all of them but the batch size",
          listed(names));

  std::vector<Model::Port> ports;
  for (const DeclaredInput& input : inputs) {
    Dims dims = to_dims(input.shape);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      const std::string& name = input.dimension_names[axis];
      if (!name.empty()) dims[axis] = sizes.contains(name) ? sizes.at(name) : Dim::batch();
    }
    ports.push_back({input.name, input.dtype, dims, input.encoding});
  }
  return ports;
}

Sizes measure(const std::vector<DeclaredInput>& inputs, const std::map<std::string, Shape>& shapes,
              Sizes sizes) {
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const DeclaredInput& input : inputs) names.push_back(input.name);
  for (const auto& [name, shape] : shapes) {
    require(std::ranges::count(names, name) != 0, "the model has no input {}; it has {}",
            in_quotes(name), listed(names));
  }
  for (const DeclaredInput& input : inputs) {
    require(shapes.contains(input.name), "the model's input {} is not given",
            in_quotes(input.name));
    measure_one(input, shapes.at(input.name), sizes);
  }
  return sizes;
}

std::vector<std::string> batch_names(const std::vector<DeclaredInput>& inputs, const Sizes& sizes) {
  std::vector<std::string> names;
  for (const DeclaredInput& input : inputs) {
    if (input.shape.empty() || input.shape[0] >= 0) continue;
    const std::string& name = input.dimension_names[0];
    const bool joins = names.empty() || (is_unnamed_first_axis(inputs, names[0]) &&
                                         is_unnamed_first_axis(inputs, name) &&
                                         sizes.at(name) == sizes.at(names[0]));
    if (joins && sizes.at(name) > 0) names.push_back(name);
  }
  return names;
}

}  // namespace tercet::onnx
