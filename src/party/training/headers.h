#pragma once

#include <map>
#include <string>

#include "io/columns.h"
#include "net/mesh.h"
#include "party/training/step.h"
#include "runtime/roster.h"

namespace tercet::training {

/// For each of a role's tables that came with a header, the names of the columns that it took.
using Headers = std::map<std::string, io::Names>;

/// How this role's header of a joint table differs from another owner's.
struct Mismatch {
  /// Empty if none does.
  std::string table = {};
  /// It has names of columns, so only this role may see it.
  std::string detail = {};
};

/// Shows each header to that table's other owners, and to nobody else. All roles call it together.
Mismatch compare_headers(net::Mesh& mesh, const runtime::Roster& roster, const Step& step,
                         const Headers& own);

}  // namespace tercet::training
