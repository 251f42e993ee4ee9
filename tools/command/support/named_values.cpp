#include "support/named_values.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/files.h"
#include "base/require.h"
#include "base/text.h"
#include "io/array_files.h"

namespace tercet::command {
namespace {

namespace fs = std::filesystem;

struct Sorted {
  NamedValues named;
  std::vector<std::string> unnamed;
};

std::string choices(const std::vector<std::string>& names) {
  if (names.empty()) return "there is none";
  return fmt::format("there {} {}", names.size() == 1 ? "is only" : "are", in_words(names));
}

/// Both names and values may hold '=', so the longest name that fits decides where to cut.
Sorted sort_out(const NamedOption& option, const std::vector<std::string>& arguments) {
  Sorted sorted;
  for (const std::string& argument : arguments) {
    const std::string* name = nullptr;
    for (const std::string& candidate : option.names) {
      const bool longer = name == nullptr || candidate.size() > name->size();
      if (longer && argument.starts_with(candidate + '=')) name = &candidate;
    }
    const std::string value = name != nullptr ? argument.substr(name->size() + 1) : argument;
    require(!value.empty(), "{} {}: the value is missing", option.flag, argument);
    if (name != nullptr) {
      require(sorted.named.emplace(*name, value).second, "{} names {} twice", option.flag, *name);
      continue;
    }
    const std::size_t equals = argument.find('=');
    require(equals == std::string::npos || argument.find('/') < equals,
            "{} {}: no {} is called \"{}\"; {}", option.flag, argument, option.subject,
            argument.substr(0, equals), choices(option.names));
    sorted.unnamed.push_back(value);
  }
  return sorted;
}

std::vector<std::string> left_out(const std::vector<std::string>& names, const NamedValues& given) {
  std::vector<std::string> left;
  std::ranges::copy_if(names, std::back_inserter(left),
                       [&](const std::string& name) { return !given.contains(name); });
  return left;
}

/// A private key is safe from every write, and these from a slip on the command line.
void require_replaceable(const std::string& file) {
  std::array<char, 32> start{};
  std::ifstream(file).read(start.data(), start.size());
  const std::string_view heading(start.data(), start.size());
  const bool is_session = heading.starts_with("# A Tercet session");
  require(!is_session && !heading.starts_with("tercet material\n"),
          "{} is {}, and is never replaced; choose another name", file,
          is_session ? "a session file" : "stored material");
}

bool same_file(const fs::path& first, const fs::path& second) {
  std::error_code ignored;
  if (fs::exists(first, ignored)) return fs::equivalent(first, second, ignored);
  return fs::weakly_canonical(fs::absolute(first), ignored) ==
         fs::weakly_canonical(fs::absolute(second), ignored);
}

}  // namespace

NamedValues NamedOption::by_name(const std::vector<std::string>& arguments) const {
  const Sorted sorted = sort_out(*this, arguments);
  if (!sorted.unnamed.empty()) {
    refuse("{0} {1}: say which {2} it is for, as in {0} NAME={1}; {3}", flag,
           sorted.unnamed.front(), subject, choices(names));
  }
  return sorted.named;
}

NamedValues NamedOption::with_default(const std::vector<std::string>& arguments,
                                      const std::string& fallback) const {
  Sorted sorted = sort_out(*this, arguments);
  require(sorted.unnamed.size() < 2, "{} is given twice without a name; write {} NAME=...", flag,
          flag);
  for (const std::string& name : names) {
    sorted.named.emplace(name, sorted.unnamed.empty() ? fallback : sorted.unnamed.front());
  }
  return sorted.named;
}

NamedValues NamedOption::files(const std::vector<std::string>& arguments) const {
  Sorted sorted = sort_out(*this, arguments);
  if (sorted.unnamed.empty()) return sorted.named;
  const std::vector<std::string> left = left_out(names, sorted.named);
  const std::string& file = sorted.unnamed.back();
  require(left.size() >= sorted.unnamed.size(), "{} {}: no {} is left for it; {}", flag, file,
          subject, choices(names));
  require(left.size() == 1, "{0} {1}: say which {2} it is, as in {0} {3}={1}; {4}", flag, file,
          subject, left.back(), choices(names));
  sorted.named.emplace(left.front(), file);
  return sorted.named;
}

NamedValues NamedOption::all_files(const std::vector<std::string>& arguments) const {
  NamedValues given = files(arguments);
  const std::vector<std::string> left = left_out(names, given);
  if (!left.empty()) {
    refuse("each {} needs a file, and there is none for {}; add {} {}=FILE", subject,
           in_words(left), flag, left.front());
  }
  return given;
}

void require_safe_to_write(const std::vector<std::string>& written,
                           const std::vector<std::string>& read) {
  for (auto file = written.begin(); file != written.end(); ++file) {
    if (file->empty()) continue;
    require_writable(*file);
    const auto is_same = [&](const std::string& other) {
      return !other.empty() && same_file(*file, io::file_of(other));
    };
    require(std::ranges::none_of(read, is_same),
            "{} would be overwritten, but this command reads it; write to another file", *file);
    require(std::none_of(written.begin(), file, is_same),
            "{} would be written twice; give each result its own file", *file);
    require_replaceable(*file);
  }
}

std::vector<std::string> values_and(const NamedValues& named, std::vector<std::string> others) {
  for (const auto& [name, value] : named) others.push_back(value);
  return others;
}

}  // namespace tercet::command
