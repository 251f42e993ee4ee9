#include "onnx/operators.h"

#include <algorithm>
#include <array>

namespace tercet::onnx {
namespace {

constexpr auto table = std::to_array<Operator>({
    {"Add", 7, import_add},
    {"ArgMax", 1, import_argmax},
    {"AveragePool", 1, import_average_pool},
    {"BatchNormalization", 7, import_batch_normalization},
    {"Cast", 6, import_cast},
    {"CastLike", 15, import_cast_like},
    {"Concat", 4, import_concat},
    {"Constant", 1, import_constant},
    {"ConstantOfShape", 9, import_constant_of_shape},
    {"Conv", 1, import_conv},
    {"ConvTranspose", 1, import_conv_transpose},
    {"DepthToSpace", 1, import_depth_to_space},
    {"Div", 7, import_div},
    {"Dropout", 7, import_dropout},
    {"Einsum", 12, import_einsum},
    {"Equal", 7, import_equal},
    {"Expand", 8, import_expand},
    {"Flatten", 1, import_flatten},
    {"GRU", 7, import_gru},
    {"Gather", 1, import_gather},
    {"GatherElements", 11, import_gather_elements},
    {"GatherND", 11, import_gather_nd},
    {"Gemm", 7, import_gemm},
    {"GlobalAveragePool", 1, import_global_average_pool},
    {"GlobalMaxPool", 1, import_global_max_pool},
    {"GroupNormalization", 18, import_group_normalization},
    {"Identity", 1, import_identity},
    {"InstanceNormalization", 6, import_instance_normalization},
    {"LSTM", 7, import_lstm},
    {"LayerNormalization", 17, import_layer_normalization},
    {"MatMul", 1, import_matmul},
    {"MaxPool", 1, import_max_pool},
    {"Mod", 10, import_mod},
    {"Mul", 7, import_mul},
    {"Neg", 1, import_neg},
    {"Pad", 2, import_pad},
    {"RNN", 7, import_rnn},
    {"Range", 11, import_range},
    {"ReduceMax", 1, import_reduce_max},
    {"ReduceMean", 1, import_reduce_mean},
    {"ReduceProd", 1, import_reduce_prod},
    {"ReduceSum", 1, import_reduce_sum},
    {"Relu", 1, import_relu},
    {"Reshape", 5, import_reshape},
    {"Resize", 10, import_resize},
    {"Shape", 1, import_shape},
    {"Size", 1, import_size},
    {"Slice", 1, import_slice},
    {"SpaceToDepth", 1, import_space_to_depth},
    {"Split", 2, import_split},
    {"Squeeze", 1, import_squeeze},
    {"Sub", 7, import_sub},
    {"Sum", 1, import_sum},
    {"Tile", 6, import_tile},
    {"Transpose", 1, import_transpose},
    {"Trilu", 14, import_trilu},
    {"Unsqueeze", 1, import_unsqueeze},
    {"Upsample", 7, import_upsample},
    {"Where", 9, import_where},
});

static_assert(std::ranges::is_sorted(table, {}, &Operator::type));

}  // namespace

std::span<const Operator> operators() { return table; }

}  // namespace tercet::onnx
