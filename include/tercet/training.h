#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tercet/export.h"
#include "tercet/plan.h"
#include "tercet/settings.h"

namespace tercet {

/// Enough for small gradients, and for Adam.
constexpr int training_frac_bits = 20;

inline Settings for_training(Settings settings = {}) {
  settings.frac_bits = training_frac_bits;
  return settings;
}

/// Makes the plan of one training step, which `Party::train` repeats.
class TERCET_API TrainingBuilder {
 public:
  /// The plan runs only with these fractional bits, or more. A `Schedule` may replace the learning
  /// rate.
  explicit TrainingBuilder(double learning_rate, int frac_bits = training_frac_bits);

  /// One batch of a table whose rows are those of `owners`, one after the other. Tables have their
  /// rows in common, so data that is split by columns is several tables.
  Tensor data(const std::string& name, DType dtype, const Shape& shape,
              const std::vector<std::string>& owners);
  /// Has the owners of that table refuse any number that is not a class, or `ignored`.
  void require_labels(const std::string& name, std::int64_t classes,
                      std::optional<std::int64_t> ignored = std::nullopt);

  /// A value that stays on shares from step to step. `owner` brings its first value; without an
  /// owner that is zero.
  Tensor state(const std::string& name, DType dtype, const Shape& shape,
               const std::string& owner = "");
  /// Every state needs one. Only `recipients` learn its last value.
  void update(const std::string& name, const Tensor& next,
              const std::vector<std::string>& recipients = {});
  /// Only `recipients` learn each step's `value`.
  void report(const std::string& name, const Tensor& value,
              const std::vector<std::string>& recipients);

  // Public values that change from step to step.

  Tensor learning_rate() const { return learning_rate_; }
  /// 1, 2, 3 and so on, as float64.
  Tensor step() const { return step_; }
  /// Bool, and each true by that chance.
  Tensor coins(const Shape& shape, double chance);

  Plan build() const;

 private:
  PlanBuilder builder_;
  Tensor learning_rate_, step_;
  int coin_count_ = 0;
};

/// How a step is repeated. All roles must give the same, but for the last two members.
struct Schedule {
  /// An epoch takes each row once, less those that do not fill a last batch.
  std::int64_t epochs = 1;
  /// The rate from each of these steps on. Before the first, it is the plan's.
  std::map<std::int64_t, double> learning_rates = {};
  bool shuffle = true;
  /// It sets the order of the rows and the plan's coins. Both are public, and hide nothing.
  std::uint64_t order = 0;
  std::int64_t steps_between_checkpoints = 100;

  /// This holder's folder of checkpoints. If every holder has one, a run resumes from the last.
  std::filesystem::path checkpoints = {};
  /// Called after each step with its number, the number of all steps, and the reports that this
  /// role receives. There are none once a value has left the range.
  std::function<void(std::int64_t, std::int64_t, const NamedArrays&)> on_step = {};
};

}  // namespace tercet
