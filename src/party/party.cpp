#include "tercet/party.h"

#include <utility>

#include "party/party_state.h"

namespace tercet {

NamedArrays Party::State::measured(const std::function<session::JobResult()>& work) {
  statistics = {};
  session::JobResult result = work();
  session::add_run(statistics, {{role, result.record}});
  return std::move(result.outputs);
}

Party::Party(const PartyOptions& options) : state_(std::make_unique<State>(options)) {}
Party::Party(Party&& other) noexcept = default;
Party& Party::operator=(Party&& other) noexcept = default;
Party::~Party() = default;

NamedArrays Party::run(const Plan& plan, const NamedArrays& inputs) {
  return state_->measured([&] { return state_->participant.run(plan, inputs); });
}

Statistics Party::statistics() const { return state_->statistics; }

}  // namespace tercet
