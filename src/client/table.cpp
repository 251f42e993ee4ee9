#include "tercet/table.h"

#include <algorithm>
#include <atomic>

#include "base/require.h"
#include "base/text.h"
#include "client/client.h"
#include "tables/query/description.h"
#include "tables/query/json.h"
#include "tables/query/plans.h"
#include "tables/query/results.h"

namespace tercet {
namespace client {

/// A step, and through its operands all that lead to it.
struct History {
  tables::Step step;
  std::vector<std::shared_ptr<const History>> operands = {};
  /// Of a table that a connected client has shared, to bring them to a plan.
  NamedArrays parts = {};
  std::size_t depth = 1;
};

}  // namespace client
namespace {

namespace steps = tables::steps;
using client::History;

std::map<tables::StepId, const History*> steps_before(const History& last) {
  std::map<tables::StepId, const History*> all;
  for (std::vector<const History*> open{&last}; !open.empty();) {
    const History* next = open.back();
    open.pop_back();
    if (!all.emplace(next->step.id, next).second) continue;
    for (const auto& operand : next->operands) open.push_back(operand.get());
  }
  return all;
}

tables::Query query_of(const History& last) {
  tables::Query query;
  for (const auto& [id, history] : steps_before(last)) query.push_back(history->step);
  return query;
}

tables::StepId new_step_id() {
  static std::atomic<tables::StepId> last = 0;
  return ++last;
}

}  // namespace

struct Table::State {
  std::shared_ptr<const History> history;
  /// On the session's tensors if it `is_in_session`, and otherwise on placeholders.
  tables::Relation relation;
  /// A table of literals alone has none.
  std::optional<Session> session;
  bool is_in_session;
};

struct TableAccess {
  static Table wrap(Table::State state) {
    return Table(std::make_shared<const Table::State>(std::move(state)));
  }

  static Table perform(tables::Action action, const std::vector<Table>& operands) {
    History history{{new_step_id(), std::move(action)}};
    const bool is_in_session = std::ranges::all_of(operands, &Table::is_in_session);
    std::optional<Session> session;
    std::vector<tables::Relation> relations;
    for (const Table& operand : operands) {
      const Table::State& state = *operand.state_;
      require(!session || !state.session || session == state.session,
              "the tables belong to different sessions");
      if (!session) session = state.session;
      history.step.operands.push_back(state.history->step.id);
      history.operands.push_back(state.history);
      history.depth = std::max(history.depth, state.history->depth + 1);
      relations.push_back(state.is_in_session == is_in_session
                              ? state.relation
                              : tables::relation_of(query_of(*state.history)));
    }
    require(history.depth <= tables::most_steps, "a query has at most {} steps",
            tables::most_steps);
    tables::Relation result = tables::perform(history.step, relations);
    return wrap({std::make_shared<const History>(std::move(history)), std::move(result), session,
                 is_in_session});
  }

  static Session session(const Table& table) {
    require(table.state_->session.has_value(), "the table has only literals, and so no session");
    return table.state_->session.value();
  }
};

Table Table::share(Session& session, const ClearTable& rows, const TableOptions& options) {
  const steps::Source source{
      options.owner.empty() ? session.name() : options.owner, "",
      tables::schema_of(rows, options.capacity, options.person, options.most_rows)};
  History history{{new_step_id(), source}, {}, tables::parts_of(rows, source.schema)};
  tables::Relation relation = tables::source_relation(
      history.step.id, source.schema, tables::table_name(history.step.id, source),
      [&](const std::string& part, DType /*dtype*/) {
        return session.share(history.parts.at(part), options.owner);
      });
  if (SessionAccess::client(session).workers().client_holder()) {
    history.parts.clear();
    if (options.owner.empty())
      std::get<steps::Source>(history.step.action).owner = session.holders().at(1);
  } else {
    std::get<steps::Source>(history.step.action).owner = session.name();
  }
  return TableAccess::wrap(
      {std::make_shared<const History>(std::move(history)), std::move(relation), session, true});
}

std::vector<PublishedTable> Table::search(Session& session, const std::vector<std::string>& words) {
  client::Client& client = SessionAccess::client(session);
  const auto lock = client.lock();
  std::vector<PublishedTable> found;
  for (std::size_t role = 0; const worker::Reply& reply : client.ask(worker::List())) {
    for (const worker::TableListing& table : reply.tables) {
      if (!client::matches(words, table.name, table.description, table.tags)) continue;
      found.push_back({client.roster().names().at(role), table.name, table.version,
                       table.description, table.tags, tables::schema_from_json(table.schema),
                       worker::epsilon_of(table.budget), worker::epsilon_of(table.budget_left),
                       table.smallest_group});
    }
    ++role;
  }
  return found;
}

Table Table::published(Session& session, const std::string& worker, const std::string& name) {
  std::vector<std::string> names;
  for (const PublishedTable& table : search(session)) {
    names.push_back(table.worker + '/' + table.name);
    if (table.worker != worker || table.name != name) continue;
    const auto history = std::make_shared<const History>(
        History{{new_step_id(), steps::Source{worker, name, table.schema}}});
    return TableAccess::wrap({history, tables::relation_of({history->step}), session, false});
  }
  refuse("{} publishes no table called {}; the workers have {}", worker, name,
         names.empty() ? "none" : printable(in_words(names), 400));
}

Schema Table::schema() const { return state_->relation.schema(); }

std::string Table::describe() const {
  return tables::describe(tables::renumbered(query_of(*state_->history)));
}

Table Table::select(const std::vector<std::string>& names,
                    const std::vector<std::string>& new_names) const {
  return TableAccess::perform(steps::Select{names, new_names}, {*this});
}

Table Table::assign(const std::string& name, const Operand& column) const {
  const auto* table = std::get_if<Table>(&column.value);
  return TableAccess::perform(steps::Assign{name},
                              {*this, table != nullptr ? *table : formula("value", {column})});
}

Table Table::filter(const Table& condition) const {
  return TableAccess::perform(steps::Filter(), {*this, condition});
}

Table Table::formula(std::string_view function, const std::vector<Operand>& operands) {
  steps::Formula step{std::string(function), {}};
  std::vector<Table> columns;
  for (const Operand& operand : operands) {
    const auto* value = std::get_if<ClearColumn>(&operand.value);
    require(value == nullptr || value->is_present.size() == 1, "a literal has one value");
    step.literals.push_back(value != nullptr ? std::optional(*value) : std::nullopt);
    if (value == nullptr) columns.push_back(std::get<Table>(operand.value));
  }
  return TableAccess::perform(step, columns);
}

Table Table::concat(const std::vector<Table>& tables) {
  return TableAccess::perform(steps::Concat(), tables);
}

Table Table::head(std::int64_t count) const {
  return TableAccess::perform(steps::Head{count}, {*this});
}

Table Table::resize(std::int64_t capacity) const {
  return TableAccess::perform(steps::Resize{capacity}, {*this});
}

Table Table::sort(const std::vector<SortOrder>& keys) const {
  return TableAccess::perform(steps::Sort{keys}, {*this});
}

Table Table::shuffle() const { return TableAccess::perform(steps::Shuffle(), {*this}); }

Table Table::drop_duplicates(const std::vector<std::string>& keys, Keep keep) const {
  return TableAccess::perform(steps::DropDuplicates{keys, keep}, {*this});
}

Table Table::merge(const Table& right, const MergeOptions& options) const {
  return TableAccess::perform(options, {*this, right});
}

Table Table::isin(const Table& values) const {
  return TableAccess::perform(steps::IsIn(), {*this, values});
}

Table Table::aggregate(const std::vector<Aggregate>& aggregates,
                       const GroupOptions& options) const {
  return TableAccess::perform(steps::Aggregates{aggregates, options}, {*this});
}

ClearTable Table::reveal() const {
  Session session = TableAccess::session(*this);
  if (is_in_session()) {
    const NamedTensors tensors = tables::opened_table(state_->relation);
    std::vector<Tensor> all;
    for (const auto& [name, tensor] : tensors) all.push_back(tensor);
    session.compute(all);
    NamedArrays opened;
    for (const auto& [name, tensor] : tensors) opened[name] = session.reveal(tensor);
    return tables::clear_table(state_->relation, opened);
  }
  const Plan query = plan(session.name());
  NamedArrays brought;
  for (tables::StepId number = 0; const auto& [id, history] : steps_before(*state_->history)) {
    ++number;
    for (const auto& [part, values] : history->parts) {
      const std::string name =
          tables::table_name(number, std::get<steps::Source>(history->step.action)) + '.' + part;
      if (std::ranges::count(query.inputs(), name, &Plan::Input::name) > 0) brought[name] = values;
    }
  }
  return tables::clear_table(state_->relation, session.run(query, brought));
}

Plan Table::plan(const std::string& recipient) const {
  return tables::plan_of(tables::renumbered(query_of(*state_->history)), recipient);
}

Plan Table::propose() const {
  Session session = TableAccess::session(*this);
  return session.propose(plan(session.name()));
}

std::optional<ClearTable> Table::result_of(const Plan& plan, const NamedArrays& outputs) {
  const std::optional<tables::CheckedQuery> checked = tables::query_in(plan);
  if (!checked) return std::nullopt;
  return tables::clear_table(checked->result, outputs);
}

std::pair<Tensor, Tensor> Table::to_tensor(bool may_pad) const {
  require(is_in_session(),
          "a table that derives from published data becomes a tensor only inside a plan, which its "
          "owners can approve");
  return tables::as_tensor(state_->relation, may_pad);
}

bool Table::is_in_session() const { return state_->is_in_session; }

Plan Table::tensor_plan(bool may_pad) const {
  const auto outputs = [&](const tables::Relation& result) {
    const auto [numbers, rows] = tables::as_tensor(result, may_pad);
    return NamedTensors{{"numbers", numbers}, {"rows", rows}};
  };
  return tables::plan_of(tables::renumbered(query_of(*state_->history)), outputs,
                         TableAccess::session(*this).name());
}

}  // namespace tercet
