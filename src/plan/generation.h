#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tercet/plan.h"

// One plan generates texts of every length up to its context. Its note `generates tokens` is its
// version. A request runs one step of it, which is the part that leads to some of its outputs:
//
//     Step                 Takes                            Gives            Next state S
//     Reading a prompt     prompt: 16 tokens, -1 to pad     nothing          S after the prompt
//     The likeliest token  token                            greedy token     S
//     A drawn token        token, inverse temperature,      sampled token    S
//                          top_k, and the workers' draw
//
// The draw has 30 bits. The states are the caches, and `filled`, which marks their rows that are of
// real tokens. The context is one more than its size. Caches start empty. A step puts its new rows
// at the end and drops as many from the front, so that the empty rows act as the padding of a
// batch. A row keeps the mask that it got on entering, unless the model multiplies it by a secret
// scale.

namespace tercet::plan::generation {

enum class Step {
  /// Reads `prompt_tokens` of the prompt, and gives nothing.
  prompt,
  /// Each reads one token, and gives the next.
  greedy,
  sampled,
};

constexpr std::int64_t prompt_tokens = 16;
/// Stands before the tokens of a prompt, to fill its steps.
constexpr std::int64_t padding = -1;

/// The note that marks such a plan, and its text.
inline const std::string note = "generates tokens", version = "1";

// Its inputs, beside its weights and caches.
inline const Plan::Input prompt{"prompt", DType::int64, {prompt_tokens}, "client"};
inline const Plan::Input token{"token", DType::int64, {}, "client"};
inline const Plan::Input inverse_temperature{"inverse temperature", DType::float32, {}, "client"};
inline const Plan::Input top_k{"top_k", DType::int64, {}, "client"};
/// Uniform, of `ops::bits_of_a_draw`.
inline const Plan::Input draw{"draw", DType::int64, {}, "workers"};
/// The state that says which rows of the caches are of real tokens.
inline const std::string filled = "filled";

// Its outputs, beside the states after one token.
inline const std::string greedy_token = "greedy token", sampled_token = "sampled token";
inline std::string after_prompt(const std::string& state) { return state + " after the prompt"; }

/// A client is told only of these two, and the size of the first is the context.
inline const std::string listed_input = "tokens of a text", listed_output = "next token";

/// The most tokens of a text. Nothing if it is another kind of plan.
std::optional<std::int64_t> context_of(const Plan& plan);

/// The inputs that the prompt's owner brings.
std::vector<Plan::Input> brought_to(Step step);

/// None if it is another kind of plan. A step's inputs are those, `draw` if it samples, and then
/// the weights and states. Its outputs are the token, if it gives one, and then the states.
std::map<Step, Plan> steps_of(const Plan& whole);

}  // namespace tercet::plan::generation
