#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/import_limits.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/gate_functions.h"
#include "onnx/operators/operators.h"
#include "tercet/functions.h"

// The steps are unrolled, and every call in a step costs rounds. So both directions advance
// together: a state is [directions, batch, hidden], and gates lie side by side on the last axis.

namespace tercet::onnx {
namespace {

/// The hidden state, and after it the cell state of an LSTM.
using State = std::vector<Tensor>;

/// What RNN, GRU and LSTM share. The comments name the inputs as ONNX does.
class Recurrence {
 public:
  /// Gives the next state. `input` is the step's X W^T + B.
  using Step = std::function<State(const Tensor& input, const State& state)>;

  /// Reads the shared attributes, and then the inputs X, W and R.
  Recurrence(Node& node, std::int64_t gates, const std::vector<std::string>& usual_functions)
      : node_(node),
        gates_(gates),
        direction_(node.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        batch_first_(node.opset() >= 14 && node.flag("layout")),
        clip_(node.real("clip")) {
    if (clip_ && !(*clip_ > 0)) node.report(fmt::format("clip = {} is not supported", *clip_));
    read_functions(usual_functions);
    const std::optional<std::int64_t> hidden_size = node.integer("hidden_size");

    const Value x = node.input(0);
    const Dims weights = node.input(2).dims();
    require(x.rank() == 3 && weights.size() == 3 && is_floating(x.dtype()),
            "its X and R must be floating tensors of rank 3");
    dtype_ = x.dtype();
    steps_ = fixed(x.dims()[batch_first_ ? 1 : 0]);
    batch_ = x.dims()[batch_first_ ? 0 : 1];
    hidden_ = fixed(weights[2]);
    require(hidden_size.value_or(hidden_) == hidden_, "hidden_size is not that of its R, {}",
            hidden_);
    ImportLimits::current().count_steps(steps_);
  }

  /// `count` gates of `x`, from `first` on.
  Tensor gate(const Tensor& x, std::int64_t first, std::int64_t count = 1) const {
    return slice(x, 2, first * hidden_, (first + count) * hidden_);
  }

  /// R^T of those gates. All steps must use the same tensor, so that it is masked only once.
  Tensor weights(std::int64_t first, std::int64_t count) const {
    const Value all = shaped(node_.input(2), "R", {directions_, gates_ * hidden_, hidden_});
    return transpose(cut(all, 1, first * hidden_, count * hidden_), {0, 2, 1}).tensor();
  }

  /// The input `index` if it is given, which has `count` vectors for each direction.
  std::optional<Value> vectors(std::size_t index, std::string_view name, std::int64_t count) const {
    const std::optional<Value> all = node_.optional_input(index);
    if (!all) return std::nullopt;
    const Dim size = count * hidden_;
    return reshape(shaped(*all, name, {directions_, size}), {directions_, 1, size});
  }

  Value part(const Value& vectors, std::int64_t first, std::int64_t count = 1) const {
    return cut(vectors, 2, first * hidden_, count * hidden_);
  }

  /// Wb + Rb
  std::optional<Value> bias() const {
    const std::optional<Value> both = vectors(3, "B", 2 * gates_);
    if (!both) return std::nullopt;
    return add(part(*both, 0, gates_), part(*both, gates_, gates_));
  }

  Tensor clipped(const Tensor& x) const {
    if (!clip_) return x;
    return clamp(x, constant(Array::scalar(-*clip_)), constant(Array::scalar(*clip_)));
  }

  /// Each direction's function number `index`.
  Tensor apply(std::size_t index, const Tensor& x) const {
    const GateFunction& forward = functions_[index];
    const GateFunction& backward = functions_[index + functions_.size() / 2];
    if (forward == backward) return forward(x);
    return tercet::concatenate({forward(slice(x, 0, 0, 1)), backward(slice(x, 0, 1, 2))});
  }

  /// The first function on all gates but the last, and the second on that.
  Tensor apply_both(const Tensor& x) const {
    const std::int64_t split = fixed(x.dims()[2]) - hidden_;
    if (!uses(0, "sigmoid") || !uses(1, "tanh")) {
      return tercet::concatenate({apply(0, slice(x, 2, 0, split)), apply(1, slice(x, 2, split))},
                                 2);
    }
    // One call does both, since tanh(x) = 2 sigmoid(2x) - 1.
    const Tensor y =
        sigmoid(tercet::concatenate({slice(x, 2, 0, split), 2 * slice(x, 2, split)}, 2));
    return tercet::concatenate({slice(y, 2, 0, split), 2 * slice(y, 2, split) - 1}, 2);
  }

  /// Gives Y, and the last value of each of the state's `parts`.
  Values run(std::size_t parts, const std::optional<Value>& bias, const Step& step) const {
    const Tensor inputs = project(bias);
    const std::optional<Value> lengths = read_lengths();
    std::optional<Tensor> active;
    if (lengths) active = in_step_order(before_end(*lengths, steps_));
    State state;
    state.reserve(parts);
    for (std::size_t part = 0; part < parts; ++part) state.push_back(initial_state(5 + part));

    std::vector<Tensor> outputs{zeros({0, directions_, batch_, hidden_})};
    for (std::int64_t index = 0; index < steps_; ++index) {
      const Array now = Array::scalar(index);
      State next = step(tercet::take(inputs, now), state);
      for (std::size_t part = 0; part < parts && active; ++part) {
        next[part] = where(tercet::take(*active, now), next[part], state[part]);
      }
      state = next;
      outputs.push_back(tercet::reshape(state[0], {1, directions_, batch_, hidden_}));
    }

    // Beyond a sequence's end Y is zero, and so is the last state of an empty sequence.
    Tensor all = tercet::concatenate(outputs);
    if (active) all = where(*active, all, zeros({}));
    all = in_step_order(all);
    Values results{batch_first_ ? tercet::transpose(all, {2, 0, 1, 3}) : all};
    for (Tensor last : state) {
      if (lengths)
        last = where(tercet::take(before_end(*lengths, 1), Array::scalar(0)), last, zeros({}));
      results.emplace_back(batch_first_ ? tercet::transpose(last, {1, 0, 2}) : last);
    }
    return results;
  }

 private:
  /// `functions_` gets those of two directions, which are the same if there is only one.
  void read_functions(const std::vector<std::string>& usual) {
    const std::size_t earlier = node_.problems().size();
    std::vector<std::string> names = usual;
    if (directions_ == 2) names.insert(names.end(), usual.begin(), usual.end());
    functions_ = read_gate_functions(node_, names);
    // The default that ONNX gives RNN has two entries, even for one direction.
    if (names.size() == 1 && functions_.size() == 2) functions_.pop_back();
    if (functions_.size() != names.size() && node_.problems().size() == earlier) {
      node_.report(fmt::format("activations must name {} for each direction", usual.size()));
    }
    const std::vector<GateFunction> forward = functions_;
    if (directions_ == 1) functions_.insert(functions_.end(), forward.begin(), forward.end());
  }

  bool uses(std::size_t index, std::string_view name) const {
    return functions_[index].name == name && functions_[index + functions_.size() / 2].name == name;
  }

  static Value shaped(const Value& x, std::string_view name, const Dims& dims) {
    if (is_batched(dims) != is_batched(x.dims())) refuse_open_batch(fmt::format("its {}", name));
    require(x.dims() == dims, "its {} must have the shape {}, not {}", name, to_string(dims),
            to_string(x.dims()));
    return x;
  }

  Tensor zeros(const Dims& dims) const { return broadcast_to(number(0, dtype_), dims).tensor(); }

  Tensor initial_state(std::size_t index) const {
    const std::optional<Value> given = node_.optional_input(index);
    const std::string_view name = index == 5 ? "initial_h" : "initial_c";
    if (!given) return zeros({directions_, batch_, hidden_});
    if (!batch_first_) return shaped(*given, name, {directions_, batch_, hidden_}).tensor();
    return transpose(shaped(*given, name, {batch_, directions_, hidden_}), {1, 0, 2}).tensor();
  }

  /// Reverses the time in the backward direction of [time, directions, ...], or undoes that.
  Tensor in_step_order(const Tensor& x) const {
    if (direction_ == "forward") return x;
    if (direction_ == "reverse") return flip(x, 0).tensor();
    return tercet::concatenate({slice(x, 1, 0, 1), flip(slice(x, 1, 1, 2), 0).tensor()}, 1);
  }

  /// X W^T + B for all steps in one product: [steps, directions, batch, gates * hidden].
  Tensor project(const std::optional<Value>& bias) const {
    const Tensor x = node_.input(0).tensor();
    const std::int64_t width = gates_ * hidden_;
    const Value weights = shaped(node_.input(1), "W", {directions_, width, x.dims()[2]});
    const Value matrix = transpose(reshape(weights, {directions_ * width, x.dims()[2]}), {1, 0});
    const Value flat = matmul(x, matrix.tensor());
    const Value apart = transpose(reshape(flat, {x.dims()[0], x.dims()[1], directions_, width}),
                                  batch_first_ ? Axes{1, 2, 0, 3} : Axes{0, 2, 1, 3});
    return in_step_order((bias ? add(apart, *bias) : apart).tensor());
  }

  /// sequence_lens as a column, unless all sequences are known to have every step.
  std::optional<Value> read_lengths() const {
    const std::optional<Value> given = node_.optional_input(4);
    if (!given) return std::nullopt;
    require(!is_floating(given->dtype()), "its sequence_lens must be integers");
    Value lengths = reshape(shaped(*given, "sequence_lens", {batch_}), {batch_, 1});
    if (!lengths.known()) return lengths;
    const Shape known = fixed(lengths.sizes());
    require(std::ranges::all_of(known, [&](auto size) { return size >= 0 && size <= steps_; }),
            "its sequence_lens must be from 0 to {}", steps_);
    if (lengths.is_public() && known == Shape(known.size(), steps_)) return std::nullopt;
    return lengths;
  }

  /// Whether each of the first `count` times is in its sequence: [count, directions, batch, 1].
  Tensor before_end(const Value& lengths, std::int64_t count) const {
    Integers numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Value times(Known{Array({count, 1, 1, 1}, numbers)});
    return broadcast_to(less(times, lengths), {count, directions_, batch_, 1}).tensor();
  }

  Node& node_;
  std::int64_t gates_;
  std::string_view direction_;
  std::int64_t directions_;
  bool batch_first_;
  std::optional<float> clip_;
  std::vector<GateFunction> functions_;
  DType dtype_;
  std::int64_t steps_, hidden_;
  Dim batch_ = 0;
};

}  // namespace

Values import_rnn(Node& node) {
  const Recurrence net(node, 1, {"Tanh"});
  const Tensor weights = net.weights(0, 1);
  return net.run(1, net.bias(), [&](const Tensor& input, const State& state) -> State {
    return {net.apply(0, net.clipped(input + matmul(state[0], weights)))};
  });
}

Values import_gru(Node& node) {
  enum : std::int64_t { update, reset, candidate, gates };
  const bool linear_first = node.integer("linear_before_reset").value_or(0) != 0;
  const Recurrence net(node, gates, {"Sigmoid", "Tanh"});
  const Tensor weights = net.weights(0, linear_first ? gates : candidate);
  std::optional<Tensor> late_weights;
  if (!linear_first) late_weights = net.weights(candidate, 1);

  // With linear_before_reset, the reset gate scales the candidate's Rb too.
  std::optional<Value> bias = net.bias();
  std::optional<Tensor> late_bias;
  if (const std::optional<Value> both = net.vectors(3, "B", 2 * gates);
      both && bias && linear_first) {
    bias = concatenate({net.part(*bias, 0, candidate), net.part(*both, candidate)}, 2);
    late_bias = net.part(*both, gates + candidate).tensor();
  }

  return net.run(1, bias, [&](const Tensor& input, const State& state) -> State {
    const Tensor& hidden = state[0];
    const Tensor product = matmul(hidden, weights);
    const Tensor open = net.apply(0, net.clipped(net.gate(input, 0, 2) + net.gate(product, 0, 2)));
    Tensor recalled = late_weights ? hidden : net.gate(product, candidate);
    if (late_bias) recalled = recalled + *late_bias;
    recalled = net.gate(open, reset) * recalled;
    if (late_weights) recalled = matmul(recalled, *late_weights);
    const Tensor fresh = net.apply(1, net.clipped(net.gate(input, candidate) + recalled));
    return {fresh + net.gate(open, update) * (hidden - fresh)};
  });
}

Values import_lstm(Node& node) {
  enum : std::int64_t { in, out, forget, candidate, gates };
  const bool coupled = node.flag("input_forget");
  const Recurrence net(node, gates, {"Sigmoid", "Tanh", "Tanh"});
  const Tensor weights = net.weights(0, gates);
  const std::optional<Value> peepholes = net.vectors(7, "P", 3);
  const auto peephole = [&](std::int64_t gate) {
    return peepholes ? std::optional(net.part(*peepholes, gate).tensor()) : std::nullopt;
  };
  const std::array peeps{peephole(in), peephole(out), peephole(forget)};

  return net.run(2, net.bias(), [&](const Tensor& input, const State& state) -> State {
    const Tensor sums = input + matmul(state[0], weights);
    const auto peeping = [&](std::int64_t gate, const Tensor& cell) {
      const std::optional<Tensor>& peep = peeps[gate];
      return peep ? net.gate(sums, gate) + *peep * cell : net.gate(sums, gate);
    };
    // Through a peephole the output gate sees the new cell state, so it comes later.
    std::vector<Tensor> early{peeping(in, state[1])};
    if (!coupled) early.push_back(peeping(forget, state[1]));
    if (!peepholes) early.push_back(net.gate(sums, out));
    early.push_back(net.gate(sums, candidate));
    const Tensor open = net.apply_both(net.clipped(tercet::concatenate(early, 2)));
    const std::int64_t last = std::ssize(early) - 1;

    const Tensor kept = coupled ? 1 - net.gate(open, 0) : net.gate(open, 1);
    const Tensor cell = kept * state[1] + net.gate(open, 0) * net.gate(open, last);
    const Tensor shown =
        peepholes ? net.apply(0, net.clipped(peeping(out, cell))) : net.gate(open, last - 1);
    return {shown * net.apply(2, cell), cell};
  });
}

}  // namespace tercet::onnx
