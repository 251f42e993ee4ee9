#pragma once

#include <any>
#include <memory>
#include <span>
#include <vector>

#include "plan/program.h"
#include "tercet/tensor.h"

// What public tensors are handles to: recorded operations that have not become a program yet.

namespace tercet {
namespace plan {

/// Stands for one session or plan builder. Tensors of different homes do not mix.
struct Home {};

struct Node {
  const Operator* op;
  std::vector<std::shared_ptr<Node>> operands;
  Attributes attributes;
  Type type;
  /// Null if it derives from constants alone.
  std::shared_ptr<const Home> home;
  /// Expires with the last `Tensor` that stands for this node.
  std::weak_ptr<void> handle = {};
  /// A session keeps the shares of an input here.
  std::any stored = {};

  ~Node();

  /// Lets go of how it was computed. From now on it is an input.
  void store(std::any shares);
};

/// Checks an operation, and gives its result.
Tensor record(std::string_view name, const std::vector<Tensor>& operands,
              Attributes attributes = {}, const Type& wanted = {});

Tensor make_input(std::shared_ptr<const Home> home, const Type& type);

struct Trace {
  Program program;
  /// For each instruction.
  std::vector<std::shared_ptr<Node>> nodes;
};

/// The program that computes `results`. Its inputs are `inputs`, then any others that it meets.
Trace trace(std::span<const Tensor> results, std::span<const Tensor> inputs = {});

}  // namespace plan

struct TensorAccess {
  static Tensor wrap(std::shared_ptr<plan::Node> node);
  static const std::shared_ptr<plan::Node>& node(const Tensor& tensor);
};

}  // namespace tercet
