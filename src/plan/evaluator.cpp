#include "plan/evaluator.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/shapes.h"
#include "plan/folding.h"
#include "plan/passes.h"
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
        uses_(count_uses(program)) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() {
    if (fibers_ != nullptr && !schedule_.is_finished()) fibers_->cancel();
  }

  /// `on_finished` is called outside the fibers.
  void run(const std::function<void(int)>& on_finished) {
    while (!schedule_.is_finished()) {
      if (const std::optional<int> index = schedule_.next([this](int i) { return may_start(i); })) {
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
  /// A value that owes a truncation has one reader at a time, in the program's order, until one
  /// has paid it. So it is paid once, and by the same instruction as if none ran together.
  bool may_start(int index) {
    return std::ranges::all_of(program_.instructions[index].operands, [&](int operand) {
      const Value& value = values_[operand].first;
      return !value.owes() ||
             (schedule_.next_reader(operand) == index && !being_read_.contains(value.identity()));
    });
  }

  void start(int index) {
    const std::vector<int>& sources = program_.instructions[index].operands;
    std::vector<Value> operands,
        further = sources.empty() ? std::vector<Value>() : values_[sources[0]].further;
    std::vector<const void*> owing;
    for (const int source : sources) {
      const Value& value = operands.emplace_back(values_[source].first);
      if (value.owes()) owing.push_back(value.identity());
      if (--uses_[source] > 0) continue;
      values_[source] = Value();
      schedule_.release(source);
    }
    being_read_.insert(owing.begin(), owing.end());
    auto task = [this, index, owing, operands = std::move(operands), further = std::move(further)] {
      values_[index] = compute(index, operands, further);
      for (const void* identity : owing) being_read_.erase(identity);
      finished_.push_back(index);
    };
    if (fibers_ == nullptr) return task();
    fibers_->start(std::move(task));
  }

  Results<Value> compute(int index, std::span<const Value> operands,
                         std::span<const Value> further) const {
    const Instruction& instruction = program_.instructions[index];
    ops::Context context = context_;
    if (!audiences_.empty()) context.audience = audiences_[index];
    const std::vector<Value> separate = separated(context, index, operands);
    if (!separate.empty()) operands = separate;
    if (instruction.op->range.takes_max_abs) {
      for (const Value& operand : operands) ops::assume_max_abs(context, operand);
    }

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

  /// The operands, if any has a wider audience than its reader. Those others must not rely on a
  /// check whose failure they would not learn, so the reader gets a copy. Its truncation is paid
  /// first, so that all read the same rounding.
  std::vector<Value> separated(const ops::Context& context, int index,
                               std::span<const Value> operands) const {
    std::vector<Value> copies;
    for (std::size_t i = 0; i < operands.size() && !audiences_.empty(); ++i) {
      const int source = program_.instructions[index].operands[i];
      if (operands[i].is_public() || audiences_[source] == audiences_[index]) continue;
      if (copies.empty()) copies.assign(operands.begin(), operands.end());
      copies[i] = ops::settle(context, operands[i]);
    }
    return copies;
  }

  const ops::Context& context_;
  Fibers* const fibers_ = context_.protocol.fibers();
  const Program& program_;
  const std::span<const ops::Audience> audiences_;
  const std::function<void(int)>& on_start_;
  Values& values_;
  const std::int64_t batch_;
  Schedule schedule_;
  std::vector<int> uses_;
  std::set<const void*> being_read_;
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
      execute(values, batch, [](int) { return true; });
    } else {
      execute(values, batch, [&](int index) { return !has_rows(index); });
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
  return Evaluator(context, program, evaluation).run(std::move(inputs));
}

}  // namespace tercet::plan
