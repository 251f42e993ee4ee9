#include "runtime/audiences.h"

#include <algorithm>

namespace tercet::runtime {
namespace {

bool includes(ops::Audience audience, RoleId holder) { return (audience >> holder.index & 1) != 0; }

}  // namespace

Audiences::Audiences(const plan::Program& program, std::span<const Recipients> outputs, int holders)
    : of_instruction_(program.instructions.size()), group_of_holder_(holders, -1) {
  ops::Audience recipients = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    ops::Audience& audience = of_instruction_[program.results.at(i)];
    for (const RoleId role : outputs[i]) audience |= ops::Audience{1} << role.index;
    recipients |= audience;
  }
  for (std::size_t index = of_instruction_.size(); index-- > 0;) {
    for (const int operand : program.instructions[index].operands)
      of_instruction_[operand] |= of_instruction_[index];
  }
  for (RoleId holder; holder.index < holders; ++holder.index) {
    if (!includes(recipients, holder)) continue;
    const auto group = std::ranges::find_if(groups_, [&](ops::Audience other) {
      return std::ranges::all_of(of_instruction_, [&](ops::Audience audience) {
        return includes(audience, holder) == ((audience & other) != 0);
      });
    });
    group_of_holder_[holder.index] = group - groups_.begin();
    if (group == groups_.end()) groups_.push_back(ops::Audience{1} << holder.index);
  }
}

}  // namespace tercet::runtime
