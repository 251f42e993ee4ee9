#include "protocols/common/additive.h"

#include <algorithm>

#include "protocols/common/products.h"
#include "protocols/common/truncation.h"
#include "provider/transfer.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

std::vector<RoleId> holders_of(const net::Mesh& mesh) {
  std::vector<RoleId> holders(mesh.size() - 1);
  for (int i = 0; i + 1 < mesh.size(); ++i) holders[i] = {i};
  return holders;
}

class Additive final : public Protocol {
 public:
  Additive(net::Mesh& mesh, const Ring& ring, std::unique_ptr<Comparator> comparator)
      : Protocol(ring),
        committee_(mesh, holders_of(mesh), "holders"),
        dealing_(mesh, RoleId{mesh.size() - 1}, committee_.members()),
        comparator_(std::move(comparator)) {}

  std::vector<Share> input(std::span<const Input> inputs) override {
    std::vector<Share> shares;
    for (const auto& [owner, value] : inputs) {
      shares.emplace_back(committee_.share_from(owner, value), Share::Known{owner, value});
    }
    return shares;
  }

  Share constant(const RingTensor& value) override { return Share(committee_.constant(value)); }

  std::vector<Share> multiply(std::span<const Product> products) override {
    return multiply_with_triples(committee_, dealing_, products);
  }

  Share truncate(const Share& x, int bits, Rounding rounding) override {
    if (rounding == Rounding::exact) {
      const MaskedTiles masked = open_masked(team_, split(x.part()));
      return Share(divide_exactly(team_, ring(), masked, x.shape(), bits));
    }
    const std::vector<Quotient> y = divide(team_, x.part(), bits);
    return Share(
        assemble(team_, ring(), x.shape(), [&](std::size_t i, Tile) { return y[i].share; }));
  }

  Sign sign(const Share& x, int width) override {
    const MaskedTiles masked = open_masked(team_, split(convert(x.part(), Ring::bits(width))));
    return {x.shape(), non_negative(team_, masked, width)};
  }

  Share to_integer(const Sign& sign) override {
    const auto& bits = std::any_cast<const MaskedTiles&>(sign.bits);
    return Share(assemble(team_, ring(), sign.shape, [&](std::size_t i, Tile tile) {
      return Selector(team_, bits[i], ring(), tile.count).bit();
    }));
  }

  std::vector<Share> select(const Sign& sign, std::span<const Share> values) override {
    const auto& bits = std::any_cast<const MaskedTiles&>(sign.bits);
    std::vector<RingTensor> tiles;
    for (const Share& value : values) {
      std::ranges::copy(split(value.part()), std::back_inserter(tiles));
    }
    const MaskedTiles masked = open_masked(team_, tiles);
    std::vector<Share> shares;
    for (std::size_t i = 0; i < values.size(); ++i) {
      shares.push_back(times(bits, values[i], std::span(masked).subspan(i * bits.size())));
    }
    return shares;
  }

  Share relu(const Share& x, int width) override {
    const MaskedTiles masked = open_masked(team_, split(x.part()));
    return times(non_negative(team_, masked, width), x, masked);
  }

  Share truncate_relu(const Share& x, int bits, Rounding rounding) override {
    if (rounding == Rounding::exact) return Protocol::truncate_relu(x, bits, rounding);
    return Share(relu_of(team_, ring(), divide(team_, x.part(), bits), x.shape(), bits));
  }

  std::vector<RingTensor> reveal(std::span<const Output> outputs) override {
    net::Mesh& mesh = committee_.mesh();
    std::vector<RingTensor> values;
    for (const auto& [value, recipients] : outputs) {
      // Fresh shares tell a recipient their sum and nothing else.
      values.push_back(committee_.refresh(value.part()));
      for (const RoleId recipient : recipients) {
        if (committee_.is_member() && recipient != mesh.self()) {
          provider::send(mesh, recipient, values.back());
        }
      }
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const bool receives = std::ranges::count(outputs[i].recipients, mesh.self()) > 0;
      values[i] =
          receives ? committee_.collect(values[i]) : RingTensor::blank(ring(), values[i].shape());
    }
    return values;
  }

 private:
  Share times(const MaskedTiles& bits, const Share& x, std::span<const Masked> masked) {
    return Share(assemble(team_, ring(), x.shape(), [&](std::size_t i, Tile tile) {
      return Selector(team_, bits[i], ring(), tile.count).times(x.part()[tile], masked[i]);
    }));
  }

  Committee committee_;
  provider::Dealing dealing_;
  std::unique_ptr<Comparator> comparator_;
  Team team_{committee_, dealing_, *comparator_};
};

}  // namespace

std::unique_ptr<Protocol> start_additive(net::Mesh& mesh, const Ring& ring,
                                         std::unique_ptr<Comparator> comparator) {
  return std::make_unique<Additive>(mesh, ring, std::move(comparator));
}

}  // namespace tercet::protocols
