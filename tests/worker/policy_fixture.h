#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "support/errors.h"
#include "support/numbers.h"
#include "tercet/tercet.h"
#include "worker/cluster.h"

namespace tercet::testing {

inline const auto forbidden =
    IsRefused("analyst may not see a value that derives from alice/secret");

/// alice publishes `secret`, for nobody to see; `open`, for the analyst; `lent`, for bob; and
/// `home`, which may not even be shared. bob has a `secret` too.
/// policy_test.cpp instantiates it for every file that uses it.
class Policy : public ::testing::TestWithParam<std::string> {
 protected:
  void start(Settings settings = {}, const Array& secret = vector_of({31, 47, 59})) {
    settings.protocol = GetParam();
    session.reset();
    Cluster& made = cluster.emplace(settings);
    const std::string shareable = "committees = ['main']\n";
    made.publish("alice", "secret", secret,
                 shareable + "tags = ['Blood']\ndescription = 'Ages in years'");
    made.publish("alice", "decoy", vector_of({1, 2, 3}), shareable);
    made.publish("alice", "open", vector_of({1, 2, 3}), shareable + "readers = ['analyst']");
    made.publish("alice", "lent", vector_of({4, 5, 6}), shareable + "readers = ['bob']");
    made.publish("alice", "home", vector_of({7, 8, 9}), "readers = ['analyst']");
    made.publish("bob", "secret", vector_of({20, 30, 41}), shareable + "version = '2026.1'");
    made.start();
    session = made.connect();
  }

  Tensor data(const std::string& name, const std::string& worker = "alice") {
    const std::vector<Dataset> found = session->search({name});
    return std::ranges::find(found, worker, &Dataset::worker)->tensor;
  }

  /// The mean of both columns, plus the analyst's own number.
  Plan joint_mean(const std::string& first = "alice/secret",
                  const std::string& recipient = "analyst") {
    return session->propose(Plan::trace(
        {{first, DType::float64, {3}, "alice"},
         {"bob/secret", DType::float64, {3}, "bob"},
         {"shift", DType::float64, {}, "analyst"}},
        [&](const NamedTensors& in) -> NamedTensors {
          return {
              {"mean", mean(concatenate({in.at(first), in.at("bob/secret")})) + in.at("shift")}};
        },
        {recipient}));
  }

  void approve(const Plan& plan, int runs) {
    for (const char* owner : {"alice", "bob"}) cluster->approve(owner, plan, runs);
  }

  void expect_no_release() {
    for (const std::string& worker : cluster->workers())
      EXPECT_THAT(cluster->releases(worker), ::testing::IsEmpty());
  }

  std::optional<Cluster> cluster;
  std::optional<Session> session;
  const NamedArrays shift{{"shift", Array::scalar(0.5)}};
};

}  // namespace tercet::testing
