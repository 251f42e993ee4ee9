#pragma once

#include <map>
#include <string>
#include <vector>

namespace tercet::command {

using NamedValues = std::map<std::string, std::string>;

/// An option of the form [NAME=]VALUE, and the names that it can take.
struct NamedOption {
  /// As it is typed: "--input".
  std::string flag;
  /// What a name stands for: "input of the model".
  std::string subject;
  std::vector<std::string> names;

  /// Each argument must have a name.
  NamedValues by_name(const std::vector<std::string>& arguments) const;

  /// A value for every name: its own, else that of the argument without a name, else `fallback`.
  NamedValues with_default(const std::vector<std::string>& arguments,
                           const std::string& fallback) const;

  /// The values are files. One may go without its name if only one name is left for it.
  NamedValues files(const std::vector<std::string>& arguments) const;

  /// As `files`, and every name must have one.
  NamedValues all_files(const std::vector<std::string>& arguments) const;
};

/// Refuses files to write that cannot be written, that are one and the same, that are among
/// those to read, or that are a session file or material. Empty names are skipped.
void require_safe_to_write(const std::vector<std::string>& written,
                           const std::vector<std::string>& read);

/// `others` and the values of `named`.
std::vector<std::string> values_and(const NamedValues& named, std::vector<std::string> others);

}  // namespace tercet::command
