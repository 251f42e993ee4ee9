#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "harness.h"
#include "ring/arithmetic.h"
#include "ring/packing.h"
#include "ring/permutations.h"

namespace tercet::testing {
namespace {

using Permutation = std::vector<std::uint32_t>;

constexpr int few_rows = 4, orders = 24, draws = 1200;

Integers counting(std::size_t size) {
  Integers numbers;
  for (std::size_t i = 0; i < size; ++i) numbers.emplace_back(static_cast<int>(i % 100));
  return numbers;
}

/// By Pearson's test, which uniform draws fail less than once in 10^9 times.
template <class Order>
void expect_uniform(const std::vector<Order>& drawn) {
  std::map<Order, double> counts;
  for (const Order& order : drawn) ++counts[order];
  ASSERT_EQ(counts.size(), orders);
  const double even = static_cast<double>(drawn.size()) / orders;
  double statistic = 0;
  for (const auto& [order, seen] : counts) statistic += (seen - even) * (seen - even) / even;
  EXPECT_LT(statistic, 90);
}

class Ranks : public ::testing::TestWithParam<Configuration> {
 protected:
  Harness harness{GetParam()};
};

TEST_P(Ranks, AreThoseOfAStableSortAndCanBeUndone) {
  std::mt19937 random(7);
  for (const std::size_t rows : {1, 2, 65, 9000}) {
    for (const int bits : {1, 2, 7}) {
      std::vector<int> keys(rows), order(rows);
      for (int& key : keys) key = static_cast<int>(random() % (1U << bits));
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](int row) { return keys[row]; });
      const Integers shared(keys.begin(), keys.end()), values = counting(rows);
      Integers sorted;
      for (const int row : order) sorted.push_back(values[row]);
      EXPECT_EQ(harness.run_on({shared, values}, sorting_by(bits)).integers(), sorted);
      EXPECT_EQ(harness.run_on({shared, sorted}, sorting_by(bits, protocols::Move::from_ranks))
                    .integers(),
                values);
    }
  }
}

TEST_P(Ranks, OfAShuffleAreUniform) {
  std::vector<Integers> drawn(draws);
  for (Integers& order : drawn)
    order = harness.run_on({counting(few_rows)}, shuffling()).integers();
  expect_uniform(drawn);
}

std::vector<Configuration> ranking_configurations() {
  std::vector<Configuration> all = with_each_ring({64});
  all.insert(
      all.end(),
      {{"spdz2k", 32, 3}, {"beaver", 32, 5}, {"beaver", 128, 3}, {"beaver", 85, 2, "2^127-1"}});
  return all;
}

INSTANTIATE_TEST_SUITE_P(, Ranks, ::testing::ValuesIn(ranking_configurations()), name_of);

/// By the places of two messages, one from each holder: their sum in each run, as ranks of so few
/// rows. It keeps the pairs that give a permutation every time, which are what the holders open.
std::vector<std::vector<Permutation>> opened_permutations(Harness& harness, const Integers& keys,
                                                          int bits) {
  const ring::Ring ring = ring::ring_of_positions(few_rows);
  std::map<std::pair<std::size_t, std::size_t>, std::vector<Permutation>> sums;
  for (int run = 0; run < draws; ++run) {
    std::array<std::vector<ring::RingTensor>, 2> sent;
    for (const Message& message :
         harness.record([&] { harness.run_on({keys}, sorting_by(bits)); })) {
      if (message.from.index + message.to.index == 1 &&
          message.bytes.size() == packed_size(ring, few_rows))
        sent.at(message.from.index)
            .push_back(
                unpack(Buffer::copy_of(std::as_bytes(std::span(message.bytes))), ring, {few_rows}));
    }
    for (std::size_t pair = 0; pair < sent[0].size() * sent[1].size(); ++pair) {
      const std::size_t i = pair / sent[1].size(), j = pair % sent[1].size();
      const ring::RingTensor sum = sent[0][i] + sent[1][j];
      if (is_permutation(sum))
        sums[{i, j}].emplace_back(sum.words<std::uint32_t>().begin(),
                                  sum.words<std::uint32_t>().end());
    }
  }
  std::vector<std::vector<Permutation>> opened;
  for (const auto& [places, permutations] : sums) {
    if (permutations.size() == draws) opened.push_back(permutations);
  }
  return opened;
}

TEST(OpenedRanks, AreUniformAndIndependentWhateverTheKeys) {
  for (const char* protocol : {"beaver", "replicated"}) {
    Harness harness({protocol, 64, protocols::protocol_named(protocol).fewest_holders});
    for (const Integers& keys : {Integers{0, 0, 0, 0}, Integers{63, 20, 9, 1}}) {
      const std::vector<std::vector<Permutation>> opened = opened_permutations(harness, keys, 6);
      ASSERT_EQ(opened.size(), 3) << "one for each two bits of the key";
      for (std::size_t step = 0; step < opened.size(); ++step) {
        expect_uniform(opened[step]);
        // If two steps had one shuffle, this would show how the order changed between them.
        std::vector<Permutation> changes(draws, Permutation(few_rows));
        for (int i = 0; i < draws * few_rows; ++i) {
          const int run = i / few_rows, row = i % few_rows;
          changes[run][opened[step][run][row]] = opened[(step + 1) % opened.size()][run][row];
        }
        expect_uniform(changes);
      }
    }
  }
}

}  // namespace
}  // namespace tercet::testing
