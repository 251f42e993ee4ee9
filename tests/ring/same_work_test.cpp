// A holder runs these on its own data in the clear, while others can time it. So the number of
// instructions that they take must not depend on the values.

#include <gmock/gmock.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <optional>

#include "ring/arithmetic.h"
#include "ring/bilinear.h"
#include "support/integers.h"

namespace tercet::testing {
namespace {

using namespace ring;

/// Steps through `work` in a copy of this process. Nothing where that cannot be done.
std::optional<std::int64_t> instructions_of(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) _exit(1);
    raise(SIGSTOP);
    work();
    _exit(0);
  }
  std::int64_t count = 0;
  int status = 0;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    const bool is_step = WSTOPSIG(status) == SIGSTOP || WSTOPSIG(status) == SIGTRAP;
    if (!is_step || ptrace(PTRACE_SINGLESTEP, child, nullptr, nullptr) != 0) kill(child, SIGKILL);
    ++count;
  }
  return status == 0 && count > 0 ? std::optional(count) : std::nullopt;
}

class SameWork : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer's own work varies";
#endif
    if (!instructions_of([] {})) GTEST_SKIP() << "this system cannot step through a process";
  }

  void expect_same_work(const std::function<void(const RingTensor&)>& work) const {
    const Ring ring = Ring::modulo(GetParam());
    const std::array values{RingTensor::zeros(ring, {4}), to_tensor(sample(ring.width(), 4), ring)};
    RingTensor x = RingTensor::zeros(ring, {4});
    const std::function<void()> work_on_x = [&] { work(x); };
    for (int i = 0; i < 8; ++i) work_on_x();  // so that the allocator settles
    std::array<std::int64_t, 2> counts{};
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::ranges::copy(values[i].buffer().span(), x.data());
      counts[i] = instructions_of(work_on_x).value();
    }
    EXPECT_EQ(counts[0], counts[1]);
  }
};

TEST_P(SameWork, InARangeCheck) {
  expect_same_work([](const RingTensor& x) { fits(x, 20); });
}

TEST_P(SameWork, InArithmetic) {
  expect_same_work([](const RingTensor& x) {
    const RingTensor square = ((x * x - x) << 3).reshape({2, 2});
    sum_middle(Bilinear::matmul()(square, square).reshape({1, 4, 1}));
  });
}

INSTANTIATE_TEST_SUITE_P(, SameWork, ::testing::Values("2^64", "2^160", "2^256", "2^127-1"));

class SameWorkInVectors : public SameWork {};

TEST_P(SameWorkInVectors, InAMatrixProduct) {
  const RingTensor zeros = RingTensor::zeros(Ring::modulo(GetParam()), {16, 4});
  expect_same_work([&](const RingTensor& x) {
    const RingTensor square = (zeros + x).reshape({8, 8});
    Bilinear::matmul()(square, square);
  });
}

INSTANTIATE_TEST_SUITE_P(, SameWorkInVectors, ::testing::Values("2^256"));

}  // namespace
}  // namespace tercet::testing
