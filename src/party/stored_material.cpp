#include "party/stored_material.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>
#include <vector>

#include "base/require.h"
#include "base/text.h"
#include "committee/handshake.h"

namespace tercet::party {
namespace {

constexpr std::size_t longest_term = 200;
constexpr std::size_t longest_statement = 2000;
constexpr std::string_view refusal =
    "the stored material cannot be used, so nothing was shared and no run was spent:";
constexpr std::string_view deal_again = "run `tercet preprocess` again";

/// Every holder's statement, in the order of the roles.
std::vector<std::string> swap_statements(net::Mesh& mesh, const std::string& own) {
  std::vector<std::string> statements =
      committee::swap_texts(mesh, own.substr(0, longest_statement), longest_statement);
  for (std::string& statement : statements) statement = printable(statement, longest_statement);
  statements[mesh.self().index] = own;
  return statements;
}

/// For what all holders conclude from the same statements. None leaves before all have read them.
[[noreturn]] void refuse_together(net::Mesh& mesh, const std::string& lines) {
  try {
    mesh.barrier();
  } catch (const Error&) {
    // A holder that has passed the barrier may have ended its links already.
  }
  refuse("{}{}", refusal, lines);
}

/// The number of a run from every holder, in the order of the roles.
std::vector<std::int64_t> swap_runs(net::Mesh& mesh, std::int64_t own) {
  std::vector<std::int64_t> runs;
  for (const std::string& statement : swap_statements(mesh, std::to_string(own))) {
    const std::string& holder = mesh.name(RoleId{static_cast<int>(runs.size())});
    const char* end = statement.data() + statement.size();
    std::int64_t& run = runs.emplace_back(-1);
    if (std::from_chars(statement.data(), end, run).ptr != end || run < 0)
      fail(Failure::peer, "{} sent a number of spent runs that is not a count", holder);
  }
  return runs;
}

std::string used_up(std::int64_t runs) {
  return fmt::format("no run is left of the {} that {} dealt; {}", runs, runs == 1 ? "was" : "were",
                     deal_again);
}

provider::StoreFile open_for(const std::filesystem::path& path, const runtime::Roster& roster,
                             RoleId self) {
  require_offline_phase(roster);
  require(roster.is_holder(self),
          "{} is the provider, which takes no part in a run from stored material; start only the "
          "holders",
          roster.names()[self.index]);
  return provider::StoreFile::open(path);
}

}  // namespace

StoredMaterial::StoredMaterial(const std::filesystem::path& path,
                               const committee::SessionFile& session, RoleId self, Notify notify)
    : session_(session),
      self_(self),
      notify_(notify ? std::move(notify) : [](const std::string&) {}),
      file_(open_for(path, session.roster, self)) {}

void StoredMaterial::warn(const Plan& plan) {
  if (const std::optional<Obstacle> obstacle = open(plan)) {
    notify_(fmt::format("this run will be refused as soon as the other holders can be told: {}",
                        obstacle->for_self));
  }
}

StoredMaterial::Run StoredMaterial::take(net::Mesh& mesh, const Plan& plan, const Need& need) {
  std::optional<Obstacle> obstacle = open(plan);
  if (!obstacle) obstacle = check_recipe(need);
  require_no_obstacle(mesh, obstacle);
  const std::int64_t run = agree_on_whole_run(mesh, agree_on_unspent_run(mesh));

  spent_.value().spend(run);
  std::unique_ptr<provider::StoredRun> material = store_->spend(run);
  // Nobody uses the run before all have marked it, so any one store that is current protects it.
  mesh.barrier();
  notify_(fmt::format("spent run {} of {} in {}; {} left", run + 1, store_->runs(), file_.name(),
                      store_->runs() - run - 1));
  return {run, std::move(material)};
}

std::optional<StoredMaterial::Obstacle> StoredMaterial::open(const Plan& plan) {
  try {
    store_ = std::make_unique<provider::MaterialFile>(file_);
  } catch (const Error& error) {
    return Obstacle{error.what(), "its file is damaged, or is not material that it can read"};
  }
  const bool guard = session_.roster.settings().guard;
  if (store_->terms().contains(guard_subject) != guard) {
    return Obstacle{fmt::format(
        "the material was dealt for a session {} the guard, and this one is {} it; give the file "
        "that was dealt for this, or {}",
        guard ? "without" : "with", guard ? "with" : "without", deal_again)};
  }
  provider::StoreTerms wanted = binding_of(session_, self_, plan);
  if (store_->terms().contains(max_abs_subject)) wanted.emplace(max_abs_subject, "none");
  for (const auto& [subject, value] : wanted) {
    const auto stored = store_->terms().find(subject);
    if (stored != store_->terms().end() && stored->second == value) continue;
    return Obstacle{fmt::format(
        "the material was dealt for {0} {1}, not for {0} {2}; give the file that was dealt for "
        "this, or {3}",
        subject, term(subject), value, deal_again)};
  }
  try {
    spent_.emplace(term(dealing_subject), session_.members[self_.index].name);
    position_ = std::max(store_->position(), spent_->count());
  } catch (const Error& error) {
    return Obstacle{error.what(), "it cannot use its record of spent runs"};
  }
  if (position_ >= store_->runs()) {
    const bool is_copy = position_ > store_->position();
    return Obstacle{(is_copy ? "its file is an old copy, and " : "") + used_up(store_->runs())};
  }
  return std::nullopt;
}

std::optional<StoredMaterial::Obstacle> StoredMaterial::check_recipe(const Need& need) {
  const bool trains = need.subject == steps_subject;
  if (const std::string dealt = term(need.subject); dealt != need.value) {
    return Obstacle{
        trains ? fmt::format("the material was dealt for steps {0}, and this run takes steps {1}; "
                             "{2}, with --steps {1}",
                             dealt, need.value, deal_again)
               : fmt::format("the material was dealt for a batch of {0}, and the inputs have {1}; "
                             "bring a batch of {0}, or {2}",
                             dealt, need.value, deal_again)};
  }
  const std::string stored = term(recipe_subject);
  if ((trains || stored != fitting_recipe_) &&
      stored != recipe_of(runtime::dealt_in(session_.roster, need.run))) {
    return Obstacle{fmt::format(
        "the material {}comes from a version of Tercet that deals differently; use that one, or {}",
        trains ? "was dealt for another --learning-rate or --order, or " : "", deal_again)};
  }
  fitting_recipe_ = stored;
  return std::nullopt;
}

std::int64_t StoredMaterial::agree_on_unspent_run(net::Mesh& mesh) const {
  const std::vector<std::string> ids = swap_statements(mesh, term(dealing_subject));
  if (std::ranges::count(ids, ids.front()) != mesh.size()) {
    std::string lines;
    for (RoleId role; role.index < mesh.size(); ++role.index) {
      lines += fmt::format("\n  {} has material from dealing {}", mesh.name(role), ids[role.index]);
    }
    refuse_together(mesh,
                    lines + "\nGive every holder its file from the same `tercet preprocess`.");
  }
  const std::int64_t run = std::ranges::max(swap_runs(mesh, position_));
  if (run >= store_->runs()) refuse_together(mesh, "\n  " + used_up(store_->runs()));
  if (run > store_->position()) {
    notify_(fmt::format("{} is behind {}, so it goes on at run {}, not {}", file_.name(),
                        run > position_ ? "another holder's material" : "the record of spent runs",
                        run + 1, store_->position() + 1));
  }
  return run;
}

std::int64_t StoredMaterial::agree_on_whole_run(net::Mesh& mesh, std::int64_t first) const {
  std::set<std::string> damaged;
  std::int64_t run = first;
  for (std::int64_t own = -1;;) {
    if (own < run) own = first_whole_run(run);
    const std::vector<std::int64_t> runs = swap_runs(mesh, own);
    for (RoleId role; role.index < mesh.size(); ++role.index) {
      if (runs[role.index] > run) damaged.insert(mesh.name(role));
    }
    const std::int64_t next = std::ranges::max(runs);
    if (next >= store_->runs()) {
      refuse_together(mesh, fmt::format("\n  every run that is left is damaged at {}; restore the "
                                        "file, or {}",
                                        fmt::join(damaged, " or "), deal_again));
    }
    if (next <= run) break;
    run = next;
  }
  if (run > first) {
    notify_(fmt::format("the material of {} is damaged, so this goes on at run {}, not {}",
                        in_words({damaged.begin(), damaged.end()}), run + 1, first + 1));
  }
  return run;
}

/// The number of runs if there is none.
std::int64_t StoredMaterial::first_whole_run(std::int64_t from) const {
  for (std::int64_t run = from; run < store_->runs(); ++run) {
    try {
      store_->verify(run);
      return run;
    } catch (const Error& error) {
      if (error.failure() != Failure::refused) notify_(error.what());  // the disk's own complaint
    }
  }
  return store_->runs();
}

std::string StoredMaterial::term(const std::string& subject) const {
  const auto found = store_->terms().find(subject);
  return found == store_->terms().end() ? "none" : printable(found->second, longest_term);
}

void StoredMaterial::require_no_obstacle(net::Mesh& mesh, const std::optional<Obstacle>& own) {
  std::vector<std::string> statements = swap_statements(mesh, own ? own->for_others : "");
  if (own) statements[mesh.self().index] = own->for_self;
  std::string lines;
  for (auto first = statements.begin(); first != statements.end(); ++first) {
    if (first->empty() || std::find(statements.begin(), first, *first) != first) continue;
    std::vector<std::string> names;
    for (RoleId role; role.index < mesh.size(); ++role.index) {
      if (statements[role.index] == *first) names.push_back(mesh.name(role));
    }
    lines += fmt::format("\n  at {}: {}", in_words(names), *first);
  }
  if (!lines.empty()) refuse_together(mesh, lines);
}

}  // namespace tercet::party
