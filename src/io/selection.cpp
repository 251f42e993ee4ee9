#include "io/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "base/require.h"
#include "base/text.h"
#include "io/spelling.h"

namespace tercet::io {
namespace {

using Places = std::vector<std::size_t>;

/// "id", "patient_id" and "PatientID", but not "COVID" or "paid".
bool names_ids(std::string_view name) {
  const std::string text = normal_name(name);
  const bool ends_camel = name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")) &&
                          name[name.size() - 3] >= 'a' && name[name.size() - 3] <= 'z';
  return text == "id" || text == "index" || text == "#" || text == "unnamed: 0" ||
         text.ends_with(" id") || ends_camel;
}

class Selector {
 public:
  Selector(const Layout& layout, const TableOptions& options)
      : layout_(layout), options_(options), option_(options.columns.option) {
    if (!layout.header) return;
    for (const std::string_view cell : layout.header->cells) header_.push_back(text_of(cell));
    if (header_[0].starts_with("# ")) header_[0].erase(0, 2);  // as NumPy's savetxt writes it
  }

  Selection select() {
    const Columns& columns = options_.columns;
    require(columns.chosen.empty() || layout_.header,
            "it has no header, so the columns {} cannot be found; give it one, or if its first "
            "line is one, add :header to the file's name",
            listed(columns.chosen));
    require_recorded_order();
    const Places all = all_but_index();
    const bool has_names = layout_.header && !are_numbered(all);
    Places places = all;
    bool is_assumed = false;
    if (!columns.chosen.empty() ||
        (has_names && !options_.is_in_order && !columns.recorded.empty())) {
      places = find(options_.names());
    } else if (has_names && !options_.is_in_order && has_own_column(all)) {
      places = find({columns.input});
    } else if (has_names) {
      require_plain_order(all);
      is_assumed = options_.fits && !options_.is_in_order && all.size() > 1;
    }
    require_no_totals(places);
    const Names names = has_names && !options_.is_in_order ? names_at(places) : Names();
    std::string remark = describe_skipped(places);
    if (is_assumed) {
      remark += fmt::format("{}took the columns in the file's order, {}; {} chooses by name",
                            remark.empty() ? "" : "; ", listed(names), option_);
    }
    return {places, names, remark};
  }

 private:
  std::size_t width() const { return layout_.rows[0].cells.size(); }
  bool fits(std::size_t columns) const {
    return options_.fits(std::ssize(layout_.rows), static_cast<std::int64_t>(columns));
  }

  Names names_at(const Places& places) const {
    Names names;
    for (const std::size_t place : places) names.push_back(header_[place]);
    return names;
  }

  /// A user who lists the recorded names in another order has listed the file's.
  void require_recorded_order() const {
    const Columns& columns = options_.columns;
    std::map<std::string_view, std::size_t> recorded;
    for (const std::string& name : columns.recorded) recorded.emplace(name, recorded.size());
    for (std::size_t i = 0; i < columns.chosen.size(); ++i) {
      const auto found = recorded.find(columns.chosen[i]);
      require(found == recorded.end() || found->second == i,
              "{} has {} in place {}, but the input's columns are {}; list them in that order",
              option_, listed({columns.chosen[i]}), i + 1, listed(columns.recorded));
    }
  }

  /// The first column is an index if it has no name, holds dates, or holds IDs that are no numbers.
  Places all_but_index() const {
    std::size_t first = layout_.first_column;
    const auto all_are = [&](auto test) {
      return std::ranges::all_of(layout_.rows,
                                 [&](const Row& row) { return test(row.cells[first]); });
    };
    if (first + 1 < width() &&
        (all_are(is_date) ||
         (layout_.header && (header_[first].empty() ||
                             (names_ids(header_[first]) && all_are(std::not_fn(is_number))))))) {
      ++first;
    }
    Places places(width() - first);
    std::iota(places.begin(), places.end(), first);
    return places;
  }

  /// pandas' 0, 1, 2 give the columns' places, and no names.
  bool are_numbered(const Places& places) const {
    return std::ranges::all_of(places, [&](std::size_t place) {
      return header_[place] == std::to_string(place - places[0]);
    });
  }

  bool has_own_column(const Places& all) const {
    const std::string own = normal_name(options_.columns.input);
    return options_.fits && fits(1) && !own.empty() &&
           std::ranges::any_of(all, [&](std::size_t i) { return normal_name(header_[i]) == own; });
  }

  /// The exact spelling comes first.
  Places find(const Names& names) const {
    std::multimap<std::string, std::size_t> exact, alike;
    for (std::size_t place = 0; place < header_.size(); ++place) {
      exact.emplace(header_[place], place);
      alike.emplace(normal_name(header_[place]), place);
    }
    Places places;
    std::set<std::size_t> taken;
    for (const std::string& name : names) {
      const auto [first, last] =
          exact.contains(name) ? exact.equal_range(name) : alike.equal_range(normal_name(name));
      require(first != last,
              "it has no column {}: line {} has {}; rename the column, or give {} the file's names "
              "for {}",
              listed({name}), layout_.header->line, listed(header_), option_, listed(names));
      require(std::next(first) == last, "line {} has two columns called {}; rename one",
              layout_.header->line, listed({name}));
      require(taken.insert(first->second).second, "two of the names {} mean its column {}",
              listed(names), listed({header_[first->second]}));
      places.push_back(first->second);
    }
    return places;
  }

  /// Refuses to take named columns by position where that is a guess.
  void require_plain_order(const Places& places) const {
    for (const std::size_t place : places) {
      require(!header_[place].empty(),
              "line {} has no name for column {}; name every column, or choose some with {}",
              layout_.header->line, place + 1, option_);
    }
    if (options_.is_in_order || !options_.fits || !fits(places.size())) return;
    const std::string mend = fmt::format(
        "name the input's columns in its order with {}, or add :in-order to the file's name to "
        "take them all as they stand",
        option_);
    for (const std::size_t place : places) {
      require(!names_ids(header_[place]) || width() == 1,
              "its column {} could hold IDs, and stand in for one that is missing; {}",
              listed({header_[place]}), mend);
    }
    require(options_.columns.may_follow_file || places.size() == 1,
            "nothing says in which order the input takes the columns {}; {}",
            listed(names_at(places)), mend);
  }

  Places left_out(const Places& places) const {
    const std::set<std::size_t> taken(places.begin(), places.end());
    Places others;
    for (std::size_t place = layout_.first_column; place < width(); ++place) {
      if (!taken.contains(place)) others.push_back(place);
    }
    return others;
  }

  /// A line of totals would pass for a row once its label is left out.
  void require_no_totals(const Places& places) const {
    constexpr std::array<std::string_view, 5> labels{"totals", "sum", "mean", "average", "all"};
    const Row& last = layout_.rows.back();
    for (const std::size_t place : left_out(places)) {
      const std::string label = lower_case(last.cells[place]);
      const auto has_label = [&](const Row& row) { return row.cells[place] == last.cells[place]; };
      const bool is_total = label.starts_with("total") || label.ends_with("total") ||
                            std::ranges::count(labels, label) > 0;
      require(!is_total || std::ranges::count_if(layout_.rows, has_label) > 1,
              "line {} looks like a line of totals; remove it, or give it another label",
              last.line);
    }
  }

  std::string describe_skipped(const Places& places) const {
    constexpr std::size_t most_lines = 8;
    std::vector<std::string> parts;
    if (const Places& lines = layout_.skipped_lines; !lines.empty()) {
      const std::size_t shown = std::min(lines.size(), most_lines);
      parts.push_back(fmt::format(
          "line{} {}{}", lines.size() == 1 ? "" : "s",
          fmt::join(std::span(lines).first(shown), ", "),
          shown < lines.size() ? fmt::format(" and {} more", lines.size() - shown) : ""));
    }
    std::set<std::string> elsewhere;
    for (const std::string& name : options_.columns.taken_elsewhere)
      elsewhere.insert(normal_name(name));
    Names names;
    for (const std::size_t place : left_out(places)) {
      if (place == layout_.first_column && (!layout_.header || header_[place].empty())) {
        parts.emplace_back("the index");
      } else if (!elsewhere.contains(normal_name(header_[place]))) {
        names.push_back(header_[place]);
      }
    }
    if (!names.empty())
      parts.push_back(fmt::format("the column{} {}", names.size() == 1 ? "" : "s", listed(names)));
    return parts.empty() ? "" : fmt::format("skipped {}", fmt::join(parts, " and "));
  }

  const Layout& layout_;
  const TableOptions& options_;
  const std::string& option_;
  Names header_;
};

}  // namespace

Selection select_columns(const Layout& layout, const TableOptions& options) {
  return Selector(layout, options).select();
}

}  // namespace tercet::io
