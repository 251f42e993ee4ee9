// What the Python package calls, as torch.ops.tercet. These are operators of the dispatcher, so the
// device needs neither Python's headers nor its version. A Tercet tensor passes as its address.

#include <torch/library.h>

#include <vector>

#include "cpu_operands.h"
#include "language.h"
#include "storage.h"
#include "trace.h"
#include "updates.h"

namespace tercet::backend {
namespace {

Tensor& tensor_at(std::int64_t address) {
  return *reinterpret_cast<Tensor*>(address);  // NOLINT(performance-no-int-to-ptr)
}

at::Tensor wrap(std::int64_t address, const std::optional<at::Tensor>& source) {
  return source ? leaf_like(*source, tensor_at(address)) : from_value(tensor_at(address));
}

void unwrap(const at::Tensor& value, std::int64_t address) { tensor_at(address) = read(value); }

void adam(const at::Tensor& parameter, const at::Tensor& gradient, const at::Tensor& first,
          const at::Tensor& second, const std::optional<at::Tensor>& largest,
          std::int64_t square_bits, std::int64_t step, double learning_rate, double first_decay,
          double second_decay, double eps, double weight_decay) {
  adam_step(parameter, gradient,
            {first, second, largest.value_or(at::Tensor()), static_cast<int>(square_bits)},
            {step, learning_rate, first_decay, second_decay, eps, weight_decay});
}

void rmsprop(const at::Tensor& parameter, const at::Tensor& gradient, const at::Tensor& square,
             const std::optional<at::Tensor>& mean, const std::optional<at::Tensor>& buffer,
             std::int64_t square_bits, double learning_rate, double decay, double eps,
             double weight_decay, double momentum) {
  rmsprop_step(parameter, gradient,
               {square, mean.value_or(at::Tensor()), buffer.value_or(at::Tensor()),
                static_cast<int>(square_bits)},
               {learning_rate, decay, eps, weight_decay, momentum});
}

std::int64_t frac_bits(const at::Tensor& x) { return frac_bits_of(read_compact(x)); }

std::vector<double> factors(std::int64_t step, std::int64_t square_bits) {
  const auto all = moment_factors(step, static_cast<int>(square_bits));
  return {all.begin(), all.end()};
}

}  // namespace
}  // namespace tercet::backend

TORCH_LIBRARY(tercet, library) {
  using namespace tercet::backend;
  library.def("attach", [] { is_in_python = true; });
  library.def("wrap", wrap);
  library.def("unwrap", unwrap);
  library.def("constant", public_leaf);
  library.def("shared_beside", shared_beside);
  library.def("finite", tercet::backend::finite);
  library.def("frac_bits", frac_bits);
  library.def("adam", adam);
  library.def("rmsprop", rmsprop);
  library.def("moment_factors", factors);
  // The package has their kernels.
  library.def("is_setting() -> bool");
  library.def("advice() -> str");
}
