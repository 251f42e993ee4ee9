#include <gtest/gtest.h>

#include "fuzz/targets.h"
#include "tercet/error.h"

namespace tercet::fuzz {
namespace {

TEST(Fuzzing, EveryTargetHasSeedsThatItAccepts) {
  for (const auto& [name, target] : targets()) {
    int accepted = 0;
    for (const std::string& seed : target.seeds()) {
      try {
        target.parse(seed);
        ++accepted;
      } catch (const Error& error) {
        EXPECT_EQ(name, "onnx") << error.what();  // some models need their sizes, or are refused
      }
    }
    EXPECT_GT(accepted, 0) << name;
  }
}

}  // namespace
}  // namespace tercet::fuzz
