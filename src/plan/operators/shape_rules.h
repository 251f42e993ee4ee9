#pragma once

#include "plan/operator.h"

// What the operators' shape rules have in common. Each refuses with the operator's name.

namespace tercet::plan {

std::int64_t checked_axis(const Request& request, std::int64_t axis);
/// Refuses a size that is still open.
std::int64_t fixed_size(const Request& request, const Dim& dim);
/// Refuses an axis of the first operand that has the batch's rows, since those may run apart.
void require_within_rows(const Request& request, std::int64_t axis);

/// The operands' common type.
DType number_type(const Request& request);
Type require_floating(const Request& request, Type type);
void require_integer(const Request& request, const Type& type);
void require_truth(const Request& request, const Type& type);
Dims broadcast_operands(const Request& request);
bool flag(const Attributes& attributes, std::string_view name);

/// The product of sizes. Refused if it would have more than one open size.
Dim product_of(const Dims& dims, std::string_view operation);

Type infer_unary(const Request& request);
Type infer_binary(const Request& request);
Type infer_real_unary(const Request& request);
Type infer_real_binary(const Request& request);
/// Along the attribute `axis`.
Type infer_along_axis(const Request& request);

}  // namespace tercet::plan
