#include "onnx/operators/operators.h"

#include <algorithm>
#include <array>

namespace tercet::onnx {
namespace {

constexpr std::string_view wraps = "Integers do not wrap around at their type's width";
constexpr std::string_view public_lists =
    "Shapes, axes, bounds and counts must be [structure](../models.md#what-is-secret)";
constexpr std::string_view secret_indices = "Each secret index costs a pass over the whole axis";
constexpr std::string_view inference = "Inference only";
constexpr std::string_view ceil_mode =
    "`ceil_mode` is refused with `auto_pad = VALID`, where the specification and ONNX Runtime "
    "disagree";
constexpr std::string_view open_bounds =
    "A public bound of infinity, or of the last float, is no bound";
constexpr std::string_view only_finite =
    "False on shares, except for [masks](../models.md#attention-masks)";
constexpr std::string_view only_real = "Floating tensors only";
constexpr std::string_view not_empty = "Over an empty axis, booleans only";
constexpr std::string_view cast_limits =
    "A narrower float does not round a computed value before it is output";
constexpr std::string_view unrolled =
    "Unrolled, so the length must be fixed. A model may have 16,384 steps in all";
constexpr std::string_view sampling =
    "Scales, sizes and `roi` must be structure. `tf_crop_and_resize` needs sizes";
constexpr std::string_view trees = "See [trees](../models.md#trees-and-other-classical-models)";
constexpr std::string_view quantized = "See [quantized models](../models.md#quantized-models)";
constexpr std::string_view runtime_quantized =
    "As ONNX Runtime's quantizer writes them, without `channels_last`";

constexpr auto table = std::to_array<Operator>({
    {"Abs", 6, import_abs},
    {"Add", 7, import_add, wraps},
    {"And", 7, import_and},
    {"ArgMax", 1, import_argmax},
    {"ArgMin", 1, import_argmin},
    {"Attention", 23, import_attention,
     "`qk_matmul_output` only in mode 3, or in mode 0 without `softcap`"},
    {"AveragePool", 1, import_average_pool, ceil_mode},
    {"BatchNormalization", 7, import_batch_normalization, inference},
    {"Cast", 6, import_cast, cast_limits},
    {"CastLike", 15, import_cast_like, cast_limits},
    {"Ceil", 6, import_ceil},
    {"Celu", 12, import_celu},
    {"Clip", 6, import_clip, open_bounds},
    {"Concat", 4, import_concat},
    {"Constant", 1, import_constant, "No strings or sparse tensors"},
    {"ConstantOfShape", 9, import_constant_of_shape, public_lists},
    {"Conv", 1, import_conv, "1 to 3 spatial axes"},
    {"ConvInteger", 10, import_conv_integer, quantized},
    {"ConvTranspose", 1, import_conv_transpose,
     "Refused where padding is ambiguous: `auto_pad` with a kernel shorter than its stride, and an "
     "uneven `output_shape` before opset 11"},
    {"Cos", 7, import_cos},
    {"CumSum", 11, import_cumsum, public_lists},
    {"DepthToSpace", 1, import_depth_to_space},
    {"DequantizeLinear", 10, import_dequantize_linear, quantized},
    {"Div", 7, import_div},
    {"Dropout", 7, import_dropout, inference},
    {"DynamicQuantizeLinear", 11, import_dynamic_quantize_linear, quantized},
    {"Einsum", 12, import_einsum, "Up to 64 inputs"},
    {"Elu", 6, import_elu},
    {"Equal", 7, import_equal},
    {"Erf", 9, import_erf},
    {"Exp", 6, import_exp},
    {"Expand", 8, import_expand, public_lists},
    {"Flatten", 1, import_flatten},
    {"Floor", 6, import_floor},
    {"GRU", 7, import_gru, unrolled},
    {"Gather", 1, import_gather, secret_indices},
    {"GatherElements", 11, import_gather_elements, secret_indices},
    {"GatherND", 11, import_gather_nd, secret_indices},
    {"Gelu", 20, import_gelu},
    {"Gemm", 7, import_gemm, "On integers, `alpha` and `beta` must be 1"},
    {"GlobalAveragePool", 1, import_global_average_pool},
    {"GlobalMaxPool", 1, import_global_max_pool},
    {"Greater", 7, import_greater},
    {"GreaterOrEqual", 12, import_greater_or_equal},
    {"GroupNormalization", 18, import_group_normalization},
    {"HardSigmoid", 6, import_hard_sigmoid},
    {"HardSwish", 14, import_hard_swish},
    {"Identity", 1, import_identity},
    {"InstanceNormalization", 6, import_instance_normalization},
    {"IsInf", 10, import_is_inf, only_finite},
    {"IsNaN", 9, import_is_nan, only_finite},
    {"LSTM", 7, import_lstm, unrolled},
    {"LayerNormalization", 17, import_layer_normalization,
     "The output `InvStdDev` is imprecise for a variance below about 0.001"},
    {"LeakyRelu", 6, import_leaky_relu},
    {"Less", 7, import_less},
    {"LessOrEqual", 12, import_less_or_equal},
    {"Log", 6, import_log},
    {"LogSoftmax", 1, import_log_softmax},
    {"MatMul", 1, import_matmul},
    {"MatMulInteger", 10, import_matmul_integer, quantized},
    {"Max", 6, import_max, open_bounds},
    {"MaxPool", 1, import_max_pool, ceil_mode},
    {"Mean", 6, import_mean},
    {"Min", 6, import_min, open_bounds},
    {"Mish", 18, import_mish},
    {"Mod", 10, import_mod, "On floating tensors, only if both are stored"},
    {"Mul", 7, import_mul, wraps},
    {"Neg", 1, import_neg, wraps},
    {"Not", 1, import_not},
    {"Or", 7, import_or},
    {"PRelu", 7, import_prelu},
    {"Pad", 2, import_pad, public_lists},
    {"Pow", 7, import_pow, "An integer to a fractional power may be off by one"},
    {"QLinearConv", 10, import_qlinear_conv, quantized},
    {"QLinearMatMul", 10, import_qlinear_matmul, quantized},
    {"QuantizeLinear", 10, import_quantize_linear, quantized},
    {"RMSNormalization", 23, import_rms_normalization},
    {"RNN", 7, import_rnn, unrolled},
    {"Range", 11, import_range, public_lists},
    {"Reciprocal", 6, import_reciprocal},
    {"ReduceL1", 1, import_reduce_l1},
    {"ReduceL2", 1, import_reduce_l2, only_real},
    {"ReduceLogSum", 1, import_reduce_log_sum, only_real},
    {"ReduceLogSumExp", 1, import_reduce_log_sum_exp, only_real},
    {"ReduceMax", 1, import_reduce_max, not_empty},
    {"ReduceMean", 1, import_reduce_mean},
    {"ReduceMin", 1, import_reduce_min, not_empty},
    {"ReduceProd", 1, import_reduce_prod},
    {"ReduceSum", 1, import_reduce_sum},
    {"ReduceSumSquare", 1, import_reduce_sum_square},
    {"Relu", 1, import_relu},
    {"Reshape", 5, import_reshape, public_lists},
    {"Resize", 10, import_resize, sampling},
    {"RotaryEmbedding", 23, import_rotary_embedding, secret_indices},
    {"Round", 11, import_round},
    {"Selu", 6, import_selu},
    {"Shape", 1, import_shape},
    {"Sigmoid", 6, import_sigmoid},
    {"Sign", 9, import_sign},
    {"Sin", 7, import_sin},
    {"Size", 1, import_size},
    {"Slice", 1, import_slice, public_lists},
    {"Softmax", 1, import_softmax},
    {"Softplus", 1, import_softplus},
    {"Softsign", 1, import_softsign},
    {"SpaceToDepth", 1, import_space_to_depth},
    {"Split", 2, import_split, public_lists},
    {"Sqrt", 6, import_sqrt},
    {"Squeeze", 1, import_squeeze, public_lists},
    {"Sub", 7, import_sub, wraps},
    {"Sum", 1, import_sum, wraps},
    {"Swish", 24, import_swish},
    {"Tanh", 6, import_tanh},
    {"ThresholdedRelu", 10, import_thresholded_relu},
    {"Tile", 6, import_tile, public_lists},
    {"TopK", 1, import_top_k, public_lists},
    {"Transpose", 1, import_transpose},
    {"Trilu", 14, import_trilu, "`k` must be structure. A matrix may have 2^24 elements"},
    {"Unsqueeze", 1, import_unsqueeze, public_lists},
    {"Upsample", 7, import_upsample, sampling},
    {"Where", 9, import_where},
    {"Xor", 7, import_xor},
    {"ai.onnx.ml.ArrayFeatureExtractor", 0, import_array_feature_extractor, secret_indices},
    {"ai.onnx.ml.Binarizer", 0, import_binarizer},
    {"ai.onnx.ml.Imputer", 0, import_imputer},
    {"ai.onnx.ml.LabelEncoder", 0, import_label_encoder,
     "With lists of keys and values, as from its version 2"},
    {"ai.onnx.ml.LinearClassifier", 0, import_linear_classifier},
    {"ai.onnx.ml.LinearRegressor", 0, import_linear_regressor, "No `post_transform`"},
    {"ai.onnx.ml.Normalizer", 0, import_normalizer},
    {"ai.onnx.ml.OneHotEncoder", 0, import_one_hot_encoder},
    {"ai.onnx.ml.SVMClassifier", 0, import_svm_classifier,
     "Probabilities are solved for exactly, so they differ from LIBSVM's iteration by up to 0.005"},
    {"ai.onnx.ml.SVMRegressor", 0, import_svm_regressor, "No `post_transform`"},
    {"ai.onnx.ml.Scaler", 0, import_scaler},
    {"ai.onnx.ml.TreeEnsemble", 0, import_tree_ensemble, trees},
    {"ai.onnx.ml.TreeEnsembleClassifier", 0, import_tree_ensemble_classifier, trees},
    {"ai.onnx.ml.TreeEnsembleRegressor", 0, import_tree_ensemble_regressor, trees},
    {"ai.onnx.ml.ZipMap", 0, import_zip_map},
    {"com.microsoft.QGemm", 0, import_qgemm, runtime_quantized},
    {"com.microsoft.QLinearAdd", 0, import_qlinear_add, runtime_quantized},
    {"com.microsoft.QLinearAveragePool", 0, import_qlinear_average_pool, runtime_quantized},
    {"com.microsoft.QLinearConcat", 0, import_qlinear_concat, runtime_quantized},
    {"com.microsoft.QLinearGlobalAveragePool", 0, import_qlinear_global_average_pool,
     runtime_quantized},
    {"com.microsoft.QLinearLeakyRelu", 0, import_qlinear_leaky_relu, runtime_quantized},
    {"com.microsoft.QLinearMul", 0, import_qlinear_mul, runtime_quantized},
    {"com.microsoft.QLinearSigmoid", 0, import_qlinear_sigmoid, runtime_quantized},
    {"com.microsoft.QLinearSoftmax", 0, import_qlinear_softmax, runtime_quantized},
});

// clang-format off
constexpr auto restricting = std::to_array<std::string_view>({
    "Add", "ArgMax", "AveragePool", "BatchNormalization", "Cast", "CastLike", "Concat",
    "Constant", "ConstantOfShape", "Conv", "Div", "Dropout", "Equal", "Expand", "Flatten",
    "Gather", "Gemm", "GlobalAveragePool", "GlobalMaxPool", "Identity", "MatMul", "MaxPool",
    "Mod", "Mul", "Neg", "Pad", "Range", "ReduceMax", "ReduceMean", "ReduceProd", "ReduceSum",
    "Relu", "Reshape", "Shape", "Size", "Slice", "Split", "Squeeze", "Sub", "Sum", "Tile",
    "Transpose", "Unsqueeze", "Where"});
// clang-format on

static_assert(std::ranges::is_sorted(table, {}, &Operator::type));

}  // namespace

std::span<const Operator> operators() { return table; }

bool restricts_folding(std::string_view type) {
  return std::ranges::find(restricting, type) != restricting.end();
}

}  // namespace tercet::onnx
