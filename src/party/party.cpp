#include "tercet/party.h"

#include <utility>

#include "party/party_state.h"

namespace tercet {

NamedArrays Party::State::measured(const std::function<runtime::JobResult()>& work) {
  statistics = {};
  runtime::JobResult result = work();
  runtime::add_run(statistics, {{role, result.record}});
  statistics.reruns = result.reruns;
  return std::move(result.outputs);
}

Party::Party(const PartyOptions& options) : state_(std::make_unique<State>(options)) {}
Party::Party(Party&& other) noexcept = default;
Party& Party::operator=(Party&& other) noexcept = default;
Party::~Party() = default;

NamedArrays Party::run(const Plan& plan, const NamedArrays& inputs) {
  return state_->measured([&] { return state_->participant.run(plan, inputs); });
}

std::map<std::string, std::string> Party::announce(const std::string& text) {
  std::map<std::string, std::string> by_role;
  for (std::string& heard : state_->participant.announce(text))
    by_role.emplace(state_->participant.roster().names()[by_role.size()], std::move(heard));
  return by_role;
}

Statistics Party::statistics() const { return state_->statistics; }

}  // namespace tercet
