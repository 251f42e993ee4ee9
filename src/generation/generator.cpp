// A text's owner: it cuts the prompt into steps, and asks for each step.

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "client/client.h"
#include "crypto/key.h"
#include "generation/decoder.h"
#include "ops/sampling.h"
#include "plan/generation.h"

namespace tercet {
namespace {

using plan::generation::Step;

constexpr double lowest_temperature = 0.01, highest_temperature = 100;

/// Runs a step on the arrays that `plan::generation::brought_to` lists, and gives its token. If it
/// `is_first`, the caches start empty.
using TakeStep = std::function<std::optional<Array>(Step, std::vector<Array>, bool is_first)>;

/// The steps of a decoder that this client has shared. Its caches are tensors of the session.
class OwnSteps {
 public:
  OwnSteps(Session session, const Plan& whole, NamedTensors weights)
      : session_(std::move(session)),
        tensors_(std::move(weights)),
        plans_(plan::generation::steps_of(whole)) {}

  std::optional<Array> operator()(Step step, std::vector<Array> brought, bool is_first) {
    if (step == Step::sampled) brought.push_back(draw());
    const Plan& plan = plans_.at(step);
    std::vector<Tensor> inputs;
    for (const Plan::Input& input : plan.inputs()) {
      if (is_first && input.kind == Plan::Input::Kind::state)
        tensors_.insert_or_assign(
            input.name, session_.share(array_of_zeros(input.dtype, at_batch(input.dims, 1))));
      inputs.push_back(inputs.size() < brought.size() ? session_.share(brought[inputs.size()])
                                                      : tensors_.at(input.name));
    }
    return SessionAccess::client(session_).call(plan, inputs, step != Step::prompt, tensors_);
  }

 private:
  /// The client owns the model too, so it may know this.
  static Array draw() {
    std::array<std::byte, 4> bytes{};
    crypto::os_random(bytes);
    return Array::scalar<std::int64_t>(std::bit_cast<std::uint32_t>(bytes) >>
                                       (32 - ops::bits_of_a_draw));
  }

  Session session_;
  NamedTensors tensors_;
  std::map<Step, Plan> plans_;
};

/// The steps of a served decoder. The workers keep its caches from the client too.
TakeStep served_steps(const Session& session, const std::string& name) {
  return
      [session, request = worker::Generate{name}](Step step, const std::vector<Array>& brought,
                                                  bool is_first) mutable -> std::optional<Array> {
        client::Client& client = SessionAccess::client(session);
        request.step = static_cast<std::int64_t>(step);
        request.is_first = is_first;
        if (is_first) request.text = client.new_number();
        std::vector<ring::RingTensor> encoded;
        for (const Plan::Input& input : plan::generation::brought_to(step))
          encoded.push_back(client.encoder().encode(input, brought.at(encoded.size())));
        std::vector<worker::Port> outputs;
        if (step != Step::prompt) outputs.push_back({"the next token", DType::int64, {}});
        return client.opened(client.ask(request, client.deal(encoded, client.entrance()), outputs),
                             outputs);
      };
}

}  // namespace

struct Generator::State {
  Session session;
  std::int64_t context;
  TakeStep take_step;

  /// The text's tokens, or 0 if there is none. The workers have read all but the `last`.
  std::int64_t length = 0, last = 0;
  bool is_first_step = true;

  std::optional<Array> run(Step step, std::vector<Array> brought) {
    return take_step(step, std::move(brought), std::exchange(is_first_step, false));
  }
};

Generator::Generator(std::unique_ptr<State> state) : state_(std::move(state)) {}
Generator::Generator(Generator&& other) noexcept = default;
Generator& Generator::operator=(Generator&& other) noexcept = default;
Generator::~Generator() = default;

Generator Decoder::share(Session& session) const {
  const OwnSteps steps(session, contents_->plan, DecoderAccess::share_weights(*this, session));
  return Generator(std::make_unique<Generator::State>(Generator::State{session, context(), steps}));
}

Generator Generator::served(Session& session, const std::string& name) {
  for (const Saved& saved : session.saved()) {
    if (saved.name != name || saved.inputs.size() != 1) continue;
    const auto& [port, dtype, dims] = saved.inputs[0];
    if (port != plan::generation::listed_input || dims.size() != 1) continue;
    return Generator(
        std::make_unique<State>(State{session, dims[0].factor(), served_steps(session, name)}));
  }
  client::Client& client = SessionAccess::client(session);
  [[maybe_unused]] const auto lock = client.lock();
  client.ask(worker::Generate{name});  // the workers say why
  fail(Failure::peer, "the workers do not list {}; check that they run Tercet", name);
}

std::int64_t Generator::context() const { return state_->context; }

void Generator::start(const std::vector<std::int64_t>& prompt, std::int64_t padded_length,
                      const std::function<void(double)>& on_progress) {
  using plan::generation::prompt_tokens;
  const auto lock = SessionAccess::client(state_->session).lock();
  const std::int64_t length = std::ssize(prompt), padded = std::max(length, padded_length);
  require(length > 0, "the prompt has no tokens; give it some text, or the model's first token");
  require(std::ranges::min(prompt) >= 0, "the prompt has a negative token");
  require(length < context() && padded <= context(),
          "the prompt has {} tokens{}, which leaves none of the context of {}; shorten it, or load "
          "the model with a larger context",
          padded, padded > length ? " with its padding" : "", context());

  state_->length = 0;
  state_->is_first_step = true;
  const std::int64_t steps = divide_up(padded - 1, prompt_tokens);
  std::vector<std::int64_t> tokens(steps * prompt_tokens - (length - 1), plan::generation::padding);
  tokens.insert(tokens.end(), prompt.begin(), prompt.end() - 1);
  for (std::int64_t step = 0; step < steps; ++step) {
    const auto first = tokens.begin() + step * prompt_tokens;
    if (on_progress) on_progress(static_cast<double>(step) / static_cast<double>(steps));
    state_->run(Step::prompt, {Array({prompt_tokens}, std::vector(first, first + prompt_tokens))});
  }
  if (on_progress) on_progress(1);
  state_->length = length;
  state_->last = prompt.back();
}

std::int64_t Generator::next(const Sampling& sampling) {
  const auto lock = SessionAccess::client(state_->session).lock();
  const auto [temperature, top_k] = sampling;
  require(
      temperature == 0 || (temperature >= lowest_temperature && temperature <= highest_temperature),
      "the temperature must be 0, or from {} to {}", lowest_temperature, highest_temperature);
  require(top_k >= 0, "top_k must be at least 1, or 0 for all tokens");
  require(state_->length > 0, "there is no text to continue; start one with its prompt");
  require(state_->length < context(),
          "the text has filled the context of {} tokens; load the model with a larger one",
          context());

  std::vector<Array> brought{Array::scalar(state_->last)};
  if (temperature > 0) {
    constexpr std::int64_t all = std::numeric_limits<std::int32_t>::max();
    brought.push_back(Array::scalar(static_cast<float>(1 / temperature)));
    brought.push_back(Array::scalar(top_k == 0 ? all : std::min(top_k, all)));
  }
  const std::int64_t length = std::exchange(state_->length, 0);  // a step that fails ends the text
  const Array token = state_->run(temperature > 0 ? Step::sampled : Step::greedy, brought).value();
  state_->length = length + 1;
  return state_->last = token.to_vector<std::int64_t>().at(0);
}

}  // namespace tercet
