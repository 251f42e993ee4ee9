#include "analysis/check/side_by_side.h"

#include <algorithm>
#include <utility>

#include "analysis/check/drift.h"
#include "analysis/check/fixed_point.h"
#include "analysis/check/limits.h"
#include "base/dtype.h"
#include "base/matrices.h"
#include "base/require.h"
#include "base/shapes.h"
#include "net/mesh.h"
#include "plan/chunks.h"
#include "plan/reference.h"
#include "ring/encoding.h"
#include "runtime/underflow.h"
#include "runtime/widening.h"

namespace tercet::check {
namespace {

using Kind = Fault::Kind;
using Run = std::span<const double>;

/// The bytes that a live element has in both evaluations together, in the 64-bit ring.
constexpr std::size_t element_bytes = 24;

/// More decisions than this part of a layer's, and than one exchanged pair, are not near ties.
constexpr double most_ties = 0.01;

std::optional<std::int64_t> first_not_finite(Run numbers) {
  const auto found = std::ranges::find_if_not(numbers, [](double x) { return std::isfinite(x); });
  if (found == numbers.end()) return std::nullopt;
  return found - numbers.begin();
}

void keep_first(std::optional<Fault>& kept, const Fault& fault) {
  if (!kept || fault.index < kept->index) kept = fault;
}

class SideBySide {
 public:
  SideBySide(const Sample& sample, const Settings& settings,
             const std::function<void(double)>& on_progress)
      : sample_(sample),
        roster_(runtime::Roster::with_default_names(settings)),
        limits_(limits_of(sample, roster_)),
        on_progress_(on_progress),
        findings_{roster_.settings(), roster_.without_guard().ring().name(),
                  std::vector<Reading>(sample.size())} {
    for (int index = 0; index < sample.size(); ++index) reading(index).limit = limits_.bits[index];
  }

  Findings run(double tolerance) {
    for (int index = 0; index < sample_.program.input_count; ++index) read_input(index);
    if (limits_.refusal) keep_first(findings_.fault, *limits_.refusal);
    const bool can_start = !findings_.fault;

    const std::int64_t rows =
        plan::chunk_rows(sample_.program, sample_.batch, element_bytes, plan::default_chunk_bytes);
    chunk_ = {0, 0};
    do {
      start_chunk({chunk_.start + chunk_.count,
                   std::min(rows, sample_.batch - chunk_.start - chunk_.count)});
      if (can_start) run_fixed_point();
      findings_.is_complete &= !findings_.fault && !findings_.objection;
      while (next_ < sample_.size()) finish(next_, compute(next_));
    } while (chunk_.start + chunk_.count < sample_.batch);

    if (findings_.objection) {
      for (int index = findings_.objection->index; index < sample_.size(); ++index)
        fits(index, reading(index).size());
    }
    mark_drift(sample_, tolerance, findings_.readings);
    if (!findings_.fault) findings_.fault = drift_in(sample_, findings_);
    if (can_start) note_underflow();
    if (!findings_.fault && misfit_) findings_.fault = findings_.hopeless = misfit_;
    return std::move(findings_);
  }

 private:
  Reading& reading(int index) { return findings_.readings[index]; }

  void add_hopeless(const Fault& fault) {
    keep_first(findings_.fault, fault);
    keep_first(findings_.hopeless, fault);
  }

  void add_range(int index, Run numbers) {
    Reading& r = reading(index);
    for (const double x : numbers) {
      if (!std::isfinite(x)) continue;
      r.low = std::min(r.low, x);
      r.high = std::max(r.high, x);
    }
  }

  /// False, and a fault, if a value of this size is over the instruction's limit.
  bool fits(int index, double size) {
    const std::optional<int> limit = reading(index).limit;
    if (!limit || size < std::ldexp(1.0, *limit)) return true;
    const char* verb = index < sample_.program.input_count ? "does not encode" : "overflows";
    keep_first(findings_.fault,
               {Kind::overflow, index,
                fmt::format("{}: it reaches {:.3g} in size, and must stay below 2^{} = {:.3g}",
                            verb, size, *limit, std::ldexp(1.0, *limit))});
    return false;
  }

  void read_input(int index) {
    const Array values = sample_.inputs[index].astype(DType::float64);
    const Run numbers = numbers_of(values);
    add_range(index, numbers);
    if (const auto at = first_not_finite(numbers)) {
      return add_hopeless({Kind::not_finite, index,
                           fmt::format("does not encode: it is {} at {}",
                                       std::isnan(numbers[*at]) ? "NaN" : "infinite",
                                       position_in(values.shape(), *at))});
    }
    Reading& r = reading(index);
    if (!fits(index, r.size())) return;
    r.count = values.size();
    if (!is_floating(sample_[index].type.dtype)) return;
    const double units = std::ldexp(1.0, roster_.settings().frac_bits);
    for (const double x : numbers) {
      const double rounded = std::rint(x * units) / units;
      r.error = std::max(r.error, std::abs(rounded - x));
      if (rounded == 0 && x != 0) ++r.vanished;
    }
  }

  /// Finds the first input that its owner would refuse, because it rounds to zero.
  void note_underflow() {
    const std::vector<runtime::InputUse> uses = runtime::uses_of_inputs(sample_.program);
    for (int index = 0; index < sample_.program.input_count; ++index) {
      try {
        runtime::Smallness(sample_.inputs[index], roster_).require_kept(uses[index], "it");
      } catch (const Error& error) {
        if (error.failure() != Failure::refused) throw;
        findings_.is_complete = false;
        if (findings_.fault) return;
        const std::string_view cause = error.what();
        findings_.fault = {Kind::rounding, index,
                           fmt::format("would be refused: {}", cause.substr(0, cause.find(';')))};
      }
    }
  }

  void start_chunk(ring::Tile chunk) {
    chunk_ = chunk;
    next_ = sample_.program.input_count;
    uses_ = plan::count_uses(sample_.program);
    fixed_.assign(sample_.size(), std::nullopt);
    floats_ = sample_.inputs;
    floats_.resize(sample_.size());
    for (int index = 0; index < next_ && chunk.count < sample_.batch; ++index) {
      const Dims& dims = sample_[index].type.dims;
      if (!is_batched(dims)) continue;
      floats_[index] = Gather(floats_[index].shape())
                           .slice(0, chunk.start * dims[0].factor(), chunk.count * dims[0].factor())
                           .apply(floats_[index]);
    }
  }

  Array compute(int index, const std::function<Array(int)>& value_of) const {
    std::vector<Array> operands;
    for (const int operand : sample_[index].operands) operands.push_back(value_of(operand));
    return plan::evaluate_in_double(sample_.program, sample_[index], operands, chunk_.count).first;
  }

  /// An instruction's value in floating point, which is added to its reading.
  Array compute(int index) {
    Array value = compute(index, [&](int operand) { return floats_[operand]; });
    const Run numbers = numbers_of(value);
    add_range(index, numbers);
    if (first_not_finite(numbers) && !is_move(sample_[index])) {
      add_hopeless({Kind::domain, index,
                    fmt::format("leaves the domain of {}: {}, and floating point has no finite "
                                "result either; its domain is: {}",
                                sample_[index].op->name, operands_of(index),
                                sample_[index].op->range.domain)});
    }
    return value;
  }

  /// "it takes numbers from -1 to 3".
  std::string operands_of(int index) {
    std::string text;
    for (const int operand : sample_[index].operands) {
      text += fmt::format("{} from {:.3g} to {:.3g}", text.empty() ? "it takes numbers" : " and",
                          reading(operand).low, reading(operand).high);
    }
    return text;
  }

  void finish(int index, Array value) {
    floats_[index] = std::move(value);
    for (const int operand : sample_[index].operands) {
      if (--uses_[operand] > 0) continue;
      floats_[operand] = {};
      fixed_[operand].reset();
    }
    next_ = index + 1;
    const double rows = static_cast<double>(chunk_.start) +
                        static_cast<double>(chunk_.count * next_) / sample_.size();
    on_progress_(rows / static_cast<double>(std::max<std::int64_t>(sample_.batch, 1)));
  }

  void run_fixed_point() {
    std::vector<net::Mesh> alone = net::connect_in_memory({roster_.names()[0]});
    const auto plain = protocols::protocol_named("plain").start(
        {provider::Links(alone[0]), ring::Ring::bits(limits_.ring_bits), 1});
    FixedPoint fixed(sample_.program, roster_, *plain);
    try {
      while (next_ < sample_.size()) {
        std::vector<ops::Value> operands;
        for (const int operand : sample_[next_].operands)
          operands.push_back(value_of(fixed, operand));
        if (!compare(fixed, next_, fixed.run(next_, std::move(operands), chunk_.count))) return;
      }
    } catch (const Error& error) {
      if (error.failure() != Failure::range) throw;
      return explain(fixed, error);
    }
    for (std::size_t i = 0; i < sample_.program.results.size(); ++i) {
      reveal(fixed, i, value_of(fixed, sample_.program.results[i]));
    }
  }

  /// An input is encoded when it is first needed.
  ops::Value value_of(FixedPoint& fixed, int index) {
    std::optional<ops::Value>& value = fixed_[index];
    if (!value) value = fixed.share(floats_[index], sample_[index].type.dtype);
    return *value;
  }

  /// False if fixed point has gone wrong.
  bool compare(FixedPoint& fixed, int index, const ops::Value& value) {
    if (note_objection(fixed, index)) {  // after a failed test, the shares may hold anything
      note_rounding(fixed, index);
      return false;
    }
    const Array expected = compute(index);
    const Array found = fixed.read(value);
    const Run x = numbers_of(expected);
    const Run y = numbers_of(found);
    double size = 0;
    double error = 0;
    std::int64_t differing = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      size = std::max(size, std::abs(y[i]));
      error = std::max(error, std::abs(y[i] - x[i]));
      differing += y[i] != x[i] ? 1 : 0;
    }
    const bool are_ties =
        decides(sample_.program, sample_[index]) &&
        static_cast<double>(differing) <= std::max(most_ties * static_cast<double>(x.size()), 2.0);
    fixed_[index] = value;
    finish(index, are_ties ? found : expected);

    Reading& r = reading(index);
    r.fixed_size = std::max(r.fixed_size, size);
    if (!fits(index, std::max(r.size(), size))) return false;
    if (findings_.hopeless && findings_.hopeless->index == index) return false;
    r.count += found.size();
    if (are_ties) {
      r.ties += differing;
    } else {
      r.error = std::max(r.error, error);
    }
    return true;
  }

  /// True if the guard objects here.
  bool note_objection(const FixedPoint& fixed, int index) {
    if (!fixed.guard_objects()) return false;
    keep_first(findings_.objection,
               {Kind::guard, index,
                fmt::format("is where the guard would stop the run: {}, and it cannot prove that "
                            "{} stays in range",
                            operands_of(index), sample_[index].op->name)});
    return true;
  }

  /// A fault if only fixed point has operands that are outside the instruction's domain.
  void note_rounding(FixedPoint& fixed, int index) {
    const Array exact = compute(index, [&](int operand) { return floats_[operand]; });
    const Array rounded =
        compute(index, [&](int operand) { return fixed.read(value_of(fixed, operand)); });
    if (first_not_finite(numbers_of(exact)) || !first_not_finite(numbers_of(rounded))) return;
    keep_first(findings_.fault,
               {Kind::rounding, index,
                fmt::format("leaves the domain of {} by rounding alone: {}, in steps of {:.3g}",
                            sample_[index].op->name, operands_of(index),
                            std::ldexp(1.0, -roster_.settings().frac_bits))});
  }

  /// Finds out why `plain` failed at the next instruction. Of its faults, the first noted is kept.
  void explain(FixedPoint& fixed, const Error& error) {
    const int index = next_;
    note_objection(fixed, index);
    note_rounding(fixed, index);
    finish(index, compute(index));
    fits(index, reading(index).size());
    const std::string_view cause = error.what();
    keep_first(findings_.fault,
               {Kind::overflow, index,
                fmt::format("overflows inside {}: {}, and {}", sample_[index].op->name,
                            operands_of(index), cause.substr(0, cause.find(';')))});
  }

  void reveal(const FixedPoint& fixed, std::size_t output, const ops::Value& value) {
    const int index = sample_.program.results[output];
    try {
      const ops::Secret result = ops::settle(fixed.context(), value);
      const protocols::Output request{result.share, {RoleId{0}}};
      ring::decode(fixed.context().protocol.reveal({&request, 1})[0], result.scale,
                   sample_[index].type.dtype, "an output");
    } catch (const Error& error) {
      if (error.failure() != Failure::range) throw;
      const Reading& r = reading(index);
      keep_first(misfit_, {Kind::output_type, index,
                           fmt::format("gives output \"{}\" numbers from {:.7g} to {:.7g}, which "
                                       "its type, {}, cannot hold",
                                       sample_.output_names[output], r.low, r.high,
                                       name_of(sample_[index].type.dtype))});
    }
    if (!is_floating(sample_[index].type.dtype)) return;
    const Array settled = fixed.read(value);
    const Array expected = floats_[index].astype(DType::float64);
    for (std::size_t i = 0; i < numbers_of(settled).size(); ++i) {
      const double error = std::abs(numbers_of(settled)[i] - numbers_of(expected)[i]);
      reading(index).error = std::max(reading(index).error, error);
    }
  }

  const Sample& sample_;
  runtime::Roster roster_;
  Limits limits_;
  const std::function<void(double)>& on_progress_;
  Findings findings_;
  /// An output that its type cannot hold, which counts only if it is otherwise right.
  std::optional<Fault> misfit_;

  // The state of one chunk of rows, with the live values by instruction.
  ring::Tile chunk_{};
  int next_ = 0;
  std::vector<int> uses_;
  std::vector<Array> floats_;
  std::vector<std::optional<ops::Value>> fixed_;
};

}  // namespace

Findings run_side_by_side(const Sample& sample, const Settings& settings, double tolerance,
                          const std::function<void(double)>& on_progress) {
  return SideBySide(sample, settings, on_progress).run(tolerance);
}

}  // namespace tercet::check
