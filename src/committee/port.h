#pragma once

#include <string>
#include <tuple>

#include "tercet/plan.h"

namespace tercet::committee {

/// A tensor's name, type and shape.
struct Port {
  std::string name;
  DType dtype = DType::float32;
  Dims dims;

  static auto fields(auto& x) { return std::tie(x.name, x.dtype, x.dims); }
  friend bool operator==(const Port&, const Port&) = default;
};

}  // namespace tercet::committee
