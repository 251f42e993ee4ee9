#pragma once

#include "tercet/export.h"
#include "tercet/tensor.h"

namespace tercet {

/// Which leaves of secret decision trees each column of `margins` reaches, as [leaves, columns].
/// `Model` builds ONNX's tree ensembles on it.
///
/// A node's bit d says that its margin is not negative. `tour` is from `rank_rows`. It ranks the
/// nodes' -d, their 2d, their -d again, and then the leaves, in the order of a walk around the
/// trees. A leaf is reached if the sum before it is at most its `expected`, where the difference
/// counts modulo 2^`bits`.
TERCET_API Tensor reached_leaves(const Tensor& margins, const Tensor& tour, const Tensor& expected,
                                 int bits);

}  // namespace tercet
