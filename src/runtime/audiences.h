#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/guard.h"
#include "plan/evaluator.h"

namespace tercet::runtime {

/// For each instruction of a program, the holders who receive an output that depends on it. They
/// alone may learn whether it passed the guard.
class Audiences {
 public:
  /// `outputs` has the recipients of each of the program's results.
  Audiences(const plan::Program& program, std::span<const protocols::Output> outputs, int holders);

  /// Has each check of `evaluation` count for the audience of its instruction. This object and
  /// `context` must outlive the evaluation.
  void separate(const ops::Context& context, plan::Evaluation& evaluation) const;

  /// Recipients who are in the same audiences form a group, and share one verdict. This lists one
  /// of each group.
  const std::vector<RoleId>& representatives() const { return representatives_; }
  /// Places in that list, and -1 for a holder that receives nothing.
  const std::vector<std::int64_t>& group_of_holder() const { return group_of_holder_; }

 private:
  std::vector<ops::Audience> of_instruction_;
  std::vector<RoleId> representatives_;
  std::vector<std::int64_t> group_of_holder_;
};

}  // namespace tercet::runtime
