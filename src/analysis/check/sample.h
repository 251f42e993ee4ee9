#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plan/program.h"
#include "tercet/array.h"
#include "tercet/model.h"
#include "tercet/plan.h"

namespace tercet::check {

/// A node of the model's file or a step of the plan, or one of its inputs or weights.
struct Layer {
  enum class Kind { input, weight, move, computation };

  /// Fit for a terminal.
  std::string name;
  /// The operator, "input" or "weight".
  std::string type;
  Kind kind = Kind::move;
  std::vector<int> instructions = {};
  /// Those that are its outputs.
  std::vector<int> results = {};

  /// `layer "fc1" (Gemm)`, `input "x"`.
  std::string title() const;
};

/// A model or a plan with values for its inputs, as a run would compute it.
struct Sample {
  plan::Program program;
  /// For each input of the program: the model's, and then its weights.
  std::vector<Array> inputs;
  std::int64_t batch = 1;
  /// For each result of the program.
  std::vector<std::string> output_names;
  /// In the order in which they are finished.
  std::vector<Layer> layers;
  /// For each instruction, an index into `layers`.
  std::vector<int> owners;

  /// Refuses an input whose values are not of the model's integer type.
  Sample(const Model& model, const NamedArrays& data);
  /// Each instruction that computes is a layer. Public inputs become constants.
  Sample(const Plan& plan, const NamedArrays& given);

  int size() const { return static_cast<int>(program.instructions.size()); }
  const plan::Instruction& operator[](int index) const { return program.instructions[index]; }
  const Layer& layer_of(int index) const { return layers[owners[index]]; }

 private:
  /// Fills in `owners`, and what each layer does.
  void describe_layers();
};

/// True if its result only holds elements of its operands, or public ones.
bool is_move(const plan::Instruction& instruction);

/// True if it turns floating numbers into a result that jumps, as `argmax` and `floor` do.
bool decides(const plan::Program& program, const plan::Instruction& instruction);

}  // namespace tercet::check
