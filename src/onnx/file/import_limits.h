#pragma once

#include <cstdint>
#include <filesystem>
#include <set>

#include "tercet/error.h"

namespace tercet::onnx {

/// The refusal of a model that is past its allowance. Nothing else is tried after it.
struct Excess : Error {
  explicit Excess(const std::string& message) : Error(Failure::refused, message) {}
};

/// Bounds what one import makes by the size of the model's files, since a few small nodes can ask
/// for any amount. docs/limits.md has the figures.
///
/// Any rule makes values, with no scope at hand. So they count against the allowance that is alive
/// in their thread.
class ImportLimits {
 public:
  explicit ImportLimits(std::int64_t model_bytes);
  ImportLimits(const ImportLimits&) = delete;
  ImportLimits& operator=(const ImportLimits&) = delete;
  ~ImportLimits();

  static ImportLimits& current();

  /// A file counts once, however many tensors lie in it.
  void add_data_file(const std::filesystem::path& canonical, std::int64_t bytes);

  // Each throws `Excess`.

  /// Numbers that the owner reads or works out.
  void count_known(std::int64_t elements);
  /// Constants and indices that are written into the plan.
  void count_listed(std::int64_t elements);
  void count_steps(std::int64_t steps);

 private:
  std::set<std::filesystem::path> data_files_;
  std::int64_t bytes_;
  std::int64_t known_ = 0, listed_ = 0, steps_ = 0;
};

}  // namespace tercet::onnx
