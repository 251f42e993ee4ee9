#include "runtime/runner.h"

#include <gtest/gtest.h>

#include "base/require.h"
#include "protocols/common/additive.h"
#include "protocols/common/tree_comparator.h"
#include "runtime/local_roles.h"

namespace tercet::runtime {
namespace {

class Cheated final : public protocols::Additive {
 public:
  explicit Cheated(const protocols::Setup& setup)
      : Additive(setup, protocols::make_tree_comparator()) {}

  void verify() override { fail(Failure::peer, "a holder has cheated"); }
};

TEST(Runner, LetsNothingOutUnlessTheProtocolVerifies) {
  LocalRoles roles(Roster::with_default_names({}));
  roles.run([&](RoleId role) {
    net::Mesh& mesh = roles.mesh(role);
    Cheated protocol({provider::Links(mesh, "cheated"), roles.roster().ring(), 2});
    Runner runner(roles.roster(), protocol, mesh);
    const RoleTensor x = runner.as_input(runner.zeros({3}), DType::int64);
    const protocols::Output output{runner.share_of(x), {RoleId{0}}};
    EXPECT_THROW(runner.open({&output, 1}), Error);
    EXPECT_THROW(runner.open_to_client({&x, 1}, std::nullopt), Error);
    EXPECT_THROW(runner.open_to_client({&x, 1}, RoleId{1}), Error);
    EXPECT_THROW(runner.move(x, plan::place_of({0})), Error);
    EXPECT_THROW(runner.save(output.value), Error);
    EXPECT_EQ(mesh.traffic().bytes_sent, 0);
  });
}

}  // namespace
}  // namespace tercet::runtime
