#include "protocols/common/additive.h"

#include <algorithm>

#include "protocols/common/interpolation.h"
#include "protocols/common/products.h"
#include "protocols/common/ranking.h"
#include "protocols/common/truncation.h"
#include "protocols/common/two_holders.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

std::vector<RoleId> first_roles(int count) {
  std::vector<RoleId> roles(count);
  for (int i = 0; i < count; ++i) roles[i] = {i};
  return roles;
}

}  // namespace

Additive::State::State(const Setup& setup, std::unique_ptr<Comparator> chosen)
    : holders(setup.links, first_roles(setup.holders), "holders"),
      dealing(setup.links, RoleId{setup.holders}, holders.members(), setup.stored),
      comparator(std::move(chosen)) {}

Additive::Additive(const Setup& setup, std::unique_ptr<Comparator> comparator)
    : Protocol(setup.ring, setup.links.fibers()),
      state_(std::make_shared<State>(setup, std::move(comparator))) {}

Additive::Additive(const Additive& original, const Ring& ring)
    : Protocol(ring, original.fibers()), state_(original.state_) {}

std::vector<Share> Additive::input(std::span<const Input> inputs) {
  std::vector<Share> shares;
  for (const auto& [owner, value, bounds] : inputs)
    shares.emplace_back(Share::Known{owner, value}, holders_.share_from(owner, value));
  return shares;
}

Share Additive::constant(const RingTensor& value) { return Share(holders_.constant(value)); }

std::vector<Share> Additive::multiply(std::span<const Product> products) {
  return multiply_with_triples(holders_, team_.dealing, products);
}

std::vector<Share> Additive::keep_masks(std::span<const Share> values) {
  return with_kept_masks(holders_, team_.dealing, values);
}

Share Additive::truncate(const Share& x, int bits, Rounding rounding) {
  if (rounding == Rounding::stochastic && shifts_alone())
    return Share(divide_between_two(team_, x.part(), bits));
  MaskedTiles masked = open_masked(team_, split(x.part()));
  if (rounding == Rounding::exact)
    return Share(divide_exactly(team_, ring(), masked, x.shape(), bits));
  return Share(assemble(team_, ring(), x.shape(), [&](std::size_t i, Tile) {
    return divide_masked(team_, std::exchange(masked[i], {}), bits).share;
  }));
}

Share Additive::resize(const Share& x, Protocol& target, int dropped) {
  const Ring& other = target.ring();
  if (dropped > 0) return Share(shift_alone(team_, x.part(), dropped, other));
  if (other.width() <= width()) {
    const auto narrowed = [x, other] { return convert(x.part(), other); };
    if (const auto& kept = x.kept_mask())
      return Share(narrowed()).with({convert(kept->opened, other), convert(kept->mask, other)});
    if (!x.known()) return Share(narrowed());
    return {{x.known()->owner, convert(x.known()->clear, other)}, narrowed};
  }
  if (shifts_alone()) return Share(extend_between_two(team_, x.part(), other));
  return Share(extend_masked(team_, open_masked(team_, split(x.part())), other, x.shape()));
}

MaskedTiles Additive::open_low_bits(const Share& x, int bits) {
  return open_masked(team_, split(convert(x.part(), Ring::bits(bits))));
}

Sign Additive::sign(const Share& x, int width) {
  return {x.shape(), non_negative(team_, open_low_bits(x, width), width)};
}

Share Additive::to_integer(const Sign& sign) {
  return Share(
      bits_as_integers(team_, ring(), std::any_cast<const MaskedTiles&>(sign.bits), sign.shape));
}

std::vector<Share> Additive::select(const Sign& sign, std::span<const Share> values) {
  const auto& bits = std::any_cast<const MaskedTiles&>(sign.bits);
  std::vector<RingTensor> tiles;
  for (const Share& value : values)
    std::ranges::copy(split(value.part()), std::back_inserter(tiles));
  const MaskedTiles masked = open_masked(team_, tiles);
  std::vector<Share> shares;
  shares.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    shares.emplace_back(
        bits_times(team_, bits, values[i].part(), std::span(masked).subspan(i * bits.size())));
  }
  return shares;
}

Share Additive::relu(const Share& x, int width) {
  if (shifts_alone() && width + 1 < ring().width())
    return relu_between_two(team_, x.part(), 0, width).positive_part;
  const MaskedTiles masked = open_masked(team_, split(x.part()));
  return Share(bits_times(team_, non_negative(team_, masked, width), x.part(), masked));
}

Share Additive::truncate_relu(const Share& x, int bits, Rounding rounding, int width) {
  if (rounding == Rounding::exact) return Protocol::truncate_relu(x, bits, rounding, width);
  if (shifts_alone()) return relu_between_two(team_, x.part(), bits, width).positive_part;
  std::vector<Quotient> y;
  for (Masked& tile : open_masked(team_, split(x.part())))
    y.push_back(divide_masked(team_, std::exchange(tile, {}), bits));
  return Share(relu_of(team_, ring(), y, x.shape(), width));
}

Rectified Additive::rectify(const Share& x, int bits, Rounding rounding, int width) {
  const bool is_narrow = bits > 0 ? rounding == Rounding::stochastic : width + 1 < ring().width();
  return shifts_alone() && is_narrow ? relu_between_two(team_, x.part(), bits, width)
                                     : Protocol::rectify(x, bits, rounding, width);
}

Tag Additive::test_width(const Share& x, int width) {
  if (shifts_alone()) return test_between_two(team_, state_->tags, x.part(), width);
  return state_->tags.test_width(open_masked(team_, split(x.part())), width);
}

Share Additive::steps(const Share& x, int width, const RingTensor& thresholds,
                      const RingTensor& rises) {
  const Ring low = Ring::bits(width);
  const MaskedTiles masked =
      open_masked(team_, split(convert(x.part(), low), step_tile_size(thresholds)));
  return Share(step_functions(team_, masked, width, thresholds, rises));
}

Ranking Additive::rank(std::span<const SortKey> keys, std::int64_t segment) {
  std::vector<MaskedKey> masked;
  for (const auto& [values, bits] : keys) masked.push_back({open_low_bits(values, bits), bits});
  return rank_rows(team_, std::move(masked), keys[0].values.size(), segment);
}

Ranking Additive::shuffle(std::int64_t rows) { return shuffle_rows(team_, rows); }

Share Additive::reorder(const Share& x, const Ranking& ranking, Move move) {
  return Share(reorder_rows(team_, x.part(), ranking, move));
}

Share Additive::sum_of_draws(const Shape& shape, int /*width*/,
                             const std::function<RingTensor()>& draw) {
  return refresh(Share(holders_.has_data() ? draw() : RingTensor::blank(ring(), shape)));
}

Share Additive::columns(const Share& index, const RingTensor& table) {
  return Share(columns_between_two(team_, index.part(), table));
}

Share Additive::interpolate(const Share& x, const Grid& grid, Protocol& target) {
  return Share(interpolate_between_two(team_, x.part(), grid, target.ring()));
}

std::vector<RingTensor> Additive::reveal(std::span<const Output> outputs) {
  return holders_.reveal(outputs);
}

}  // namespace tercet::protocols
