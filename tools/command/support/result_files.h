#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "support/named_values.h"
#include "support/signals.h"
#include "tercet/array.h"

namespace tercet::command {

/// What a run gave, written all or none, and for its owner alone. A failure is no refusal, since
/// the inputs were shared.
class ResultFiles {
 public:
  ResultFiles() = default;
  /// Each of `files` gets the array of its name. `notes` are a plan's, which say which are texts.
  ResultFiles(const NamedValues& files, const NamedArrays& arrays,
              const std::map<std::string, std::string>& notes);

  void add(const std::string& file, std::string_view contents);
  void commit();

 private:
  DeferredSignals signals_;
  std::vector<PendingFile> pending_;
};

}  // namespace tercet::command
