#include "base/require.h"
#include "onnx/operators.h"

namespace tercet::onnx {

Values import_einsum(Node&) { refuse("the operator is not supported"); }

}  // namespace tercet::onnx
