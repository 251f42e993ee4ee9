#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/shape.h"
#include "tercet/tensor.h"

namespace tercet {

/// A public description of a computation: its inputs and their owners, its instructions, and its
/// outputs and their recipients. It holds no secret. Immutable, and cheap to copy.
class TERCET_API Plan {
 public:
  struct Input {
    enum class Kind {
      /// Its owner brings it to each run.
      secret,
      /// Every role is given it, and computes on it in double precision. It has no owner.
      public_value,
      /// A secret whose next value is the output of the same name. It starts as its owner's, or
      /// without one as zeros.
      state,
    };

    std::string name;
    DType dtype;
    Dims dims;
    std::string owner;
    Kind kind = Kind::secret;
  };
  struct Output {
    std::string name;
    DType dtype;
    Dims dims;
    std::vector<std::string> recipients;
  };

  /// Records `function` once, on a placeholder for each input. A result with the name of an input
  /// is that input's next value, or state, and goes to its owner. The others go to `recipients`.
  static Plan trace(const std::vector<Input>& inputs,
                    const std::function<NamedTensors(const NamedTensors&)>& function,
                    const std::vector<std::string>& recipients);

  /// Checks every instruction, as if it were being recorded.
  static Plan from_json(std::string_view text);
  static Plan load(const std::filesystem::path& path);

  /// In the lowest version of the format that can hold the plan, so that no upgrade changes its
  /// hash.
  std::string to_json() const;
  /// Writes `to_json()`, whole or not at all.
  void save(const std::filesystem::path& path) const;
  /// The SHA-256 of `to_json()`, in hexadecimal. Roles compare it before any input is shared.
  std::string sha256() const;

  const std::vector<Input>& inputs() const;
  const std::vector<Output>& outputs() const;
  /// Public remarks that do not change the computation.
  const std::map<std::string, std::string>& notes() const;
  /// True if each row of the batch is computed without the others, so that rows can run apart.
  bool has_independent_rows() const;
  /// The same plan with numbers for the open sizes that `sizes` names.
  Plan with_sizes(const Sizes& sizes) const;

  /// Records the plan's instructions on `arguments`, one for each input and in their order, and
  /// returns its outputs. The arguments settle the open sizes, or pass on their own.
  std::vector<Tensor> apply(const std::vector<Tensor>& arguments) const;
  /// The same by name. Inputs that are not among `arguments` come from `state`, and an output with
  /// the name of one of those replaces it there instead of being returned.
  NamedTensors call(const NamedTensors& arguments, NamedTensors& state) const;

 private:
  friend struct PlanAccess;
  struct Contents;
  explicit Plan(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

/// Makes a plan: declare the inputs, compute with them, and name the outputs.
class TERCET_API PlanBuilder {
 public:
  PlanBuilder();
  PlanBuilder(PlanBuilder&& other) noexcept;
  PlanBuilder& operator=(PlanBuilder&& other) noexcept;
  ~PlanBuilder();

  /// A secret that the holder `owner` brings to each run.
  Tensor input(const std::string& name, DType dtype, const Dims& dims, const std::string& owner);
  /// A value that all roles are given for each run, such as a threshold or a rate.
  Tensor public_input(const std::string& name, DType dtype, const Dims& dims);
  /// A secret that `update` gives its next value. Without an `owner` it starts as zeros.
  Tensor state(const std::string& name, DType dtype, const Dims& dims,
               const std::string& owner = "");
  /// An output with the name of a state, which need have no recipient.
  void update(const std::string& name, const Tensor& next,
              const std::vector<std::string>& recipients = {});
  /// Only the holders in `recipients` learn `value`.
  void output(const std::string& name, const Tensor& value,
              const std::vector<std::string>& recipients);
  void note(const std::string& key, const std::string& text);

  /// Keeps every input, and the instructions that an output depends on.
  Plan build() const;

 private:
  struct Draft;
  std::unique_ptr<Draft> draft_;
};

}  // namespace tercet
