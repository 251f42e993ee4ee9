// The request that runs a proposal, and the owners' approvals of it.

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "committee/codec.h"
#include "crypto/sha256.h"
#include "io/columns.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "tables/query/plans.h"
#include "worker/executor.h"
#include "worker/ports.h"
#include "worker/proposal.h"
#include "worker/table_policy.h"

namespace tercet::worker {
namespace {

using plan::on_shares;

/// In place of a `Committee::share_digest`, for taking turns at a plan's count of runs.
const std::string runs_scope = "runs";

/// Tables with the same names in different orders would be joined wrongly. Empty if there are none.
std::string mismatch_of_headers(const committee::Vote& vote) {
  std::map<std::string, committee::Header> first;
  for (const committee::Ballot& ballot : vote.ballots) {
    for (const committee::Header& header : ballot.headers) {
      const committee::Header& other = first.emplace(header.names, header).first->second;
      if (other.order == header.order) continue;
      return fmt::format(
          "{} and {} have the same columns in different orders; ask their owners to give both the "
          "same `columns`",
          other.table, header.table);
    }
  }
  return "";
}

/// By `budget_key`: what will have been spent of each table's budget. It sets `refusal` if one has
/// too little left.
std::map<std::string, std::int64_t> budgets_after(const committee::Vote& vote,
                                                  std::string& refusal) {
  std::map<std::string, std::int64_t> spent, after;
  for (const committee::Ballot& ballot : vote.ballots) {
    for (const auto& [table, count] : ballot.budgets_spent)
      spent[table] = std::max(spent[table], count);
  }
  for (const committee::Ballot& ballot : vote.ballots) {
    for (const auto& [table, budget] : ballot.budgets) {
      const std::int64_t left = std::max<std::int64_t>(budget.runs - spent[table], 0);
      if (budget.cost <= left) {
        after[budget_key(table)] = spent[table] + std::max<std::int64_t>(budget.cost, 0);
        continue;
      }
      refusal = fmt::format(
          "the query takes an epsilon of {} from {}, which has {} left; take less, or ask its "
          "owner for more",
          epsilon_of(budget.cost), printable(table, 200), epsilon_of(left));
    }
  }
  return after;
}

}  // namespace

Executor::Work Executor::prepare(const Run& request) {
  require(request.plan.has_value(), "the request is malformed");
  const Plan& plan = *request.plan;
  require_proposed_for(plan, committee_, client_);
  require_sizes_of(plan, request.sizes);
  const std::int64_t batch = batch_in(request.sizes);
  const plan::Program program =
      plan::fix_all_but_batch(plan::optimize(PlanAccess::program(plan)), request.sizes);
  limits().require_room(roster(), program, batch, held_bytes_);

  const std::set<std::string> brought(request.brought.begin(), request.brought.end());
  std::vector<plan::Type> brought_types;
  std::vector<RoleTensor> inputs;  // those that are brought are blank, and on shares
  Label label;
  for (const Plan::Input& input : plan.inputs()) {
    const plan::Type type = type_at(input, request.sizes);
    if (input.kind == Plan::Input::Kind::public_value) {
      const auto given = request.public_inputs.find(input.name);
      require(given != request.public_inputs.end() && to_dims(given->second.shape()) == type.dims,
              "the request is malformed");
      inputs.push_back({type, on_shares, runtime::public_value(input, given->second)});
      continue;
    }
    require(!input.owner.empty(),
            "the state \"{}\" has no owner, and a run keeps nothing; use `Plan::call`", input.name);
    if (brought.contains(input.name)) {
      brought_types.push_back(type);
      inputs.push_back(runtime::Runner::blank(roster(), type));
      label.insert({client_});
      continue;
    }
    const std::optional<std::string> version = version_of(plan, input);
    require(version.has_value(), "input \"{}\" was not given, and is not published data",
            input.name);
    const RoleId owner = roster().holder(input.owner, "the owner of input \"" + input.name + '"');
    const Source source{committee_.role(owner), published_name(input), version.value()};
    inputs.push_back(published(source, type, owner));
    label.insert(source);
  }
  require_data(brought_types, client_tensors_.entrance());
  policy().require_committee(label, committee_);
  const committee::Ballot own{
      .approval = approval_of(request, label),
      .headers = headers_of(request),
      .budgets = check_tables(policy(), plan, label, client_, roster().settings())};
  require_same_data(request);
  runtime::Runner::check(roster(), program, inputs, {{.batch = batch}});

  return [this, &request, &plan, program, inputs, label, own, batch]() mutable {
    if (!spend_runs(plan, own)) return;
    auto data = data_->begin();
    for (RoleTensor& input : inputs) {
      if (input.value.is_public()) continue;
      input = input.place == on_shares
                  ? client_tensors_.take_input(input.type, *data++, Checked::always)
                  : runner_.move(input, on_shares);
    }
    answer(program, std::move(inputs), evaluation_of(program, batch),
           {"run", client_, client_, outputs_at(plan, request.sizes), label, plan.sha256(),
            own.approval.has_value()});
  };
}

/// Nothing if the client may see this worker's data anyway.
std::optional<committee::Approval> Executor::approval_of(const Run& request,
                                                         const Label& label) const {
  const Source* source = policy().forbidden(label, client_);
  if (source == nullptr) return std::nullopt;
  const Plan& plan = request.plan.value();
  Approvals approvals;
  try {
    approvals = policy().approvals();
  } catch (const Error& error) {
    state_.notice(fmt::format("no plan is approved until this is mended: {}", error.what()));
    refuse("its approvals cannot be read; its own log has the cause");
  }
  const auto approval = approvals.find(plan.sha256());
  require(approval != approvals.end(),
          "{} may not see a value that derives from {}, and the plan {} is not approved; save what "
          "`propose` gives, and ask {} to approve it",
          client_.name, source->describe(), plan.sha256(), policy().self.name);

  // The owner approved who brings what and who learns what, as the plan states it.
  const std::set<std::string> brought(request.brought.begin(), request.brought.end());
  for (const Plan::Input& input : plan.inputs()) {
    require(
        !brought.contains(input.name) || (input.owner == client_.name && !version_of(plan, input)),
        "in the approved plan, input \"{}\" comes from {}, so the client may not bring it",
        input.name, input.owner);
  }
  for (const Plan::Output& output : plan.outputs()) {
    require(std::ranges::count(output.recipients, client_.name) == 1,
            "in the approved plan, output \"{}\" is not for {}", output.name, client_.name);
  }

  // Each row of a batch gets an answer of its own, so it is a run unless the owner knew their
  // number. The same holds for any other open size.
  Sizes chosen;
  for (const Plan::Input& input : plan.inputs()) {
    for (const Dim& dim : input.dims) {
      if (dim.is_open()) chosen.emplace(dim.name(), request.sizes.at(std::string(dim.name())));
    }
  }
  if (batch_of(plan)) chosen.erase(batch_name);
  for (const Plan::Input* input : own_inputs(request)) {
    for (const Dim& dim : input->dims) chosen.erase(std::string(dim.name()));
  }
  Shape rows;
  for (const auto& [name, size] : chosen) rows.push_back(std::max<std::int64_t>(size, 1));
  return committee::Approval{approval->second, element_count(rows)};
}

/// Those that stand for this worker's published data.
std::vector<const Plan::Input*> Executor::own_inputs(const Run& request) const {
  std::vector<const Plan::Input*> inputs;
  for (const Plan::Input& input : request.plan.value().inputs()) {
    if (input.owner == policy().self.name && std::ranges::count(request.brought, input.name) == 0)
      inputs.push_back(&input);
  }
  return inputs;
}

/// Refuses a plan that names other columns than a table has.
std::vector<committee::Header> Executor::headers_of(const Run& request) const {
  std::vector<committee::Header> headers;
  for (const Plan::Input* input : own_inputs(request)) {
    const std::string table = input->owner + '/' + published_name(*input);
    io::Names names = policy().datasets.at(published_name(*input)).columns;
    std::ranges::transform(names, names.begin(), io::normal_name);
    const io::Names wanted = io::recorded_columns(request.plan.value().notes(), input->name);
    require(names.empty() || wanted.empty() ||
                std::ranges::equal(names, wanted, {}, {}, io::normal_name),
            "the plan takes the columns {}, and {} has others, or another order; ask {} to set "
            "its `columns`",
            io::listed(wanted), table, input->owner);
    if (names.size() < 2) continue;
    const std::string order = crypto::sha256_hex(committee::encode(names));
    std::ranges::sort(names);
    headers.push_back({table, crypto::sha256_hex(committee::encode(names)), order});
  }
  return headers;
}

/// Refuses a proposal that was made for other contents of this worker's data.
void Executor::require_same_data(const Run& request) const {
  const Plan& plan = request.plan.value();
  for (const Plan::Input* input : own_inputs(request)) {
    const std::string name = published_name(*input);
    require(stamp_of(plan, *input).value_or(state_.runs.first_stamp_of(name)) ==
                state_.runs.stamp_of(policy().datasets.at(name)),
            "{0}/{1} has changed since the plan was proposed, or {0} has lost its count of runs; "
            "propose it again",
            input->owner, name);
  }
  const std::optional<std::string> batch = batch_of(plan);
  require(!batch || batch == std::to_string(batch_in(request.sizes)),
          "the plan was proposed for a batch of {}, not {}; propose it again",
          printable(batch.value_or(""), 20), batch_in(request.sizes));
}

/// Every worker counts every approved run and every table's budget, and the highest count holds. So
/// one store that is lost or restored gives nothing back. Returns false, with the refusal set, if
/// too little is left.
bool Executor::spend_runs(const Plan& proposal, committee::Ballot own) {
  const std::string plan = proposal.sha256();
  const bool is_query = proposal.notes().contains(tables::query_note);
  // All queries take turns, since they may share a budget.
  const committee::Vote result = take_turn(runs_scope, is_query ? tables::query_note : plan, [&] {
    own.runs_spent = state_.runs.spent(plan);
    for (const Plan::Input& input : proposal.inputs()) {
      const std::string table = tables::table_of_part(input.name);
      if (is_query) own.budgets_spent[table] = state_.runs.spent(budget_key(table));
    }
    return own;
  });
  const std::shared_ptr<void> turn = std::exchange(finding_.lock, {});
  reply_.refusal = result.refusal.empty() ? mismatch_of_headers(result) : result.refusal;
  if (!reply_.refusal.empty()) return false;
  std::map<std::string, std::int64_t> counts = budgets_after(result, reply_.refusal);
  if (!reply_.refusal.empty()) return false;

  const std::int64_t spent =
      std::ranges::max(result.ballots, {}, &committee::Ballot::runs_spent).runs_spent;
  std::int64_t cost = 0;
  for (RoleId role; role.index < committee_.size(); ++role.index) {
    const std::optional<committee::Approval>& given = result.ballots[role.index].approval;
    if (!given) continue;
    cost = std::max(cost, given->cost);
    const std::int64_t left = given->runs - spent;
    if (given->cost <= left) continue;
    reply_.refusal = fmt::format(
        "{} refused: the plan {} was approved for {} run(s), and {}; ask for more",
        committee_.role(role).name, plan, given->runs,
        left <= 0 ? "none is left"
                  : fmt::format("has {} left, but each of the batch's {} rows takes one", left,
                                given->cost));
    return false;
  }
  if (cost > 0) counts[plan] = spent + cost;
  if (!counts.empty()) state_.runs.set_spent(counts);
  return true;
}

}  // namespace tercet::worker
