#include "tercet/party.h"

#include <utility>

#include "party/participant.h"

namespace tercet {

struct Party::State {
  explicit State(const PartyOptions& options) : role(options.role), participant(options) {}

  std::string role;
  party::Participant participant;
  Statistics statistics;
};

Party::Party(const PartyOptions& options) : state_(std::make_unique<State>(options)) {}
Party::Party(Party&& other) noexcept = default;
Party& Party::operator=(Party&& other) noexcept = default;
Party::~Party() = default;

NamedArrays Party::run(const Plan& plan, const NamedArrays& inputs) {
  state_->statistics = {};
  session::JobResult result = state_->participant.run(plan, inputs);
  session::add_run(state_->statistics, {{state_->role, result.record}});
  return std::move(result.outputs);
}

Statistics Party::statistics() const { return state_->statistics; }

}  // namespace tercet
