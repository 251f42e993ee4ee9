// The identifiers that two files have in common.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/require.h"
#include "base/text.h"
#include "commands.h"
#include "io/cells.h"
#include "io/spelling.h"
#include "support/console.h"
#include "support/result_files.h"
#include "tables/files/reading.h"
#include "tables/intersection.h"
#include "tercet/party.h"
#include "tercet/session.h"

namespace tercet::command {
namespace {

constexpr std::size_t least_usual_capacity = 64;

/// One owner's identifiers, each once and in the order of the file.
struct Identifiers {
  std::string column;
  std::vector<std::string> as_written = {}, as_compared = {};
  std::int64_t capacity = 0;
};

Identifiers identifiers_in(const IntersectArguments& arguments, std::size_t file) {
  const std::vector<std::string>& columns = arguments.columns;
  Identifiers own{columns.empty() ? "" : columns[std::min(file, columns.size() - 1)]};
  std::set<std::string> seen;
  for (const std::string& text : tables::read_identifiers(arguments.files[file], own.column)) {
    const auto [compared, is_new] = seen.insert(arguments.ignores_case ? lower_case(text) : text);
    if (!is_new) continue;
    own.as_written.push_back(text);
    own.as_compared.push_back(*compared);
  }
  own.capacity =
      arguments.capacity.value_or(std::bit_ceil(std::max(seen.size(), least_usual_capacity)));
  require(std::ssize(seen) <= own.capacity, "{} has more identifiers than --capacity; raise that",
          arguments.files[file]);
  return own;
}

void report(const IntersectArguments& arguments, const Identifiers& own, const Array& answer) {
  const std::vector<std::int64_t> numbers = answer.to_vector<std::int64_t>();
  std::string text = arguments.is_count
                         ? std::to_string(numbers.at(0)) + '\n'
                         : io::cell_of(own.column.empty() ? "identifier" : own.column) + '\n';
  for (std::size_t i = 0; !arguments.is_count && i < own.as_written.size(); ++i) {
    const std::string cell = io::cell_of(own.as_written[i]);
    if (numbers.at(i) != 0)
      text += (arguments.output.empty() ? printable(cell, cell.size()) : cell) + '\n';
  }
  if (arguments.output.empty()) return fmt::print("{}", text);
  ResultFiles results;
  results.add(arguments.output, text);
  results.commit();
}

void intersect_here(const IntersectArguments& arguments) {
  require(arguments.files.size() == 2 && arguments.recipients.empty(),
          "give two files, or else one with --role and --key; see `tercet intersect --help`");
  const std::array sides{identifiers_in(arguments, 0), identifiers_in(arguments, 1)};
  Session session = Session::local(arguments.settings);
  const std::vector<std::string> holders = session.holders();
  const tables::Intersection job{{holders[0], holders[1]},
                                 {sides[0].capacity, sides[1].capacity},
                                 {holders[0]},
                                 arguments.is_count};
  NamedArrays inputs = job.inputs(0, sides[0].as_compared);
  inputs.merge(job.inputs(1, sides[1].as_compared));
  report(arguments, sides[0], session.run(job.plan(), inputs).at(holders[0]));
  if (is_terminal(STDERR_FILENO)) print_message("done: " + cost_summary(session.statistics()));
}

/// What the two owners must both have chosen. The roles without a file follow them.
std::string terms_of(const IntersectArguments& arguments) {
  const std::set<std::string> recipients(arguments.recipients.begin(), arguments.recipients.end());
  return fmt::format("{},{},{}", arguments.is_count ? "count" : "matches",
                     arguments.ignores_case ? "any case" : "same case", fmt::join(recipients, ","));
}

/// Each owner announces its capacity, a comma and its terms.
tables::Intersection agreed_job(const std::map<std::string, std::string>& announced) {
  tables::Intersection job;
  std::vector<std::string> terms;
  for (const auto& [role, text] : announced) {
    if (text.empty()) continue;
    const std::size_t comma = text.find(',');
    const auto capacity = io::parse_all<std::int64_t>(text.substr(0, comma));
    require(terms.size() < 2 && capacity && comma != std::string::npos,
            "exactly two holders must bring a file");
    job.owners.at(terms.size()) = role;
    job.capacities.at(terms.size()) = capacity.value();
    terms.push_back(text.substr(comma + 1));
  }
  require(terms.size() == 2, "exactly two holders must bring a file");
  require(terms[0] == terms[1] && !terms[0].empty(),
          "{} and {} must give the same --count, --ignore-case and --recipient", job.owners[0],
          job.owners[1]);
  const std::vector<std::string_view> words = io::split_at(',', terms[0])[0].cells;
  job.is_count = words[0] == "count";
  for (std::size_t i = 2; i < words.size() && !words[i].empty(); ++i)
    job.recipients.emplace_back(words[i]);
  if (job.recipients.empty()) job.recipients = {job.owners[0], job.owners[1]};
  return job;
}

void intersect_as_role(const IntersectArguments& arguments) {
  require(arguments.files.size() <= 1, "with --role, give only this role's own file");
  const bool has_file = !arguments.files.empty();
  const Identifiers own = has_file ? identifiers_in(arguments, 0) : Identifiers();
  Party party({.session = arguments.session,
               .role = arguments.role,
               .key = arguments.key,
               .listen = arguments.listen,
               .on_notice = print_message});
  const tables::Intersection job = agreed_job(
      party.announce(has_file ? fmt::format("{},{}", own.capacity, terms_of(arguments)) : ""));
  const NamedArrays outputs = party.run(
      job.plan(), has_file ? job.inputs(job.owners[0] == arguments.role ? 0 : 1, own.as_compared)
                           : NamedArrays());
  if (outputs.contains(arguments.role)) report(arguments, own, outputs.at(arguments.role));
}

}  // namespace

void intersect(const IntersectArguments& arguments) {
  require(arguments.columns.size() <= std::max<std::size_t>(arguments.files.size(), 1),
          "give --column once, or once for each file");
  std::vector<std::string> sources{arguments.session, arguments.key};
  for (const std::string& file : arguments.files) sources.push_back(tables::table_file_of(file));
  require_safe_to_write({arguments.output}, sources);
  if (!arguments.output.empty()) require_writable(arguments.output);
  if (arguments.role.empty()) return intersect_here(arguments);
  intersect_as_role(arguments);
}

}  // namespace tercet::command
