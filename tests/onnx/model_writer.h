#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "support/scratch_folder.h"
#include "tercet/model.h"

namespace tercet::testing {

using Integers = std::vector<std::int64_t>;

/// A length-delimited protobuf field.
std::string field(std::uint32_t number, const std::string& bytes);
std::string integer_field(std::uint32_t number, std::int64_t value);
/// A TensorProto without its data.
std::string tensor_header(const std::string& name, DType dtype, const Shape& shape);

Array floats(const Shape& shape, const std::vector<float>& values);
Array filled(const Shape& shape, float value);
Array integers(const Integers& values);

/// Writes small ONNX files. Lists of names and sizes are separated by spaces.
class ModelWriter {
 public:
  using Attributes =
      std::map<std::string,
               std::variant<int, float, std::string, Integers, std::vector<float>, Array>>;

  explicit ModelWriter(int opset = 17) : opset_(opset) {}

  /// A size is a number, a name, or "_" for an unnamed dimension.
  ModelWriter& input(const std::string& name, const std::string& sizes,
                     DType dtype = DType::float32);
  ModelWriter& output(const std::string& name, DType dtype = DType::float32);
  ModelWriter& initializer(const std::string& name, const Array& value);
  /// `extra` holds more fields of the NodeProto.
  ModelWriter& node(const std::string& type, const std::string& inputs, const std::string& outputs,
                    const Attributes& attributes = {}, const std::string& extra = "");
  /// More fields of the GraphProto.
  ModelWriter& raw(const std::string& fields);

  std::string bytes() const;
  /// Writes the file into `folder()`.
  std::filesystem::path save() const;
  Model load(const ModelOptions& options = {}) const { return Model::load(save(), options); }
  /// The message of `load`, or nothing if it succeeds.
  std::string refusal(const ModelOptions& options = {}) const;

  const ScratchFolder& folder() const { return folder_; }

 private:
  int opset_;
  std::string graph_;
  ScratchFolder folder_;
};

/// Alice owns the model; Bob owns the inputs and receives the outputs.
Plan compile(const Model& model);

/// The first output, under the `plain` protocol.
Array evaluate(const Model& model, const std::vector<Array>& inputs);

}  // namespace tercet::testing
