// The cells of LSTM and GRU. A workspace has the gates side by side, for the backward pass.

#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

Tensor biased(Call& c, Call::Name gates, Call::Name bias) {
  return c.has(bias) ? c.tensor(gates) + c.tensor(bias) : c.tensor(gates);
}

std::optional<Tensor> bias_gradient(Call& c, const Tensor& gates) {
  return c.integer("has_bias") == 1 ? std::optional(sum(gates, {0})) : std::nullopt;
}

/// The gates are input, forget, candidate and output.
Results lstm(Call& c) {
  const Tensor cell = c.tensor("cx");
  const std::int64_t size = cell.shape().back();
  const Tensor gates =
      biased(c, "input_gates", "input_bias") + biased(c, "hidden_gates", "hidden_bias");
  const Tensor opened =
      sigmoid(concatenate({piece(gates, 0, 2 * size), piece(gates, 3, size)}, -1));
  const Tensor candidate = tanh(piece(gates, 2, size));
  const Tensor next = piece(opened, 1, size) * cell + piece(opened, 0, size) * candidate;
  const Tensor squashed = tanh(next);
  return {piece(opened, 2, size) * squashed, next, concatenate({opened, candidate, squashed}, -1)};
}

Results lstm_backward(Call& c) {
  const Tensor cell = c.tensor("cx"), space = c.tensor("workspace");
  const std::int64_t size = cell.shape().back();
  const Tensor input = piece(space, 0, size), forget = piece(space, 1, size);
  const Tensor output = piece(space, 2, size), candidate = piece(space, 3, size);
  const Tensor squashed = piece(space, 4, size);
  const auto given = [&](Call::Name name) { return c.has(name) ? c.tensor(name) : number(0); };
  const Tensor of_hidden = given("grad_hy");
  const Tensor of_cell = of_hidden * output * (1 - squashed * squashed) + given("grad_cy");
  const auto slope = [](const Tensor& gate) { return gate - gate * gate; };
  const Tensor gates = concatenate(
      {of_cell * candidate * slope(input), of_cell * cell * slope(forget),
       of_cell * input * (1 - candidate * candidate), of_hidden * squashed * slope(output)},
      -1);
  return {gates, of_cell * forget, bias_gradient(c, gates)};
}

/// The gates are reset, update and candidate.
Results gru(Call& c) {
  const Tensor hidden = c.tensor("hx");
  const std::int64_t size = hidden.shape().back();
  const Tensor from_input = biased(c, "input_gates", "input_bias");
  const Tensor from_hidden = biased(c, "hidden_gates", "hidden_bias");
  const Tensor opened = sigmoid(piece(from_input, 0, 2 * size) + piece(from_hidden, 0, 2 * size));
  const Tensor recalled = piece(from_hidden, 2, size);
  const Tensor candidate = tanh(piece(from_input, 2, size) + piece(opened, 0, size) * recalled);
  return {candidate + piece(opened, 1, size) * (hidden - candidate),
          concatenate({opened, candidate, hidden, recalled}, -1)};
}

Results gru_backward(Call& c) {
  const Tensor gradient = c.tensor("grad_hy"), space = c.tensor("workspace");
  const std::int64_t size = gradient.shape().back();
  const Tensor reset = piece(space, 0, size), update = piece(space, 1, size);
  const Tensor candidate = piece(space, 2, size), of_hidden = gradient * update;
  const Tensor of_candidate = (gradient - of_hidden) * (1 - candidate * candidate);
  const Tensor of_recalled = of_candidate * reset;
  const Tensor of_reset = of_recalled * piece(space, 4, size) * (1 - reset);
  const Tensor of_update = of_hidden * (piece(space, 3, size) - candidate) * (1 - update);
  const Tensor inputs = concatenate({of_reset, of_update, of_candidate}, -1);
  const Tensor hiddens = concatenate({of_reset, of_update, of_recalled}, -1);
  return {inputs, hiddens, of_hidden, bias_gradient(c, inputs), bias_gradient(c, hiddens)};
}

}  // namespace

Kernels recurrent_kernels() {
  return {{"_thnn_fused_lstm_cell", lstm},
          {"_thnn_fused_lstm_cell_backward_impl", lstm_backward},
          {"_thnn_fused_gru_cell", gru},
          {"_thnn_fused_gru_cell_backward", gru_backward}};
}

}  // namespace tercet::backend
