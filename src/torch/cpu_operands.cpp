#include "cpu_operands.h"

#include <cmath>

#include "base/require.h"
#include "kernels/algebra.h"
#include "language.h"
#include "storage.h"

namespace tercet::backend {
namespace {

constexpr const char* number_key = "shared number";

/// Nothing if they are at a worker, constants or a plan's.
std::optional<Session> sharing_session(at::TensorList operands) {
  for (const at::Tensor& x : operands) {
    if (!is_on_device(x)) continue;
    const Tensor value = read_compact(x);
    if (std::optional<Session> session = Session::of(value))
      return session->location(value).empty() ? session : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

bool is_plain_number(const at::Tensor& x) {
  if (!x.defined() || !x.is_cpu() || x.dim() != 0) return false;
  return x.unsafeGetTensorImpl()->is_wrapped_number() ||
         (x.is_floating_point() && std::abs(x.item<double>()) >= lowest_mask);
}

at::Tensor shared_beside(const at::Tensor& x, at::TensorList operands) {
  if (!x.defined() || !x.is_cpu() || is_plain_number(x) || (x.dim() > 0 && x.is_floating_point()))
    return x;
  require(!x.requires_grad(), "a CPU tensor that requires a gradient would get none; use {}",
          names().share);
  std::optional<Session> session = sharing_session(operands);
  require(session.has_value(),
          "{} meets tensors that are not on shares, so others would see it; use {} or `send`, make "
          "it an input of the plan, or use {} if every worker may see it",
          names().clear_value, names().share, names().constant);
  at::Tensor shared = leaf_like(x, session->share(to_array(x)));
  if (x.dim() == 0) memo_of(shared, number_key) = x.item<double>();
  return shared;
}

Tensor placed_beside(const at::Tensor& x, const Tensor& secret) {
  Session session = Session::of(secret).value();
  const std::vector<std::string> workers = session.location(secret);
  const Array values = to_array(finite(x));
  return workers.empty() ? session.share(values) : session.send_copies(values, workers);
}

std::optional<double> shared_number(const at::Tensor& x) {
  if (!is_on_device(x) || x.dim() != 0) return std::nullopt;
  const auto* value = std::any_cast<double>(&memo_of(x, number_key));
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

}  // namespace tercet::backend
