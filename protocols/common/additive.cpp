#include "protocols/common/additive.h"

#include <algorithm>

#include "protocols/common/products.h"
#include "protocols/common/truncation.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

std::vector<RoleId> first_roles(int count) {
  std::vector<RoleId> roles(count);
  for (int i = 0; i < count; ++i) roles[i] = {i};
  return roles;
}

}  // namespace

Additive::Additive(const Setup& setup, std::unique_ptr<Comparator> comparator)
    : Protocol(setup.ring, setup.links.fibers()),
      holders_(setup.links, first_roles(setup.holders), "holders"),
      dealing_(setup.links, RoleId{setup.holders}, holders_.members(), setup.stored),
      comparator_(std::move(comparator)) {}

std::vector<Share> Additive::input(std::span<const Input> inputs) {
  std::vector<Share> shares;
  for (const auto& [owner, value] : inputs) {
    shares.emplace_back(holders_.share_from(owner, value), Share::Known{owner, value});
  }
  return shares;
}

Share Additive::constant(const RingTensor& value) { return Share(holders_.constant(value)); }

std::vector<Share> Additive::multiply(std::span<const Product> products) {
  return multiply_with_triples(holders_, dealing_, products);
}

Share Additive::truncate(const Share& x, int bits, Rounding rounding) {
  if (rounding == Rounding::exact) {
    const MaskedTiles masked = open_masked(team_, split(x.part()));
    return Share(divide_exactly(team_, ring(), masked, x.shape(), bits));
  }
  RingTensor y = RingTensor::blank_unless(holders_.has_data(), ring(), x.shape());
  std::int64_t done = 0;
  divide(team_, x.part(), bits, [&](const Quotient& tile) {
    y.write({done, tile.share.size()}, tile.share);
    done += tile.share.size();
  });
  return Share(y);
}

Sign Additive::sign(const Share& x, int width) {
  const MaskedTiles masked = open_masked(team_, split(convert(x.part(), Ring::bits(width))));
  return {x.shape(), non_negative(team_, masked, width)};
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
  const MaskedTiles masked = open_masked(team_, split(x.part()));
  return Share(bits_times(team_, non_negative(team_, masked, width), x.part(), masked));
}

Share Additive::truncate_relu(const Share& x, int bits, Rounding rounding, int width) {
  if (rounding == Rounding::exact) return Protocol::truncate_relu(x, bits, rounding, width);
  std::vector<Quotient> y;
  divide(team_, x.part(), bits, [&](Quotient tile) { y.push_back(std::move(tile)); });
  return Share(relu_of(team_, ring(), y, x.shape(), width));
}

Share Additive::steps(const Share& x, int width, const RingTensor& thresholds,
                      const RingTensor& rises) {
  const Ring low = Ring::bits(width);
  const MaskedTiles masked =
      open_masked(team_, split(convert(x.part(), low), step_tile_size(thresholds)));
  return Share(step_functions(team_, masked, width, thresholds, rises));
}

std::vector<RingTensor> Additive::reveal(std::span<const Output> outputs) {
  return holders_.reveal(outputs);
}

}  // namespace tercet::protocols
