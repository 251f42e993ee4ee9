#include <gmock/gmock.h>

#include <numeric>

#include "base/shapes.h"
#include "plan/contents.h"
#include "plan/evaluator.h"
#include "ring/encoding.h"
#include "runtime/job.h"
#include "runtime/local_roles.h"
#include "tercet/functions.h"

namespace tercet::testing {
namespace {

using Function = std::function<Tensor(const Tensor& x, const Tensor& w)>;

plan::Program program_of(const Function& function) {
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float64, {Dim::batch(), 64}, "bob");
  builder.output("y", function(x, builder.input("w", DType::float64, {64, 64}, "alice")), {"bob"});
  return PlanAccess::program(builder.build());
}

TEST(Chunks, AreOnlyForIndependentRows) {
  const auto independent = [](const auto& of_x) {
    return has_independent_rows(
        program_of([&](const Tensor& x, const Tensor&) { return of_x(x); }));
  };
  EXPECT_TRUE(independent([](auto& x) { return sum(reshape(x, {-1, 8}), {1}); }));
  EXPECT_TRUE(independent([](auto& x) { return transpose(relu(transpose(x))); }));
  EXPECT_FALSE(independent([](auto& x) { return x - mean(x, {0}); }));
  EXPECT_FALSE(independent([](auto& x) { return matmul(x, transpose(x)); }));
  EXPECT_FALSE(independent([](auto& x) { return matmul(transpose(x), x); }));
  EXPECT_FALSE(independent([](auto& x) { return concatenate({x, x}); }));
  EXPECT_FALSE(independent([](auto& x) { return transpose(reshape(x, {64, -1})); }));
  EXPECT_FALSE(independent([](auto& x) { return reshape(transpose(x), {-1, 64}); }));
  EXPECT_FALSE(independent([](auto& x) { return transpose(x); }));
}

TEST(Chunks, LeaveRoomForWhatAFunctionNeedsWhileItRuns) {
  const auto rows = [](const auto& of_x) {
    return chunk_rows(program_of([&](const Tensor& x, const Tensor&) { return of_x(x); }), 1 << 20,
                      8, 1 << 20);
  };
  EXPECT_EQ(rows([](auto& x) { return relu(x); }), 1024);
  EXPECT_LT(rows([](auto& x) { return log(x); }), 1024 / 10);
  const auto looking_up = [&](std::int64_t size) {
    const Tensor table = constant(Array({size}, std::vector<double>(size)));
    return rows([&](auto& x) { return take(table, cast(x, DType::int64)); });
  };
  EXPECT_LT(looking_up(8), 1024 / 4);
  EXPECT_GT(looking_up(1000), 2);  // by ranks, in place of a pass for each index
}

struct Outcome {
  std::vector<double> y;
  net::Traffic model_owner;
};

Outcome run(const plan::Program& program, std::int64_t batch, std::int64_t chunk_bytes) {
  runtime::LocalRoles roles(runtime::Roster::with_default_names({.rounding = Rounding::exact}));
  Outcome outcome;
  roles.run([&](RoleId role) {
    const ops::Context context = runtime::context_of(roles.roster(), roles.protocol(role), nullptr);
    std::vector<ops::Value> inputs;
    for (const auto& [owner, rows] : {std::pair{RoleId{1}, batch}, {RoleId{0}, 64}}) {
      std::vector<double> numbers(rows * 64);
      for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::sin(i * i);
      const ring::RingTensor clear = ops::encode(context, Array({rows, 64}, numbers), 16, "x");
      const protocols::Input input{
          owner, role == owner ? clear : ring::RingTensor::blank(clear.ring(), clear.shape())};
      inputs.emplace_back(
          from_input(context, context.protocol.input({&input, 1})[0], DType::float64));
    }
    const ops::Value y =
        evaluate(context, program, inputs, {.batch = batch, .chunk_bytes = chunk_bytes})[0];
    const protocols::Output output{settle(context, y).share, {{0}}};
    const net::Traffic traffic = roles.mesh(role).take_traffic();
    const ring::RingTensor opened = context.protocol.reveal({&output, 1})[0];
    if (role.index == 0)
      outcome = {decode(opened, 16, DType::float64, "y").to_vector<double>(), traffic};
  });
  return outcome;
}

TEST(Chunks, GiveTheSameAnswerAndSendTheWeightsOnce) {
  const plan::Program program = program_of(
      [](const Tensor& x, const Tensor& w) { return relu(matmul(x, transpose(w))) + x; });
  constexpr std::int64_t batch = 23, small = 8192;
  ASSERT_EQ(chunk_rows(program, batch, 8, small), 5);
  const Outcome whole = run(program, batch, plan::default_chunk_bytes);
  const Outcome chunked = run(program, batch, small);
  EXPECT_EQ(chunked.y, whole.y);
  EXPECT_GT(chunked.model_owner.rounds, 4 * whole.model_owner.rounds);
  const auto payload = [](const net::Traffic& t) {
    return t.bytes_sent - net::header_size * t.messages_sent;
  };
  EXPECT_EQ(payload(chunked.model_owner), payload(whole.model_owner));
}

}  // namespace
}  // namespace tercet::testing
