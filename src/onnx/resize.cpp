#include "base/require.h"
#include "onnx/operators.h"

namespace tercet::onnx {

Values import_resize(Node&) { refuse("the operator is not supported"); }

Values import_upsample(Node&) { refuse("the operator is not supported"); }

}  // namespace tercet::onnx
