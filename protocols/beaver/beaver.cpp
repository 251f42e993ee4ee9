#include "protocols/beaver/beaver.h"

#include "protocols/common/additive.h"
#include "protocols/common/tree_comparator.h"

namespace tercet::protocols {

std::unique_ptr<Protocol> start_beaver(net::Mesh& mesh, const Ring& ring) {
  return start_additive(mesh, ring, make_tree_comparator());
}

}  // namespace tercet::protocols
