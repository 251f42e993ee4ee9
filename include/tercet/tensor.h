#pragma once

#include <map>
#include <memory>
#include <string>

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/shape.h"

namespace tercet {

/// A handle to an immutable value that is, or will be, computed on shares or by one worker.
///
/// Tensors come from a `Session`, `PlanBuilder::input` and `constant`. The functions of
/// operations.h check shapes at once and record the operation; nothing runs until a value is
/// revealed or the plan is run. Only `Session::reveal` and a plan's outputs give numbers back.
class TERCET_API Tensor {
 public:
  DType dtype() const;
  int rank() const;
  const Dims& dims() const;
  /// Refused if an axis depends on a batch size that is still open.
  Shape shape() const;

 private:
  friend struct TensorAccess;
  struct Handle;
  explicit Tensor(std::shared_ptr<Handle> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<Handle> handle_;
};

using NamedTensors = std::map<std::string, Tensor>;

}  // namespace tercet
