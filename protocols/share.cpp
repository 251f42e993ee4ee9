#include "protocols/share.h"

#include <algorithm>
#include <utility>

#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

template <class F>
Share zip(const Share& x, const Share& y, F combine) {
  std::vector<RingTensor> parts;
  for (std::size_t i = 0; i < std::min(x.parts().size(), y.parts().size()); ++i) {
    parts.push_back(combine(x.parts()[i], y.parts()[i]));
  }
  return Share(std::move(parts));
}

}  // namespace

Share::Share(RingTensor part, std::optional<Known> known)
    : Share(std::vector{std::move(part)}, std::move(known)) {}

Share::Share(std::vector<RingTensor> parts, std::optional<Known> known)
    : parts_(std::move(parts)), known_(std::move(known)), memo_(std::make_shared<std::any>()) {}

Share::Share(Known known, std::function<RingTensor()> make)
    : Share(blank(known.clear.ring(), known.clear.shape())) {
  deferred_ = std::make_shared<Deferred>(Deferred{std::move(make)});
  known_ = std::move(known);
}

const std::vector<RingTensor>& Share::parts() const {
  if (!deferred_) return parts_;
  if (deferred_->make) deferred_->parts = {std::exchange(deferred_->make, {})()};
  return deferred_->parts;
}

Share Share::with(KeptMask kept) const {
  Share result(parts());
  result.kept_mask_ = std::move(kept);
  return result;
}

RingTensor Share::owners_value() const {
  return known_.value().is_summed ? parts_.at(0) + parts_.at(1) : known_.value().clear;
}

bool Share::is_unshared() const {
  return deferred_.use_count() <= 1 && std::ranges::all_of(parts(), [](const RingTensor& part) {
           return part.buffer().is_unshared();
         });
}

Share Share::linear(const Map& map) const {
  std::vector<RingTensor> mapped(parts().size());
  std::ranges::transform(parts(), mapped.begin(), map);
  return Share(std::move(mapped));
}

Share Share::rearranged(const Map& map) const {
  if (deferred_ && deferred_->make) {
    return {{known_.value().owner, map(known_.value().clear)},
            [whole = *this, map] { return map(whole.part()); }};
  }
  Share result = linear(map);
  result.known_ = known_;
  if (result.known_) result.known_->clear = map(result.known_->clear);
  if (kept_mask_) result.kept_mask_ = {map(kept_mask_->opened), map(kept_mask_->mask)};
  return result;
}

Share Share::reshape(const Shape& shape) const {
  if (shape == this->shape()) return *this;
  return rearranged([shape](const RingTensor& part) { return part.reshape(shape); });
}

Share Share::rows(std::int64_t start, std::int64_t count) const {
  return rearranged([=](const RingTensor& part) { return part.rows(start, count); });
}

Share operator+(const Share& x, const Share& y) { return zip(x, y, std::plus()); }

Share add_over(const Share& x, const Share& y) {
  std::vector<RingTensor> parts = x.parts();
  parts.resize(std::min(parts.size(), y.parts().size()));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto is_zero = [&](const Share& term) {
      const auto& known = term.known();
      return known && known->zero_part == i;
    };
    if (is_zero(x) && y.shape() == x.shape()) {
      parts[i] = y.parts()[i];
    } else if (!is_zero(y)) {
      add_to(parts[i], y.parts()[i]);
    }
  }
  return Share(std::move(parts));  // a new version, without the old one's mask
}

Share operator-(const Share& x, const Share& y) { return zip(x, y, std::minus()); }

Share operator-(const Share& x) { return x.linear(std::negate()); }

Share operator<<(const Share& x, int bits) {
  return bits == 0 ? x : x.linear([&](const RingTensor& part) { return part << bits; });
}

Share operator*(const Share& x, const RingTensor& factor) {
  return x.linear(
      [&](const RingTensor& part) { return part * convert_signed(factor, part.ring()); });
}

Share sum_middle(const Share& x) {
  return x.linear([&](const RingTensor& part) {
    return ring::sum_middle(part).reshape({x.shape()[0], 1, x.shape()[2]});
  });
}

Share gather(const Share& x, const Gather& gather) {
  return x.rearranged([gather](const RingTensor& part) { return ring::gather(part, gather); });
}

Share concatenate(std::span<const Share> shares, std::size_t axis) {
  if (shares.size() == 1) return shares[0];
  std::size_t count = shares[0].parts().size();
  for (const Share& share : shares) count = std::min(count, share.parts().size());
  const auto joined = [&](const auto& piece_of) {
    std::vector<RingTensor> pieces(shares.size());
    std::ranges::transform(shares, pieces.begin(), piece_of);
    return ring::concatenate(pieces, axis);
  };
  std::vector<RingTensor> parts(count);
  for (std::size_t i = 0; i < count; ++i)
    parts[i] = joined([&](const Share& x) { return x.parts()[i]; });
  Share result(std::move(parts));
  if (std::ranges::any_of(shares, [](const Share& x) { return !x.kept_mask(); })) return result;
  return result.with({joined([](const Share& x) { return x.kept_mask().value().opened; }),
                      joined([](const Share& x) { return x.kept_mask().value().mask; })});
}

}  // namespace tercet::protocols
