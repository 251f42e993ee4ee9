#include "model_writer.h"

#include <array>
#include <fstream>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <sstream>

#include "base/shapes.h"
#include "tercet/error.h"

namespace tercet::testing {
namespace {

std::vector<std::string> words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

int element_type(DType dtype) {
  constexpr std::array numbers{9, 3, 5, 6, 7, 2, 4, 12, 13, 10, 1, 11};  // in the order of DType
  return numbers.at(static_cast<std::size_t>(dtype));
}

std::string float_field(std::uint32_t number, float value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_float(number, value);
  return bytes;
}

std::string tensor(const std::string& name, const Array& value) {
  const auto* data = reinterpret_cast<const char*>(value.bytes().data());
  return tensor_header(name, value.dtype(), value.shape()) +
         field(9, {data, data + value.bytes().size()});
}

std::string declaration(const std::string& name, DType dtype, const std::string& shape) {
  return field(1, name) + field(2, field(1, integer_field(1, element_type(dtype)) + shape));
}

/// The type and value fields of an AttributeProto.
struct AttributeFields {
  std::string operator()(float value) const { return integer_field(20, 1) + float_field(2, value); }
  std::string operator()(int value) const { return integer_field(20, 2) + integer_field(3, value); }
  std::string operator()(const std::string& text) const {
    return integer_field(20, 3) + field(4, text);
  }
  std::string operator()(const Array& value) const {
    return integer_field(20, 4) + field(5, tensor("", value));
  }
  std::string operator()(const std::vector<float>& values) const {
    std::string fields = integer_field(20, 6);
    for (const float value : values) fields += float_field(7, value);
    return fields;
  }
  std::string operator()(const Integers& values) const {
    std::string fields = integer_field(20, 7);
    for (const std::int64_t value : values) fields += integer_field(8, value);
    return fields;
  }
};

}  // namespace

std::string field(std::uint32_t number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(number, bytes);
  return message;
}

std::string integer_field(std::uint32_t number, std::int64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(number, value);
  return message;
}

std::string tensor_header(const std::string& name, DType dtype, const Shape& shape) {
  std::string message = field(8, name) + integer_field(2, element_type(dtype));
  for (const std::int64_t size : shape) message += integer_field(1, size);
  return message;
}

Array floats(const Shape& shape, const std::vector<float>& values) { return {shape, values}; }

Array filled(const Shape& shape, float value) {
  return {shape, std::vector(element_count(shape), value)};
}

Array integers(const Integers& values) { return {{std::ssize(values)}, values}; }

ModelWriter& ModelWriter::input(const std::string& name, const std::string& sizes, DType dtype) {
  std::string shape;
  for (const std::string& size : words(sizes)) {
    const bool is_number = size[0] >= '0' && size[0] <= '9';
    shape += field(1, is_number     ? integer_field(1, std::stoll(size))
                      : size == "_" ? ""
                                    : field(2, size));
  }
  return raw(field(11, declaration(name, dtype, field(2, shape))));
}

ModelWriter& ModelWriter::output(const std::string& name, DType dtype) {
  return raw(field(12, declaration(name, dtype, "")));
}

ModelWriter& ModelWriter::initializer(const std::string& name, const Array& value) {
  return raw(field(5, tensor(name, value)));
}

ModelWriter& ModelWriter::node(const std::string& type, const std::string& inputs,
                               const std::string& outputs, const Attributes& attributes,
                               const std::string& extra) {
  std::string message = field(4, type) + extra;
  for (const std::string& name : words(inputs)) message += field(1, name);
  for (const std::string& name : words(outputs)) message += field(2, name);
  for (const auto& [name, value] : attributes) {
    message += field(5, field(1, name) + std::visit(AttributeFields(), value));
  }
  return raw(field(1, message));
}

ModelWriter& ModelWriter::raw(const std::string& fields) {
  graph_ += fields;
  return *this;
}

std::string ModelWriter::bytes() const {
  return integer_field(1, 8) + field(7, graph_) + field(8, integer_field(2, opset_));
}

std::filesystem::path ModelWriter::save() const {
  std::ofstream(folder_ / "model.onnx", std::ios::binary) << bytes();
  return folder_ / "model.onnx";
}

std::string ModelWriter::refusal(const ModelOptions& options) const {
  try {
    load(options);
    return "";
  } catch (const Error& error) {
    if (error.failure() != Failure::refused) throw;
    return error.what();
  }
}

Plan compile(const Model& model) {
  PlanBuilder builder;
  const Model declared = model.declare(builder, "alice");
  std::vector<Tensor> inputs;
  for (const Model::Port& port : model.inputs()) {
    inputs.push_back(builder.input(port.name, port.dtype, port.dims, "bob"));
  }
  const std::vector<Tensor> outputs = declared(inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    builder.output(model.outputs()[i].name, outputs[i], {"bob"});
  }
  return builder.build();
}

Array evaluate(const Model& model, const std::vector<Array>& inputs) {
  NamedArrays named = model.weights("alice");
  for (std::size_t i = 0; i < inputs.size(); ++i) named[model.inputs().at(i).name] = inputs[i];
  return Session::local({.protocol = "plain"})
      .run(compile(model), named)
      .at(model.outputs()[0].name);
}

}  // namespace tercet::testing
