#pragma once

#include <any>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/place.h"
#include "plan/program.h"
#include "tercet/tensor.h"

// What public tensors are handles to: recorded operations that have not become a program yet.

namespace tercet {
namespace plan {

/// Stands for one session or plan builder. Tensors of different homes do not mix.
struct TensorOwner {
  /// What the bits of a `Place` stand for.
  std::vector<std::string> holders = {};
  /// Given a tensor that waits for a long chain of operations, which it may run.
  std::function<void(const Tensor&)> on_backlog = {};
  /// Of a session.
  std::weak_ptr<void> client = {};
};

struct Node {
  const Operator* op;
  std::vector<std::shared_ptr<Node>> operands;
  Attributes attributes;
  Type type;
  /// The types of its results after the first, and the nodes that `record_all` made for them.
  std::vector<Type> further;
  std::vector<std::weak_ptr<Node>> further_nodes;
  /// Null if it derives from constants alone.
  std::shared_ptr<const TensorOwner> home;
  Place place = on_shares;
  /// The longest chain of operations that has to run before it has a value.
  int backlog = 0;
  /// A session keeps here what stands for the value of an input.
  std::any stored = {};

  ~Node();

  /// Lets go of how it was computed. From now on it is an input.
  void store(std::any value);
};

/// Checks an operation, and gives its result.
Tensor record(std::string_view name, const std::vector<Tensor>& operands,
              Attributes attributes = {}, const Type& wanted = {});

/// The same for all its results.
Results<Tensor> record_all(std::string_view name, const std::vector<Tensor>& operands,
                           Attributes attributes = {}, const Type& wanted = {});

Tensor make_input(std::shared_ptr<const TensorOwner> home, const Type& type,
                  Place place = on_shares);

struct Trace {
  Program program;
  /// For each instruction.
  std::vector<std::shared_ptr<Node>> nodes;
};

/// The program that computes `results`. Its inputs are `inputs`, then any others that it meets.
Trace trace(std::span<const Tensor> results, std::span<const Tensor> inputs = {});

/// The same for a session, which forgets an instruction once it has run. So the program also takes
/// each further result of its instructions that is still in use.
Trace trace_with_further(std::span<const Tensor> results);

}  // namespace plan

struct TensorAccess {
  static Tensor wrap(std::shared_ptr<plan::Node> node);
  static const std::shared_ptr<plan::Node>& node(const Tensor& tensor);
};

}  // namespace tercet
