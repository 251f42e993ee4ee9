#include "runtime/runner.h"

#include <gmock/gmock.h>

#include "runtime/local_roles.h"

namespace tercet::runtime {
namespace {

using ring::RingTensor;
using Elements = std::vector<std::int64_t>;

/// What the first holder gets when the second brings ring elements that no encoder has checked.
Elements brought_by_a_cheater(const Elements& elements, DType dtype, bool is_published) {
  LocalRoles roles(Roster::with_default_names({.protocol = "spdz2k"}));
  const RingTensor own(roles.roster().ring(), {std::ssize(elements)},
                       Buffer::copy_of(std::as_bytes(std::span(elements))));
  Elements opened;
  roles.run([&](RoleId role) {
    Runner runner(roles.roster(), roles.protocol(role), roles.mesh(role));
    const protocols::Input input{
        {1}, role.index == 1 ? own : RingTensor::blank(own.ring(), own.shape())};
    const RoleTensor x =
        is_published
            ? runner.move(runner.input_at(plan::place_of({1}), input.value, dtype), plan::on_shares)
            : runner.input({&input, 1}, {&dtype, 1})[0];
    const protocols::Output output{runner.share_of(x), {RoleId{0}}};
    const RingTensor value = runner.open({&output, 1}).value_or(std::vector{own})[0];
    if (role.index == 0)
      opened.assign(value.words<std::int64_t>().begin(), value.words<std::int64_t>().end());
  });
  return opened;
}

TEST(Runner, HoldsACheatingOwnerToTheTypeOfItsInput) {
  constexpr std::int64_t most = std::int64_t{1} << 62;
  const Elements wild{1, -1, 300, -70000, most + 5, -most - 5};
  for (const auto& [dtype, low, end] :
       {std::tuple<DType, std::int64_t, std::int64_t>{DType::boolean, 0, 2},
        {DType::uint8, 0, 256},
        {DType::int16, -32768, 32768},
        {DType::uint64, 0, most},
        {DType::int64, -most, most},
        {DType::float32, -most, most}}) {
    for (const bool is_published : {false, true}) {
      const Elements got = brought_by_a_cheater(wild, dtype, is_published);
      EXPECT_EQ(got.at(0), 1);
      EXPECT_THAT(got, ::testing::Each(::testing::AllOf(::testing::Ge(low), ::testing::Lt(end))));
    }
  }
}

}  // namespace
}  // namespace tercet::runtime
