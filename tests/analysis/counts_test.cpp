#include <gtest/gtest.h>

#include <array>
#include <map>
#include <string>
#include <utility>

#include "analysis/workloads.h"
#include "plan/reference.h"
#include "runtime/dry_run.h"

namespace tercet::measure {
namespace {

/// The rounds of the compute phase, and the bytes that all roles send in it.
using Counts = std::pair<std::int64_t, std::int64_t>;

constexpr std::array protocols{"beaver", "snn", "fss", "replicated"};

/// In the order of `protocols`. docs/performance.md has the same figures.
const std::map<std::string_view, std::array<Counts, protocols.size()>> recorded{
    {"relu", {{{6, 45'148'784}, {5, 114'857'584}, {4, 839'886'448}, {8, 57'186'160}}}},
    {"multiply", {{{4, 53'772'656}, {4, 53'772'656}, {4, 53'772'656}, {6, 40'396'672}}}},
    {"matmul", {{{9, 17'708'576}, {8, 17'770'496}, {7, 18'508'336}, {13, 23'776'336}}}},
    {"mlp", {{{17, 3'758'696}, {14, 6'022'024}, {11, 29'564'272}, {19, 3'017'424}}}},
    {"lenet", {{{40, 101'711'616}, {32, 223'191'848}, {24, 1'612'096'000}, {44, 220'593'776}}}},
    {"lenet1", {{{40, 4'219'016}, {32, 5'164'582}, {24, 16'016'056}, {44, 1'731'624}}}},
    {"resnet18",
     {{{109, 246'295'736}, {88, 432'844'936}, {67, 2'480'006'640}, {117, 278'586'824}}}},
};

Counts counts_of(const Workload& workload, const std::string& protocol) {
  const std::int64_t batch = plan::batch_of(workload.plan, workload.inputs);
  const auto roster = runtime::Roster::with_default_names({.protocol = protocol});
  const auto compute = runtime::dry_run(roster, workload.plan, batch).statistics.compute;
  Counts counts{compute.rounds, 0};
  for (const auto& [role, sent] : compute.bytes_sent) counts.second += sent;
  return counts;
}

TEST(StandardWorkloads, TakeTheRecordedRoundsAndBytes) {
  for (const StandardWorkload& standard : standard_workloads()) {
    ASSERT_TRUE(recorded.contains(standard.name)) << standard.name;
    const Workload workload = standard.make();
    for (std::size_t i = 0; i < protocols.size(); ++i) {
      EXPECT_EQ(counts_of(workload, protocols.at(i)), recorded.at(standard.name).at(i))
          << standard.name << " under " << protocols.at(i);
    }
  }
}

TEST(StandardWorkloads, ResNet18StaysWithin130RoundsAnd600Megabytes) {
  const Workload workload = workload_named("resnet18").make();
  for (const char* protocol : {"beaver", "replicated"}) {
    const auto [rounds, bytes] = counts_of(workload, protocol);
    EXPECT_LE(rounds, 130) << protocol;
    EXPECT_LE(bytes, 600'000'000) << protocol;
  }
}

}  // namespace
}  // namespace tercet::measure
