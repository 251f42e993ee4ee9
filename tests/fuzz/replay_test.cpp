#include <gtest/gtest.h>

#include <random>

#include "fuzz/targets.h"
#include "tercet/error.h"

namespace tercet::fuzz {
namespace {

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const auto& [name, target] : targets()) names.push_back(name);
  return names;
}

/// Cut short, or with one byte changed.
std::string mutated(std::string input, std::mt19937& random) {
  const std::size_t at = random() % input.size();
  if (random() % 4 == 0) return input.substr(0, at);
  input[at] = static_cast<char>(input[at] ^ (1 << (random() % 8)));
  return input;
}

class Fuzzing : public ::testing::TestWithParam<std::string> {
 protected:
  const Target& target = targets().at(GetParam());
  const std::vector<std::string> seeds = target.seeds();
};

INSTANTIATE_TEST_SUITE_P(Targets, Fuzzing, ::testing::ValuesIn(target_names()),
                         [](const auto& test) { return test.param; });

TEST_P(Fuzzing, AcceptsItsSeedsAndAtWorstRefusesTheirMutations) {
  int accepted = 0;
  for (const std::string& seed : seeds) {
    try {
      target.parse(seed);
      ++accepted;
    } catch (const Error& error) {
      EXPECT_EQ(GetParam(), "onnx") << error.what();  // some models need sizes, or are refused
    }
  }
  ASSERT_GT(accepted, 0);

  std::mt19937 random(1);
  for (std::size_t i = 0; i < 200; ++i) {
    try {
      target.parse(mutated(seeds[i % seeds.size()], random));
    } catch (const Error& error) {
      EXPECT_NE(error.failure(), Failure::other) << "mutation " << i << ": " << error.what();
    }
  }
}

}  // namespace
}  // namespace tercet::fuzz
