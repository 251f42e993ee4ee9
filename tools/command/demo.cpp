#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/require.h"
#include "commands.h"
#include "io/array_files.h"
#include "runtime/roster.h"
#include "support/console.h"
#include "support/demo_files.h"
#include "support/launcher.h"
#include "support/model_plan.h"
#include "support/picture.h"
#include "support/recording.h"
#include "support/signals.h"
#include "support/temporary_folder.h"

namespace tercet::command {
namespace {

constexpr int side = 28;
constexpr std::size_t image_size = std::size_t{side} * side;
constexpr std::array classes = {"T-shirt", "trouser", "pullover", "dress", "coat",
                                "sandal",  "shirt",   "sneaker",  "bag",   "ankle boot"};

struct Outcome {
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> labels;
  std::vector<float> logits;
  /// What alice received in place of the first image.
  std::vector<std::uint8_t> noise;
  Statistics statistics;
};

/// The model takes pixels from 0 to 1, with an axis for the channel.
Array as_input(const std::vector<std::uint8_t>& pixels) {
  std::vector<float> values(pixels.size());
  std::ranges::transform(pixels, values.begin(),
                         [](std::uint8_t pixel) { return static_cast<float>(pixel) / 255; });
  return {{static_cast<std::int64_t>(pixels.size() / image_size), 1, side, side}, values};
}

/// After the handshake, bob's first message is his masked images, as a 64-bit word for each pixel.
/// A pixel of the noise is the top byte of its word.
std::vector<std::uint8_t> noise_in(const std::vector<std::string>& messages, std::size_t pixels) {
  ensure(messages.size() > 1 && messages[1].size() == pixels * sizeof(std::uint64_t),
         "bob's first message was not his masked images");
  std::array<std::uint64_t, image_size> words{};
  std::memcpy(words.data(), messages[1].data(), sizeof(words));
  std::vector<std::uint8_t> noise(image_size);
  std::ranges::transform(words, noise.begin(), [](std::uint64_t word) { return word >> 56; });
  return noise;
}

Outcome classify(const runtime::Roster& roster) {
  const DeferredSignals signals;
  const TemporaryFolder folder;
  Outcome outcome;
  outcome.pixels = load_npy(folder.add("images.npy", demo_images())).to_vector<std::uint8_t>();
  outcome.labels = load_npy(folder.add("labels.npy", demo_labels())).to_vector<std::uint8_t>();
  const std::string model = folder.add("model.onnx", demo_model());
  const std::string input =
      folder.add("input.npy", io::file_contents("input.npy", as_input(outcome.pixels)));
  const std::string output = folder.path_of("logits.npy");
  const std::string recording = folder.path_of("received");

  const Plan plan = plan_of(Model::load(model), {.model_owner = "alice",
                                                 .input_owners = {{"image", "bob"}},
                                                 .recipients = {{"logits", {"bob"}}}});
  outcome.statistics =
      statistics_of(launch(roster, plan,
                           {{"alice", {"--model=" + model, "--record-received=" + recording}},
                            {"bob", {"--input=image=" + input, "--output=logits=" + output}}}));
  outcome.logits = load_npy(output).to_vector<float>();
  const RoleId bob = roster.holder("bob", "the images' owner");
  outcome.noise = noise_in(read_recording(recording, bob), outcome.pixels.size());
  return outcome;
}

void show_pictures(const Outcome& outcome, Ink ink) {
  const std::vector<std::string> image =
      draw(std::span(outcome.pixels).first(image_size), side, ink);
  const std::vector<std::string> noise = draw(outcome.noise, side, ink);
  fmt::print("  {:<{}}      {}\n", "Bob's first image", side, "What Alice received for it");
  for (std::size_t line = 0; line < image.size(); ++line) {
    fmt::print("  {}      {}\n", image[line], noise[line]);
  }
}

void show_answers(const Outcome& outcome, Ink ink) {
  fmt::print("\n  {:>5}  {:<12}{}\n", "image", "answer", "true label");
  int right = 0;
  for (std::size_t image = 0; image < outcome.labels.size(); ++image) {
    const auto logits = std::span(outcome.logits).subspan(image * classes.size(), classes.size());
    const auto answer = std::ranges::max_element(logits) - logits.begin();
    const bool is_right = answer == outcome.labels[image];
    right += is_right ? 1 : 0;
    std::string verdict = is_right ? "right" : "wrong";
    if (ink == Ink::colour) verdict = fmt::format("\033[{}m{}\033[0m", is_right ? 32 : 31, verdict);
    fmt::print("  {:>5}  {:<12}{:<12}{}\n", image + 1, classes.at(answer),
               classes.at(outcome.labels[image]), verdict);
  }
  fmt::print("\n{} of {} are right, and only Bob learned the answers.\n", right,
             outcome.labels.size());
}

}  // namespace

void demo() {
  fmt::print(
      "Alice has a trained network. Bob has pictures of clothes, from Fashion-MNIST.\n"
      "They classify the pictures, though Alice never sees them and Bob never sees the weights.\n"
      "Alice, Bob and a provider of randomness run here as three processes, linked by TLS.\n\n");
  const Outcome outcome =
      classify(runtime::Roster::with_default_names({.range = ValueRange::network}));
  const Ink ink = ink_for_standard_output();
  show_pictures(outcome, ink);
  show_answers(outcome, ink);
  fmt::print("Cost, for all roles together: {}.\n\n", cost_summary(outcome.statistics));
  fmt::print("Try your own model:  tercet run model.onnx --input x.npy --output y.npy\n");
}

}  // namespace tercet::command
