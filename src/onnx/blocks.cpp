#include "base/require.h"
#include "onnx/operators.h"

namespace tercet::onnx {

Values import_depth_to_space(Node&) { refuse("the operator is not supported"); }

Values import_space_to_depth(Node&) { refuse("the operator is not supported"); }

Values import_trilu(Node&) { refuse("the operator is not supported"); }

}  // namespace tercet::onnx
