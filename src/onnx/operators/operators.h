#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "onnx/import/node.h"
#include "onnx/import/value.h"

namespace tercet::onnx {

/// The newest opset whose changes the rules take into account.
constexpr std::int64_t newest_opset = 29;

/// Gives a node's outputs, from the first on.
using Rule = Values(Node& node);

struct Operator {
  std::string_view type;
  /// Before this opset the operator did not exist, or meant something else.
  std::int64_t since;
  Rule* rule;
  /// For the list in docs/reference/onnx.md, which tests/onnx/operator_list_test.cpp writes.
  std::string_view limits = {};
};

/// Sorted by type.
std::span<const Operator> operators();

/// Owners have approved, by their hash, plans that compute Relu, MatMul and reductions of stored
/// tensors on shares. So a model that has only these types of operator is imported with
/// `Folding::restricted`, unless it cannot be. No type may join them.
bool restricts_folding(std::string_view type);

// activations.cpp
Rule import_celu, import_elu, import_gelu, import_hard_sigmoid, import_hard_swish,
    import_leaky_relu, import_log_softmax, import_mish, import_prelu, import_relu, import_selu,
    import_sigmoid, import_softmax, import_softplus, import_softsign, import_swish, import_tanh,
    import_thresholded_relu;
/// For QLinearSoftmax, which names an opset of its own.
Values softmax_at_opset(Node& node, std::int64_t opset);

// arithmetic.cpp
Rule import_abs, import_add, import_ceil, import_div, import_floor, import_mean, import_mod,
    import_mul, import_neg, import_round, import_sign, import_sub, import_sum;

// attention.cpp
Rule import_attention, import_rotary_embedding;

// blocks.cpp
Rule import_depth_to_space, import_space_to_depth, import_trilu;

// classical.cpp
Rule import_array_feature_extractor, import_binarizer, import_linear_classifier,
    import_linear_regressor, import_normalizer, import_scaler, import_zip_map;

// comparisons.cpp
Rule import_and, import_clip, import_equal, import_greater, import_greater_or_equal, import_is_inf,
    import_is_nan, import_less, import_less_or_equal, import_max, import_min, import_not, import_or,
    import_where, import_xor;

// constants.cpp
Rule import_cast, import_cast_like, import_constant, import_constant_of_shape, import_dropout,
    import_identity, import_range, import_shape, import_size;

// encoders.cpp
Rule import_imputer, import_label_encoder, import_one_hot_encoder;

// einsum.cpp
Rule import_einsum;

// functions.cpp
Rule import_cos, import_erf, import_exp, import_log, import_pow, import_reciprocal, import_sin,
    import_sqrt;

// gathering.cpp
Rule import_gather_elements, import_gather_nd;

// indexing.cpp
Rule import_concat, import_gather, import_pad, import_slice, import_split;

// layers.cpp
Rule import_batch_normalization, import_conv, import_gemm, import_matmul;
// Their quantized forms need these too.
Value read_matrix(Node& node, std::size_t index, bool transposed);
/// Shaped to broadcast against a convolution with weights of the shape `filters`.
Value channel_bias(const Value& bias, const Shape& filters);

// normalization.cpp
Rule import_group_normalization, import_instance_normalization, import_layer_normalization,
    import_rms_normalization;

// pooling.cpp
Rule import_average_pool, import_global_average_pool, import_global_max_pool, import_max_pool;

// quantization.cpp
Rule import_dequantize_linear, import_dynamic_quantize_linear, import_qlinear_add,
    import_qlinear_average_pool, import_qlinear_concat, import_qlinear_global_average_pool,
    import_qlinear_leaky_relu, import_qlinear_mul, import_qlinear_sigmoid, import_qlinear_softmax,
    import_quantize_linear;

// quantized_layers.cpp
Rule import_conv_integer, import_matmul_integer, import_qgemm, import_qlinear_conv,
    import_qlinear_matmul;

// recurrent.cpp
Rule import_gru, import_lstm, import_rnn;

// reductions.cpp
Rule import_argmax, import_argmin, import_cumsum, import_reduce_l1, import_reduce_l2,
    import_reduce_log_sum, import_reduce_log_sum_exp, import_reduce_max, import_reduce_mean,
    import_reduce_min, import_reduce_prod, import_reduce_sum, import_reduce_sum_square,
    import_top_k;

// reshaping.cpp
Rule import_expand, import_flatten, import_reshape, import_squeeze, import_tile, import_transpose,
    import_unsqueeze;

// resize.cpp
Rule import_resize, import_upsample;

// support_vectors.cpp
Rule import_svm_classifier, import_svm_regressor;

// transposed_conv.cpp
Rule import_conv_transpose;

// tree_ensembles.cpp
Rule import_tree_ensemble, import_tree_ensemble_classifier, import_tree_ensemble_regressor;

}  // namespace tercet::onnx
