#include "base/require.h"
#include "onnx/operators.h"

namespace tercet::onnx {

Values import_group_normalization(Node&) { refuse("the operator is not supported"); }

Values import_instance_normalization(Node&) { refuse("the operator is not supported"); }

Values import_layer_normalization(Node&) { refuse("the operator is not supported"); }

}  // namespace tercet::onnx
