#include "base/require.h"
#include "onnx/operators.h"

namespace tercet::onnx {

Values import_gru(Node&) { refuse("the operator is not supported"); }

Values import_lstm(Node&) { refuse("the operator is not supported"); }

Values import_rnn(Node&) { refuse("the operator is not supported"); }

}  // namespace tercet::onnx
