#include "protocols/spdz2k/mac_check.h"

#include <array>
#include <map>
#include <optional>
#include <utility>

#include "base/require.h"
#include "crypto/linear_hash.h"
#include "protocols/common/shuffle.h"
#include "protocols/spdz2k/seeds.h"

namespace tercet::protocols::spdz2k {
namespace {

constexpr std::int64_t most_waiting_bytes = 32 << 20;

RingTensor words_of(const Shape& numbers) {
  return {
      Ring::bits(64), {std::ssize(numbers)}, Buffer::copy_of(std::as_bytes(std::span(numbers)))};
}

/// With the role in it, a cheater cannot echo another's, whose bits would cancel.
RingTensor commitment_of(RoleId holder, std::vector<RingTensor> contents) {
  contents.push_back(words_of({holder.index}));
  return digest_of(contents);
}

/// One sum for each ring of numbers, and a hash of all bits.
std::vector<RingTensor> random_sums(std::vector<RingTensor> residues, const RingTensor& coin) {
  provider::Source coefficients = source_of(coin);
  std::optional<crypto::LinearHash> hash;
  if (const RingTensor key = coefficients.draw(Ring::bits(128), {}); !key.is_blank())
    hash.emplace(crypto::Key(key.buffer().span().first<crypto::Key::size>()));
  std::map<int, RingTensor> by_width;
  bool has_bits = false;
  for (RingTensor& waiting : residues) {
    const RingTensor residue = std::exchange(waiting, {});
    const Ring& ring = residue.ring();
    if (ring.kind() == Ring::Kind::packed_bits) {
      has_bits = true;
      if (hash) hash->add(residue.buffer().span());
      continue;
    }
    const RingTensor terms = residue * coefficients.draw(ring, residue.shape());
    RingTensor& sum = by_width.try_emplace(ring.width(), scalar(ring, 0)).first->second;
    sum = sum + sum_middle(terms.reshape({1, terms.size(), 1})).reshape({});
  }
  std::vector<RingTensor> sums;
  sums.reserve(by_width.size() + 1);
  for (const auto& [width, sum] : by_width) sums.push_back(sum);
  if (!has_bits) return sums;
  sums.push_back(RingTensor::blank_unless(hash.has_value(), Ring::packed_bits(), {2}));
  if (hash) std::ranges::copy(hash->finish(), sums.back().words<std::uint64_t>().begin());
  return sums;
}

}  // namespace

void MacCheck::expect_zero(RingTensor residue) {
  expected_ += 1;
  waiting_bytes_ += residue.size() * static_cast<std::int64_t>(residue.ring().word_size());
  residues_.push_back(std::move(residue));
}

void MacCheck::expect_same_at_holders(const RingTensor& value) {
  expected_ += 1;
  if (compares_values()) seen_ = digest_of(std::array{seen_, value});
}

void MacCheck::expect_same_at_dealer(const Shape& shape) {
  expected_ += 1;
  shapes_.push_back(std::ssize(shape));
  shapes_.insert(shapes_.end(), shape.begin(), shape.end());
}

void MacCheck::limit_memory() {
  if (waiting_bytes_ > most_waiting_bytes) combine_residues();
}

// A check that another fiber has begun takes as many rounds, and so ends first.
void MacCheck::verify() {
  require_keys();
  const std::int64_t covered = expected_;
  if (verified_ == covered) return;
  combine_residues();

  std::vector<RingTensor> own = std::exchange(sums_, {});
  const std::size_t count = own.size();
  own.push_back(holders_.has_data() ? private_seed() : RingTensor::blank(Ring::bits(128), {}));
  std::vector<RingTensor> promise{commitment_of(holders_.self(), own)};
  if (compares_values()) promise.push_back(seen_);
  const auto commitments = exchange(promise);
  for (const std::vector<RingTensor>& theirs : commitments) {
    if (compares_values() && differ(theirs[1], promise[1]))
      fail_by_cheating("the holders have received different values");
  }

  const auto opened = exchange(own);
  std::vector<RingTensor> totals = opened[0];
  for (const RoleId holder : holders_.members()) {
    const std::vector<RingTensor>& theirs = opened[holder.index];
    if (differ(commitment_of(holder, theirs), commitments[holder.index][0]))
      fail_by_cheating("a holder has broken its commitment");
    for (std::size_t i = 0; holder.index > 0 && i < count; ++i) totals[i] = totals[i] + theirs[i];
  }
  for (const RingTensor& total : std::span(totals).first(count)) {
    if (!differ(total, RingTensor::zeros(total.ring(), total.shape()))) continue;
    if (total.shape().empty()) fail_by_cheating("a number does not match its MAC");
    if (!total.shape().empty()) fail_by_cheating("a bit does not match its MAC");
  }
  require_keys();
  verified_ = covered;
}

void MacCheck::fail_by_cheating(std::string_view cause) {
  are_keys_retired_ = true;
  fail(Failure::cheating,
       "a check has failed: {}. A holder has cheated or is faulty, so nothing is opened; find out "
       "which before you run with the same holders again",
       cause);
}

void MacCheck::require_keys() const {
  if (are_keys_retired_)
    fail(Failure::cheating, "a check has failed, and its keys are retired; start a new session");
}

// The dealer's digest binds each holder to its seed, and shows whether it has dealt for the same
// shapes. An honest holder shows its seed only once it has received what the coin will check.
RingTensor MacCheck::toss_coin() {
  std::vector<RingTensor> texts = deal_seeds(holders_, dealing_);
  texts.push_back(words_of(std::exchange(shapes_, {})));
  const RingTensor promised = announce_digest(dealing_, texts);
  const RingTensor none = RingTensor::blank(Ring::bits(64), {2});
  const auto seeds = exchange({holders_.is_member() ? texts[holders_.self().index] : none});
  for (std::size_t i = 0; holders_.is_member() && i < seeds.size(); ++i) texts[i] = seeds[i][0];
  if (differ(digest_of(texts), promised))
    fail_by_cheating("the holders' seeds or shapes are not the provider's");
  return digest_of(std::span(texts).first(seeds.size()));
}

void MacCheck::combine_residues() {
  std::vector<RingTensor> residues = std::exchange(residues_, {});
  waiting_bytes_ = 0;
  const RingTensor coin = toss_coin();
  for (const RingTensor& sum : random_sums(std::move(residues), coin)) {
    const RingTensor none = RingTensor::blank(sum.ring(), sum.shape());
    sums_.push_back(sum + dealing_.deal(dealing_.is_dealer() ? sum : none));
  }
}

std::vector<std::vector<RingTensor>> MacCheck::exchange(const std::vector<RingTensor>& own) const {
  for (const RingTensor& x : own) holders_.publish(x);
  holders_.next_round();
  std::vector<std::vector<RingTensor>> all(holders_.members().size(), own);
  if (!holders_.is_member()) return all;
  for (const RoleId holder : holders_.members_except(holders_.self())) {
    for (RingTensor& x : all[holder.index])
      x = holders_.links().receive(holder, x.ring(), x.shape());
  }
  return all;
}

}  // namespace tercet::protocols::spdz2k
