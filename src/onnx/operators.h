#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "onnx/node.h"
#include "onnx/value.h"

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
};

/// Sorted by type.
std::span<const Operator> operators();

// arithmetic.cpp
Rule import_add, import_div, import_equal, import_mod, import_mul, import_neg, import_relu,
    import_sub, import_sum, import_where;

// constants.cpp
Rule import_cast, import_cast_like, import_constant, import_constant_of_shape, import_dropout,
    import_identity, import_range, import_shape, import_size;

// indexing.cpp
Rule import_concat, import_gather, import_pad, import_slice, import_split;

// layers.cpp
Rule import_batch_normalization, import_conv, import_gemm, import_matmul;

// reductions.cpp
Rule import_argmax, import_average_pool, import_global_average_pool, import_global_max_pool,
    import_max_pool, import_reduce_max, import_reduce_mean, import_reduce_prod, import_reduce_sum;

// reshaping.cpp
Rule import_expand, import_flatten, import_reshape, import_squeeze, import_tile, import_transpose,
    import_unsqueeze;

// blocks.cpp
Rule import_depth_to_space, import_space_to_depth, import_trilu;

// einsum.cpp
Rule import_einsum;

// gathering.cpp
Rule import_gather_elements, import_gather_nd;

// normalization.cpp
Rule import_group_normalization, import_instance_normalization, import_layer_normalization;

// recurrent.cpp
Rule import_gru, import_lstm, import_rnn;

// resize.cpp
Rule import_resize, import_upsample;

// transposed_conv.cpp
Rule import_conv_transpose;

}  // namespace tercet::onnx
