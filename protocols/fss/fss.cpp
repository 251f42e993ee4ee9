#include <algorithm>
#include <array>
#include <bit>

#include "protocols/common/additive.h"
#include "protocols/common/stages.h"
#include "protocols/common/tree_comparator.h"
#include "protocols/fss/point_function.h"
#include "protocols/info.h"
#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

namespace tercet::protocols {
namespace {

using Kind = PointFunctions::Kind;

/// Keys are made, sent and used this many at a time, so that they never leave the cache.
constexpr std::int64_t keys_at_once = 256;

/// The functions of one tile, with its masks as their points. Each tile has a new hash key.
class Keys {
 public:
  Keys(const Team& team, Kind kind, int bits)
      : team_(team),
        kind_(kind),
        bits_(bits),
        hash_key_(team.dealing.announce(team.dealing.random(Ring::bits(128), {}).clear)) {}

  /// Deals a key for each element, and gives what `use(functions, opened, roots, corrections)`
  /// makes of it, with a row for each row of `opened`. One holder's key is pseudorandom, whatever
  /// its point.
  template <class Use>
  RingTensor apply(const Masked& value, const Ring& ring, std::int64_t batch, Use use) {
    const Holders& holders = team_.holders;
    RingTensor result = RingTensor::blank_unless(holders.has_data(), ring, value.opened.shape());
    const std::int64_t count = value.mask.size();
    const std::vector<Tile> tiles = ring::tiles_of(count, batch);
    struct Batch {
      PointFunctions functions;
      std::array<provider::Mask, 2> roots = {};
      RingTensor corrections = {};
    };
    std::vector<Batch> batches;  // of one group
    while (batches.size() < std::min(tiles.size(), tiles_in_a_group))
      batches.push_back({{kind_, bits_, hash_key_}});
    const auto at = [&](std::size_t i) -> Batch& { return batches[i % tiles_in_a_group]; };

    const auto draw = [&](std::size_t i) {
      for (std::size_t holder = 0; holder < 2; ++holder) {
        at(i).roots.at(holder) = team_.dealing.random(
            Ring::bits(128), {tiles[i].count}, std::span(holders.members()).subspan(holder, 1));
      }
    };
    const auto make = [&](std::size_t i) {
      auto& [functions, roots, corrections] = at(i);
      corrections = functions.corrections(value.mask[tiles[i]], roots[0].clear, roots[1].clear);
    };
    const auto announce = [&](std::size_t i) {
      at(i).corrections = team_.dealing.announce(at(i).corrections);
    };
    const auto evaluate = [&](std::size_t i) {
      auto& [functions, roots, corrections] = at(i);
      for (Tile part = tiles[i]; part.start < result.size(); part.start += count) {
        result.write(part, use(functions, value.opened[part],
                               roots.at(holders.is_first() ? 0 : 1).share, corrections));
      }
    };
    in_stages(tiles.size(), draw, OnAllCores{!value.mask.is_blank(), make}, announce,
              OnAllCores{holders.has_data(), evaluate});
    return result;
  }

 private:
  const Team& team_;
  Kind kind_;
  int bits_;
  RingTensor hash_key_;
};

/// The masked bits [opened < mask] or [opened = mask]. One round, of one bit.
MaskedTiles test(const Team& team, const MaskedTiles& values, Kind kind, int bits,
                 const Offsets& offsets) {
  std::vector<RingTensor> shares;
  for (const Masked& value : values) {
    const std::int64_t count = value.mask.size();
    const RingTensor places = offsets.each(value.opened, [&](const RingTensor& c) {
      return c.reshape({1, count});
    });
    const RingTensor own = Keys(team, kind, bits)
                               .apply({places, value.mask}, Ring::bits(64), keys_at_once,
                                      [&](PointFunctions& functions, const auto&... key) {
                                        return functions.evaluate(key..., team.holders.is_first());
                                      });
    std::vector<RingTensor> planes;
    for (const Tile run : ring::tiles_of(own.size(), count))
      planes.push_back(to_plane(own[run], 0));
    shares.push_back(ring::concatenate(planes, 1));
  }
  return open_masked(team, std::move(shares));
}

class PointComparator final : public Comparator {
 public:
  MaskedTiles less(const Team& team, const MaskedTiles& values, int bits,
                   const Offsets& offsets) override {
    return test(team, values, Kind::less, bits, offsets);
  }
};

class Fss final : public Additive {
 public:
  explicit Fss(const Setup& setup)
      : Additive(setup, with_tree_for_wide_values(std::make_unique<PointComparator>())) {}
  Fss(const Fss& original, const Ring& ring) : Additive(original, ring) {}

  bool truncates_before_pooling() const override { return true; }

  Share is_zero(const Share& x, int width) override {
    if (width > widest_word) return Additive::is_zero(x, width);
    return to_integer({x.shape(), test(team(), open_low_bits(x, width), Kind::equal, width, {})});
  }

  Share look_up(const Share& index, const RingTensor& table) override {
    if (width() > widest_word) return Additive::look_up(index, table);
    const int bits = std::countr_zero(static_cast<std::uint64_t>(table.size()));
    const MaskedTiles masked = open_low_bits(index, bits);
    const RingTensor entries = convert(table, Ring::bits(128));
    const std::int64_t batch =
        std::clamp<std::int64_t>(ring::tile_size / table.size(), 1, keys_at_once);
    return Share(assemble(team(), ring(), index.shape(), [&](std::size_t i, Tile) {
      const auto use = [&](PointFunctions& functions, const RingTensor& x, const auto&... key) {
        return convert(functions.look_up(x, entries, key..., team().holders.is_first()), ring());
      };
      return Keys(team(), Kind::unit, bits).apply(masked[i], ring(), batch, use);
    }));
  }

 protected:
  std::unique_ptr<Protocol> copy_in(const Ring& ring) override {
    return std::make_unique<Fss>(*this, ring);
  }

 private:
  static constexpr int widest_word = 128;

  MaskedTiles open_low_bits(const Share& x, int bits) const {
    return open_masked(team(), split(convert(x.part(), Ring::bits(bits))));
  }
};

std::unique_ptr<Protocol> start_fss(const Setup& setup) { return std::make_unique<Fss>(setup); }

}  // namespace

/// Two holders and a provider that only deals. Comparison, equality and look-up are distributed
/// point functions: one opening, and large keys.
ProtocolInfo fss_info() {
  return {.name = "fss",
          .fewest_holders = 2,
          .most_holders = 2,
          .provider = Provider::deals,
          .collusion = Collusion::all_holders,
          .widest_ring = 256,
          .memory = {.share = 1, .comparison = 3, .operand = 2.5, .curve = 14},
          .time = {.holder_byte = 4.3, .provider_byte = 1.45, .multiply_add = 0.28},
          .start = start_fss,
          .split = split_into_sum,
          .join = join_sum};
}

}  // namespace tercet::protocols
