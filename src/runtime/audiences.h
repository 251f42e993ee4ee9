#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/program.h"

namespace tercet::runtime {

using Recipients = std::vector<RoleId>;

/// For each instruction of a program, the holders who receive an output that depends on it. They
/// alone may learn whether it passed the guard.
class Audiences {
 public:
  /// `outputs` has those of each of the program's results.
  Audiences(const plan::Program& program, std::span<const Recipients> outputs, int holders);

  const std::vector<ops::Audience>& of_instructions() const { return of_instruction_; }

  /// Recipients who are in the same audiences form a group, and share one verdict. This has one
  /// holder of each group.
  const std::vector<ops::Audience>& groups() const { return groups_; }
  /// Places in that list, and -1 for a holder that receives nothing.
  const std::vector<std::int64_t>& group_of_holder() const { return group_of_holder_; }

 private:
  std::vector<ops::Audience> of_instruction_;
  std::vector<ops::Audience> groups_;
  std::vector<std::int64_t> group_of_holder_;
};

}  // namespace tercet::runtime
