#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tercet/array.h"
#include "tercet/encoding.h"
#include "tercet/export.h"
#include "tercet/plan.h"
#include "tercet/session.h"
#include "tercet/shape.h"
#include "tercet/tensor.h"

namespace tercet {

/// By default, a model's numbers are its owner's secret, whatever their type. Only those that serve
/// as structure, or as constants of well-known formulas, are public and written into the plan.
/// docs/models.md has the rules.
struct ModelOptions {
  /// Names of tensors to keep secret all the same.
  std::vector<std::string> make_secret = {};
  /// Names of tensors to publish all the same.
  std::vector<std::string> make_public = {};
  /// Sizes for symbolic dimensions, by name, or as INPUT.AXIS if they have none. Only one, the
  /// batch size, may stay open.
  std::map<std::string, std::int64_t> dimensions = {};
};

/// An ONNX model. Immutable, and cheap to copy.
class TERCET_API Model {
 public:
  struct Port {
    std::string name;
    DType dtype;
    Dims dims;
    /// An input of text is int64, since it comes as hashes. An output of text is uint8, and has a
    /// last axis for the bytes.
    Encoding encoding = Encoding::none;
  };

  /// Refuses a model that cannot run, with a list of all that it does not support.
  static Model load(const std::filesystem::path& path, const ModelOptions& options = {});

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  /// A model that can be called on shared tensors of `session`. In a local or a joint one, the
  /// weights are inputs of `owner`, or else of the first holder.
  Model share(Session& session, const std::string& owner = "") const;
  /// A model that can be called on tensors that are private to `worker`, which sees the weights.
  Model send(Session& session, const std::string& worker) const;
  /// Shares the weights, and has the workers keep them for `Session::query` by `clients`.
  /// `Session::serve` has the rules for a name that is served already.
  void serve(Session& session, const std::string& name,
             const std::vector<std::string>& clients = {}) const;

  /// A model that can be called on tensors of `builder`. The weights become inputs of `owner`,
  /// and the plan notes the options and a digest of the model's public structure.
  Model declare(PlanBuilder& builder, const std::string& owner) const;

  /// The values of the inputs that `declare` made for `owner`, to pass to `Party::run`.
  NamedArrays weights(const std::string& owner) const;

  /// For a model with one input and one output.
  Tensor operator()(const Tensor& input) const;
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;
  /// The same for inputs that went through `encode_input` before they were shared. Only so can
  /// they be texts or missing, and a tree sees all their bits.
  std::vector<Tensor> apply_encoded(const std::vector<Tensor>& inputs) const;

 private:
  friend struct ModelAccess;
  struct Contents;
  explicit Model(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}
  Model with_weights(std::vector<Tensor> weights) const;

  std::shared_ptr<const Contents> contents_;
  std::shared_ptr<const std::vector<Tensor>> weights_;
};

}  // namespace tercet
