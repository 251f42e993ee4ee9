#include "support/result_files.h"

#include "base/encodings.h"
#include "io/array_files.h"
#include "tercet/error.h"

namespace tercet::command {

ResultFiles::ResultFiles(const NamedValues& files, const NamedArrays& arrays,
                         const std::map<std::string, std::string>& notes) {
  for (const auto& [name, file] : files) {
    const bool is_text = noted_encoding(notes, output_encoding_note + name) == Encoding::text;
    add(file, (is_text ? io::file_of_texts : io::file_contents)(file, arrays.at(name)));
  }
}

void ResultFiles::add(const std::string& file, std::string_view contents) try {
  pending_.emplace_back(file, contents, Secrecy::owner_only);
} catch (const Error& error) {
  throw Error(Failure::other, error.what());
}

void ResultFiles::commit() {
  signals_.check();
  for (PendingFile& file : pending_) file.commit();
}

}  // namespace tercet::command
