#pragma once

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/require.h"
#include "base/text.h"

// toml++ is slow to compile, so only the files that read TOML include this.

namespace tercet::committee {

/// Of a file's own text, in an error.
constexpr std::size_t longest_quote = 200;
constexpr std::size_t longest_toml = 16 << 20;

/// One table of a TOML file. All its refusals start with the file's name and a line number. Keys
/// may be in any letter case.
class Section {
 public:
  Section(const toml::table& table, std::string title, const std::string& source)
      : table_(table), title_(std::move(title)), source_(source) {}

  /// At the line of `key`, or of the section's heading if it has no such key.
  [[noreturn]] void refuse_at(std::string_view key, std::string_view message) const {
    const toml::node* node = find(key);
    const toml::source_region& region = node != nullptr ? node->source() : table_.source();
    refuse("{}:{}: {}", source_, std::max<toml::source_index>(region.begin.line, 1), message);
  }

  /// Calls `read`, and places its refusal at the line of `key`.
  template <class Read>
  auto at(std::string_view key, const Read& read) const {
    try {
      return read();
    } catch (const Error& error) {
      refuse_at(key, error.what());
    }
  }

  void allow_only(std::initializer_list<std::string_view> keys) const {
    for (const auto& entry : table_) {
      const std::string key = lower_case(entry.first.str());
      if (find(key) != &entry.second)
        refuse_at(key, fmt::format("{} has \"{}\" in two spellings; use one", title_,
                                   printable(key, longest_quote)));
      if (std::ranges::find(keys, key) != keys.end()) continue;
      refuse_at(key, fmt::format("{} has no key \"{}\"; its keys are {}", title_,
                                 printable(key, longest_quote), fmt::join(keys, ", ")));
    }
  }

  bool has(std::string_view key) const { return find(key) != nullptr; }

  std::string text(std::string_view key) const {
    return value<std::string>(key, "text in double quotes", &toml::node::is_string);
  }
  /// A text without the spaces around it.
  std::string token(std::string_view key) const { return std::string(trimmed(text(key))); }
  /// The same in lower case, for one of a few fixed words.
  std::string word(std::string_view key) const { return lower_case(token(key)); }
  int integer(std::string_view key) const {
    return value<int>(key, "a small whole number", &toml::node::is_integer);
  }
  double number(std::string_view key) const {
    return value<double>(key, "a number", &toml::node::is_number);
  }
  bool flag(std::string_view key) const {
    return value<bool>(key, "true or false", &toml::node::is_boolean);
  }

  /// Empty if there is no such key.
  std::vector<std::string> texts(std::string_view key) const {
    std::vector<std::string> result;
    if (!has(key)) return result;
    const toml::array* array = find_as<toml::array>(key);
    if (array == nullptr || (!array->empty() && !array->is_homogeneous<std::string>()))
      refuse_at(key, fmt::format(R"(`{}` must be a list of texts, such as ["a", "b"])", key));
    for (const toml::node& node : *array) result.push_back(node.value_or(std::string()));
    return result;
  }

  std::optional<Section> section(std::string_view key) const {
    if (!has(key)) return std::nullopt;
    const toml::table* table = find_as<toml::table>(key);
    if (table == nullptr) refuse_at(key, fmt::format("write this as a section, [{}]", key));
    return Section(*table, fmt::format("[{}]", key), source_);
  }

  std::vector<Section> sections(std::string_view key) const {
    const toml::array* array = find_as<toml::array>(key);
    if (array == nullptr || !array->is_array_of_tables()) {
      refuse_at(key, fmt::format("each {0} needs a section that starts with [[{0}]]", key));
    }
    std::vector<Section> result;
    for (const toml::node& node : *array) {
      result.emplace_back(*node.as_table(), fmt::format("[[{}]]", key), source_);
    }
    return result;
  }

 private:
  const toml::node* find(std::string_view key) const {
    for (const auto& entry : table_) {
      if (lower_case(entry.first.str()) == key) return &entry.second;
    }
    return nullptr;
  }
  template <class T>
  const T* find_as(std::string_view key) const {
    return has(key) ? find(key)->as<T>() : nullptr;
  }

  template <class T>
  T value(std::string_view key, std::string_view kind, bool (toml::node::*fits)() const) const {
    const toml::node* node = find(key);
    if (node == nullptr) refuse_at(key, fmt::format("{} lacks `{}`; add it", title_, key));
    const std::optional<T> result = (node->*fits)() ? node->value<T>() : std::nullopt;
    if (!result) refuse_at(key, fmt::format("`{}` must be {}", key, kind));
    return *result;
  }

  const toml::table& table_;
  std::string title_;
  const std::string& source_;
};

/// Each dot of a key nests a table, and toml++ recurses over those without a limit.
inline void require_few_dots(std::string_view text, const std::string& source) {
  constexpr int most_dots = 100;
  for (int line = 1, dots = 0; const char letter : text) {
    line += letter == '\n' ? 1 : 0;
    dots = letter == '\n' ? 0 : dots + (letter == '.' ? 1 : 0);
    if (dots > most_dots)
      refuse("{}:{}: a line may have {} dots; break it up", source, line, most_dots);
  }
}

/// `kind` is "a session file" or the like.
inline toml::table parse_toml(std::string_view text, const std::string& source,
                              std::string_view kind) {
  require(text.find("PRIVATE KEY-----") == std::string_view::npos,
          "{} holds a private key, which must stay with its owner; {} has only the "
          "public keys, the lines that `tercet keygen` prints",
          source, kind);
  require_few_dots(text, source);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse("{}:{}: this is not valid TOML: {}", source, error.source().begin.line,
           printable(error.description(), longest_quote));
  }
}

/// Refuses a file with no version, as `if_missing` says, and one of a version above `newest`.
inline void check_version(const Section& file, int newest, std::string_view if_missing) {
  if (!file.has("version")) file.refuse_at("version", if_missing);
  const int version = file.integer("version");
  if (version > newest) {
    file.refuse_at("version", fmt::format("the file has format version {}, and this program reads "
                                          "up to version {}; install a newer Tercet",
                                          version, newest));
  }
  if (version < 1) file.refuse_at("version", "format versions start at 1");
}

}  // namespace tercet::committee
