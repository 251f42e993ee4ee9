#include "plan/evaluator.h"

#include <algorithm>
#include <map>

#include "base/shapes.h"
#include "ops/lifting.h"
#include "plan/folding.h"
#include "plan/passes.h"
#include "plan/ranges.h"
#include "plan/schedule.h"

namespace tercet::plan {
namespace {

using ops::Value;
using Values = std::vector<Results<Value>>;

/// Runs some of a program's instructions once, each on a fiber if the protocol has them.
class Execution {
 public:
  /// Values that other instructions still need are kept.
  Execution(const ops::Context& context, const Program& program, const Evaluation& evaluation,
            Values& values, const std::vector<bool>& chosen, std::int64_t batch)
      : context_(context),
        program_(program),
        audiences_(evaluation.audiences),
        on_start_(evaluation.on_start),
        values_(values),
        batch_(batch),
        schedule_(program, chosen, batch, context.protocol.ring().word_size()),
        readers_(count_uses(program)),
        uses_(readers_),
        is_liftable_(find_liftable(program, context.frac_bits)) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() {
    if (fibers_ != nullptr && !schedule_.is_finished()) fibers_->cancel();
  }

  /// `on_finished` is called outside the fibers.
  void run(const std::function<void(int)>& on_finished) {
    while (!schedule_.is_finished()) {
      if (const std::optional<int> index = schedule_.next()) {
        if (on_start_) on_start_(*index);
        start(*index);
      } else {
        fibers_->next_round();
      }
      for (const int index : std::exchange(finished_, {})) {
        schedule_.finish(index);
        on_finished(index);
      }
    }
  }

 private:
  void start(int index) {
    const std::vector<int>& sources = program_.instructions[index].operands;
    std::vector<Value> operands,
        further = sources.empty() ? std::vector<Value>() : values_[sources[0]].further;
    for (const int source : sources) {
      operands.push_back(values_[source].first);
      if (--uses_[source] > 0) continue;
      values_[source] = Value();
      schedule_.release(source);
    }
    auto task = [this, index, operands = std::move(operands),
                 further = std::move(further)]() mutable {
      values_[index] = compute(index, std::move(operands), further);
      finished_.push_back(index);
    };
    if (fibers_ == nullptr) return task();
    fibers_->start(std::move(task));
  }

  Results<Value> compute(int index, std::vector<Value> operands,
                         std::span<const Value> further) const {
    const Instruction& instruction = program_.instructions[index];
    const ops::Context context = context_of(index, operands);
    const bool stays_lifted = std::ranges::any_of(operands, &Value::is_lifted);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      // Others must not rely on a test whose failure they would not learn, so a reader with a
      // smaller audience than its operand gets a copy.
      if (!audiences_.empty() && audiences_[instruction.operands[i]] != audiences_[index])
        operands[i] = operands[i].detached();
      if (stays_lifted) {
        operands[i] = ops::lifted(context, operands[i]);
      } else {
        narrow(context, *instruction.op, operands[i]);
      }
    }

    Results<Value> results =
        run(stays_lifted ? ops::doubled(context) : context, index, operands, further);
    Value& value = results.first;
    if (stays_lifted) value = ops::as_lifted(context, value);
    if (!is_liftable_[index]) value = ops::lowered(context, value);
    // Each reader would round its own copy, and they would differ.
    if (readers_[index] > 1 && value.owes()) ops::settle(context, value);
    return results;
  }

  ops::Context context_of(int index, std::span<const Value> operands) const {
    const Instruction& instruction = program_.instructions[index];
    ops::Context context = context_;
    if (!audiences_.empty()) context.audience = audiences_[index];
    // Where products are lifted, only a network's values are narrow.
    if (context.lifts_products && (instruction.type.dtype == DType::float64 ||
                                   std::ranges::none_of(operands, &Value::owes))) {
      context.narrowed_bits = 0;
    }
    if (is_layer(instruction)) context.lifts_products = false;
    return context;
  }

  /// To the bounds of the settings, which makes its comparisons cheaper.
  static void narrow(const ops::Context& context, const Operator& op, const Value& operand) {
    if (op.range.takes_max_abs) ops::assume_max_abs(context, operand);
    const Range::Result kind = op.range.result;
    if (context.input_ring_bits == 0 || context.narrowed_bits > 0 || operand.is_public() ||
        kind == Range::Result::moved || kind == Range::Result::polynomial) {
      return;
    }
    const int sure = context.input_size_bits() + 1 + operand.secret(context).owed();
    ops::fitted(context, operand, sure + context.protocol.test_slack());
  }

  Results<Value> run(const ops::Context& context, int index, std::span<const Value> operands,
                     std::span<const Value> further) const {
    const Instruction& instruction = program_.instructions[index];
    const int first = operands.empty() ? index : instruction.operands[0];
    const Call call{context,
                    operands,
                    instruction.attributes,
                    program_.instructions[first].type.dtype,
                    instruction.type.dtype,
                    at_batch(instruction.type.dims, batch_),
                    further};
    if (const std::optional<Array> folded = fold(*instruction.op, call))
      return Value(folded->reshape(call.shape));
    Results<Value> results = instruction.op->run(call);
    results.first = results.first.reshape(call.shape);
    for (std::size_t i = 0; i < results.further.size(); ++i)
      results.further[i] =
          results.further[i].reshape(at_batch(instruction.further[i].dims, batch_));
    return results;
  }

  const ops::Context& context_;
  Fibers* const fibers_ = context_.protocol.fibers();
  const Program& program_;
  const std::span<const ops::Audience> audiences_;
  const std::function<void(int)>& on_start_;
  Values& values_;
  const std::int64_t batch_;
  Schedule schedule_;
  const std::vector<int> readers_;
  std::vector<int> uses_;  // that are yet to start
  const std::vector<bool> is_liftable_;
  std::vector<int> finished_;
};

class Evaluator {
 public:
  Evaluator(const ops::Context& context, const Program& program, const Evaluation& evaluation)
      : context_(context),
        rows_(chunk_rows(program, evaluation.batch, context.protocol.ring().word_size(),
                         evaluation.chunk_bytes)),
        program_(fuse_transposes(program)),
        evaluation_(evaluation),
        uses_(count_uses(program_)) {
    for (int index = 0; index < count(); ++index) {
      if (is_computed(index)) total_work_ += work(index, evaluation.batch);
    }
  }

  std::vector<Value> run(std::vector<Value> inputs) {
    const std::int64_t batch = evaluation_.batch;
    Values values(count(), Value());
    std::ranges::move(inputs, values.begin());
    if (rows_ == batch) {
      for (int index = 0; !evaluation_.inputs_last && index < program_.input_count; ++index)
        values[index].first.remember_nothing();
      execute(values, batch, [](int) { return true; });
    } else {
      execute(values, batch, [&](int index) { return !has_rows(index); });
      for (const Results<Value>& value : values) {  // which every chunk must read alike
        if (value.first.owes()) ops::settle(context_, value.first);
      }
      execute_in_chunks(values);
    }
    std::vector<Value> results;
    results.reserve(program_.results.size());
    for (const int result : program_.results) results.push_back(values[result].first);
    return results;
  }

 private:
  int count() const { return static_cast<int>(program_.instructions.size()); }
  const Dims& dims(int index) const { return program_.instructions[index].type.dims; }
  bool has_rows(int index) const { return is_batched(dims(index)); }
  bool is_computed(int index) const { return index >= program_.input_count && uses_[index] > 0; }

  double work(int index, std::int64_t batch) const {
    return static_cast<double>(element_count(at_batch(dims(index), batch)));
  }

  void execute(Values& values, std::int64_t batch, const std::function<bool(int)>& is_chosen) {
    std::vector<bool> chosen(count());
    for (int index = 0; index < count(); ++index)
      chosen[index] = is_computed(index) && is_chosen(index);
    Execution(context_, program_, evaluation_, values, chosen, batch).run([&](int index) {
      if (evaluation_.on_step) evaluation_.on_step(index);
      done_work_ += work(index, batch);
      if (evaluation_.on_progress && total_work_ > 0)
        evaluation_.on_progress(done_work_ / total_work_);
    });
  }

  void execute_in_chunks(Values& values) {
    std::map<int, std::vector<Value>> pieces;
    for (const int result : program_.results) {
      if (has_rows(result)) pieces[result];
    }
    for (const ring::Tile chunk : ring::tiles_of(evaluation_.batch, rows_)) {
      Values local = values;
      for (int index = 0; index < program_.input_count; ++index) {
        if (!has_rows(index)) continue;
        const std::int64_t factor = dims(index)[0].factor();
        local[index] = values[index].first.rows(chunk.start * factor, chunk.count * factor);
      }
      execute(local, chunk.count, [&](int index) { return has_rows(index); });
      for (auto& [result, list] : pieces)
        list.emplace_back(ops::settle(context_, local[result].first));
      if (evaluation_.on_step) evaluation_.on_step(outputs_step);
    }
    for (const auto& [result, list] : pieces) values[result] = ops::concatenate(context_, list, 0);
  }

  const ops::Context& context_;
  const std::int64_t rows_;  // of a chunk
  const Program program_;
  const Evaluation& evaluation_;
  const std::vector<int> uses_;
  double total_work_ = 0;
  double done_work_ = 0;
};

}  // namespace

std::vector<Value> evaluate(const ops::Context& context, const Program& program,
                            std::vector<Value> inputs, const Evaluation& evaluation) {
  const KeepFreedBuffers reuse;
  return Evaluator(context, program, evaluation).run(std::move(inputs));
}

}  // namespace tercet::plan
