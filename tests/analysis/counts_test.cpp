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
    {"relu", {{{4, 85'498'880}, {3, 201'354'240}, {2, 1'946'644'480}, {5, 85'492'784}}}},
    {"multiply", {{{2, 58'736'384}, {2, 58'736'384}, {2, 58'736'384}, {2, 31'475'712}}}},
    {"matmul", {{{2, 14'684'096}, {2, 14'684'096}, {2, 14'684'096}, {2, 7'868'928}}}},
    {"mlp", {{{15, 4'658'600}, {12, 7'526'616}, {9, 48'126'816}, {15, 3'262'160}}}},
    {"lenet", {{{36, 176'782'336}, {28, 378'093'896}, {22, 2'720'598'720}, {40, 200'508'872}}}},
    {"lenet1", {{{36, 4'806'012}, {28, 6'372'772}, {22, 24'674'252}, {40, 1'574'264}}}},
    {"resnet18",
     {{{106, 345'285'624}, {85, 622'045'360}, {65, 4'095'107'672}, {113, 290'599'136}}}},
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
