#pragma once

#include <atomic>

namespace tercet::backend {

/// Set when the Python package loads the device. Messages then name its functions, and a tensor
/// keeps its session alive, as Python's objects do.
inline std::atomic<bool> is_in_python = false;

/// What the program's language calls the functions that messages point to.
struct Names {
  const char *get, *share, *constant, *adam, *clear_value;
};

inline Names names() {
  if (is_in_python) {
    return {"tercet.get", "session.share", "tercet.public", "torch.optim.Adam or RMSprop",
            "a CPU tensor or NumPy value"};
  }
  return {"tercet::torch::get", "tercet::torch::share", "tercet::torch::constant",
          "tercet::torch::Adam or RMSprop", "a CPU tensor"};
}

}  // namespace tercet::backend
