#include "plan/evaluator.h"

#include "base/shapes.h"
#include "plan/folding.h"
#include "plan/passes.h"

namespace tercet::plan {
namespace {

using ops::Value;

class Evaluator {
 public:
  Evaluator(const ops::Context& context, const Program& program, const Evaluation& evaluation)
      : context_(context),
        rows_(chunk_rows(program, evaluation.batch, context.protocol.ring().word_size(),
                         evaluation.chunk_bytes)),
        program_(evaluation.on_value ? program : fuse_transposes(program)),
        evaluation_(evaluation) {
    for (int index = program.input_count; index < count(); ++index) {
      total_work_ += work(index, evaluation.batch);
    }
  }

  std::vector<Value> run(std::vector<Value> values) {
    const std::int64_t batch = evaluation_.batch;
    values.resize(count());
    if (rows_ == batch) {
      execute(values, batch, [](int) { return true; });
    } else {
      execute(values, batch, [&](int index) { return !has_rows(index); });
      execute_in_chunks(values);
    }
    std::vector<Value> results;
    results.reserve(program_.results.size());
    for (const int result : program_.results) results.push_back(values[result]);
    return results;
  }

 private:
  int count() const { return static_cast<int>(program_.instructions.size()); }
  const Dims& dims(int index) const { return program_.instructions[index].type.dims; }
  bool has_rows(int index) const { return is_batched(dims(index)); }

  double work(int index, std::int64_t batch) const {
    return static_cast<double>(element_count(at_batch(dims(index), batch)));
  }

  /// Runs the instructions that `chosen` picks. Values that others still need are kept.
  template <class Chosen>
  void execute(std::vector<Value>& values, std::int64_t batch, Chosen chosen) {
    std::vector<int> uses = count_uses(program_);
    for (int index = program_.input_count; index < count(); ++index) {
      if (!chosen(index)) continue;
      const Instruction& instruction = program_.instructions[index];
      std::vector<Value> operands;
      for (const int operand : instruction.operands) {
        const Value& value = values[operand];
        operands.push_back(evaluation_.read ? evaluation_.read(index, operand, value) : value);
        if (instruction.op->traits.compares) ops::assume_max_abs(context_, operands.back());
        if (--uses[operand] == 0) values[operand] = {};
      }
      const int first = instruction.operands.empty() ? index : instruction.operands[0];
      const Call call{context_,
                      operands,
                      instruction.attributes,
                      program_.instructions[first].type.dtype,
                      instruction.type.dtype,
                      at_batch(instruction.type.dims, batch)};
      if (const std::optional<Array> folded = fold(instruction.op->name, call)) {
        values[index] = *folded;
      } else if (!instruction.is("transpose") || !operands.empty()) {
        values[index] = instruction.op->run(call).reshape(call.shape);
      }

      if (evaluation_.on_value) evaluation_.on_value(index, values[index]);
      if (evaluation_.on_step) evaluation_.on_step(index);
      done_work_ += work(index, batch);
      if (evaluation_.on_progress && total_work_ > 0)
        evaluation_.on_progress(done_work_ / total_work_);
    }
  }

  void execute_in_chunks(std::vector<Value>& values) {
    std::map<int, std::vector<Value>> pieces;
    for (const int result : program_.results) {
      if (has_rows(result)) pieces[result];
    }
    for (const ring::Tile chunk : ring::tiles_of(evaluation_.batch, rows_)) {
      std::vector<Value> local = values;
      for (int index = 0; index < program_.input_count; ++index) {
        if (!has_rows(index)) continue;
        const std::int64_t factor = dims(index)[0].factor();
        local[index] = values[index].rows(chunk.start * factor, chunk.count * factor);
      }
      execute(local, chunk.count, [&](int index) { return has_rows(index); });
      for (auto& [result, list] : pieces) list.emplace_back(ops::settle(context_, local[result]));
      if (evaluation_.on_step) evaluation_.on_step(outputs_step);
    }
    for (const auto& [result, list] : pieces) values[result] = ops::concatenate(context_, list, 0);
  }

  const ops::Context& context_;
  const std::int64_t rows_;  // of a chunk
  const Program program_;
  const Evaluation& evaluation_;
  double total_work_ = 0;
  double done_work_ = 0;
};

}  // namespace

std::vector<Value> evaluate(const ops::Context& context, const Program& program,
                            std::vector<Value> inputs, const Evaluation& evaluation) {
  return Evaluator(context, program, evaluation).run(std::move(inputs));
}

}  // namespace tercet::plan
