// What others get of a result, which must not show the factors that made it.

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "paillier/contents.h"

namespace tercet::paillier {
namespace {

using Contents = Access::Contents;

/// What a result's packing allows for. Under the default packing, that leaves 28 bits for later
/// sums after an integer factor, and 6 after a floating one.
constexpr int integer_bits = 16, floating_whole_bits = 6, floating_frac_bits = 32;

Contents packed_as(const Contents& x, int frac_bits, bool is_whole, Integer bound) {
  return {x.key, x.shape, x.layout, x.slot_bits, frac_bits, is_whole, std::move(bound)};
}

bool fits(const Contents& x, const Contents& packing) {
  return packing.frac_bits >= x.frac_bits &&
         x.bound << (packing.frac_bits - x.frac_bits) <= packing.bound;
}

Integer rescaled(const Contents& x, std::int64_t index, int frac_bits) {
  if (frac_bits == x.frac_bits) return x.ciphertexts[index];
  return Access::of(x.key).square.power(x.ciphertexts[index], Integer(1)
                                                                  << (frac_bits - x.frac_bits));
}

}  // namespace

Outline Contents::outline() const {
  return derivation ? derivation->outline : Outline{frac_bits, is_whole, bound};
}

Contents Contents::shown() const {
  const Outline known = outline();
  const bool is_floating = known.factors == FactorType::floating;
  const int finer = is_floating ? floating_frac_bits : 0;
  const int larger = is_floating                            ? floating_whole_bits
                     : known.factors == FactorType::integer ? integer_bits
                                                            : 0;
  const Integer most = (Integer(1) << (slot_bits - 1)) - 1;
  return packed_as(*this, known.frac_bits + finer, known.is_whole && !is_floating,
                   std::min(known.bound << (finer + larger), most));
}

const Contents& Contents::for_others() const {
  if (!derivation) return *this;
  const std::scoped_lock lock(derivation->making);
  if (derivation->for_others) return Access::of(*derivation->for_others);
  Contents result = shown();
  require(fits(*this, result),
          "the result needs a max_abs of {:g} and {} frac_bits, which would show the size of its "
          "factors; first call with_bound, with numbers that hold for all factors that you might "
          "have used",
          bound.to_double(frac_bits), frac_bits);
  result.require_room("to_bytes");
  const Access::Public& numbers = Access::of(key);
  const int scale = result.frac_bits;
  derivation->for_others = std::move(result).fill([&](std::int64_t index) {
    return numbers.square.times(rescaled(*this, index, scale), numbers.encrypt(0));
  });
  return Access::of(*derivation->for_others);
}

Packing EncryptedArray::packing() const {
  const Contents x = contents_->shown();
  return {x.bound.to_double(x.frac_bits), x.frac_bits, x.slot_bits, x.layout};
}

std::vector<std::string> EncryptedArray::raw_ciphertexts() const {
  const Contents& x = contents_->for_others();
  std::vector<std::string> texts;
  texts.reserve(x.ciphertexts.size());
  for (const Integer& ciphertext : x.ciphertexts) texts.push_back(ciphertext.to_hex());
  return texts;
}

EncryptedArray EncryptedArray::with_bound(double max_abs, int frac_bits) const {
  require(max_abs > 0 && std::isfinite(max_abs), "with_bound: max_abs must be a positive number");
  const Contents& x = *contents_;
  Contents result = packed_as(x, frac_bits, x.shown().is_whole && frac_bits == 0, 0);
  result.require_room("with_bound");
  result.bound = Integer::nearest(max_abs, frac_bits);
  result.require_room("with_bound");
  require(fits(x, result), "with_bound: the array needs a max_abs of {:g} and {} frac_bits",
          x.bound.to_double(x.frac_bits), x.frac_bits);
  result.derivation = std::make_shared<Derivation>(result.outline());
  return std::move(result).fill([&](std::int64_t index) { return rescaled(x, index, frac_bits); });
}

}  // namespace tercet::paillier
