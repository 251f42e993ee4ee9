#include "base/require.h"
#include "onnx/operators.h"

namespace tercet::onnx {

Values import_conv_transpose(Node&) { refuse("the operator is not supported"); }

}  // namespace tercet::onnx
