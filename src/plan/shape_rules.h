#pragma once

#include "plan/program.h"
#include "tercet/operations.h"

namespace tercet::plan {

Window window_of(const Attributes& attributes);
PoolOptions pool_options_of(const Attributes& attributes);

/// The product of sizes. Refused if it would hold the batch size twice.
Dim product_of(const Dims& dims, std::string_view operation);

namespace rule {

Type input(const Request& request);
Type constant(const Request& request);
Type astype(const Request& request);
Type unary(const Request& request);
Type binary(const Request& request);
Type cast(const Request& request);
Type real_unary(const Request& request);
Type real_binary(const Request& request);
/// Of a floating tensor and the digits of its factors.
Type scale(const Request& request);
Type whole_binary(const Request& request);
Type comparison(const Request& request);
Type logical(const Request& request);
Type where(const Request& request);
Type along_axis(const Request& request);
Type real_along_axis(const Request& request);
Type layer_norm(const Request& request);
Type sort(const Request& request);
Type argsort(const Request& request);
Type look_up(const Request& request);
Type one_hot(const Request& request);
Type matmul(const Request& request);
Type conv(const Request& request);
Type max_pool(const Request& request);
Type average_pool(const Request& request);
Type reduce(const Request& request);
Type mean(const Request& request);
Type argmax(const Request& request);
Type reshape(const Request& request);
Type transpose(const Request& request);
Type broadcast_to(const Request& request);
Type concatenate(const Request& request);
Type slice(const Request& request);
Type take(const Request& request);
Type pad(const Request& request);

}  // namespace rule
}  // namespace tercet::plan
