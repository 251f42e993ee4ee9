#include "base/require.h"
#include "onnx/operators.h"

namespace tercet::onnx {

Values import_gather_elements(Node&) { refuse("the operator is not supported"); }

Values import_gather_nd(Node&) { refuse("the operator is not supported"); }

}  // namespace tercet::onnx
