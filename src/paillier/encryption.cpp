// Arrays into slots, and back.

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/progress.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/threads.h"
#include "paillier/contents.h"

namespace tercet::paillier {
namespace {

using Contents = Access::Contents;

constexpr int fewest_slot_bits = 8, most_slot_bits = 1000, most_frac_bits = 1000;

/// The two top bits stay free, so that a plaintext of either sign is below n / 2.
std::int64_t slots_of(const Contents& x) { return (x.key.bits() - 2) / x.slot_bits; }

std::int64_t group_size(const Contents& x) {
  return x.groups() == 0 ? 0 : element_count(x.shape) / x.groups();
}

void for_each(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  const LongCall call;
  parallel_for(count, [&](std::int64_t index) {
    report_progress(static_cast<double>(index) / static_cast<double>(count));
    task(index);
  });
}

}  // namespace

void Contents::require_room(const char* operation) const {
  require(slot_bits >= fewest_slot_bits && slot_bits <= most_slot_bits,
          "{}: slot_bits must be from {} to {}", operation, fewest_slot_bits, most_slot_bits);
  require(frac_bits >= 0 && frac_bits <= most_frac_bits,
          "{}: the fractional bits must be from 0 to {}", operation, most_frac_bits);
  require(layout == Layout::flat || !shape.empty(), "{}: a single number has no rows or columns",
          operation);
  require(bound.bits() < slot_bits,
          "{}: the values could need {} bits, and would overflow their slots of {}; encrypt with "
          "more slot_bits, or with a smaller max_abs or frac_bits",
          operation, bound.bits() + 1, slot_bits);
}

std::int64_t Contents::groups() const {
  return layout == Layout::flat ? 1 : layout == Layout::rows ? shape.front() : shape.back();
}

std::int64_t Contents::ciphertexts_of_a_group() const {
  return divide_up(group_size(*this), slots_of(*this));
}

std::vector<std::int64_t> Contents::offsets_in(std::int64_t ciphertext) const {
  const std::int64_t group = ciphertext / ciphertexts_of_a_group(), size = group_size(*this);
  const std::int64_t first = ciphertext % ciphertexts_of_a_group() * slots_of(*this);
  std::vector<std::int64_t> offsets(std::min(slots_of(*this), size - first));
  for (std::int64_t i = first; std::int64_t & offset : offsets) {
    offset = layout == Layout::columns ? i * groups() + group : group * size + i;
    ++i;
  }
  return offsets;
}

EncryptedArray Contents::fill(const std::function<Integer(std::int64_t)>& make) && {
  ciphertexts.resize(groups() * ciphertexts_of_a_group());
  for_each(std::ssize(ciphertexts), [&](std::int64_t index) { ciphertexts[index] = make(index); });
  return Access::wrap(std::move(*this));
}

const PublicKey& EncryptedArray::public_key() const { return contents_->key; }

const Shape& EncryptedArray::shape() const { return contents_->shape; }

EncryptedArray PublicKey::encrypt(const Array& values, const Packing& packing) const {
  require(packing.max_abs > 0 && std::isfinite(packing.max_abs),
          "encrypt: max_abs must be a positive number");
  const bool is_whole = !is_floating(values.dtype());
  Contents x{*this,
             values.shape(),
             packing.layout,
             packing.slot_bits,
             is_whole ? 0 : packing.frac_bits,
             is_whole,
             0};
  x.require_room("encrypt");
  x.bound = Integer::nearest(packing.max_abs, x.frac_bits);
  x.require_room("encrypt");

  const auto reals = is_whole ? std::vector<double>() : values.to_vector<double>();
  const auto wholes = is_whole ? values.to_vector<std::int64_t>() : std::vector<std::int64_t>();
  const auto encoded = [&](std::int64_t offset) {
    const bool is_finite = is_whole || std::isfinite(reals[offset]);
    Integer value;
    if (is_finite) value = is_whole ? wholes[offset] : Integer::nearest(reals[offset], x.frac_bits);
    if (!is_finite || abs(value) > x.bound) {
      refuse("encrypt: the value at {} is NaN, or larger than max_abs, which is {}",
             position_in(x.shape, offset), packing.max_abs);
    }
    return value;
  };
  for (std::int64_t offset = 0; offset < values.size(); ++offset) encoded(offset);  // refuse early
  return Contents(x).fill([&](std::int64_t index) {
    const std::vector<std::int64_t> offsets = x.offsets_in(index);
    Integer plaintext;
    for (auto offset = offsets.rbegin(); offset != offsets.rend(); ++offset)
      plaintext = (plaintext << x.slot_bits) + encoded(*offset);
    return numbers_->encrypt(plaintext);
  });
}

Array PrivateKey::decrypt(const EncryptedArray& encrypted) const {
  const Contents& x = Access::of(encrypted);
  const Integer& n = Access::of(public_key()).n;
  require(Access::of(x.key).n == n, "decrypt: the array was encrypted for another key");
  const Integer slot = Integer(1) << x.slot_bits;
  const auto centred = [](const Integer& value, const Integer& modulus) {
    return value << 1 > modulus ? value - modulus : value;
  };
  const auto require_intact = [](bool condition) {
    if (condition) return;
    fail(Failure::range,
         "decrypt: a value is beyond the array's bound, so a ciphertext is damaged, "
         "or its sender has not kept to max_abs");
  };

  std::vector<double> reals(x.is_whole ? 0 : element_count(x.shape));
  std::vector<std::int64_t> wholes(x.is_whole ? element_count(x.shape) : 0);
  for_each(std::ssize(x.ciphertexts), [&](std::int64_t index) {
    Integer rest = centred(numbers_->decrypt(x.ciphertexts[index]), n);
    for (const std::int64_t offset : x.offsets_in(index)) {
      const Integer value = centred(rest % slot, slot);
      rest = (rest - value) >> x.slot_bits;
      require_intact(abs(value) <= x.bound);
      if (!x.is_whole) {
        reals[offset] = value.to_double(x.frac_bits);
      } else if (value.bits() < 64) {
        wholes[offset] = value.to_int64();
      } else {
        fail(Failure::range, "decrypt: the value at {} does not fit int64; encrypt floating values",
             position_in(x.shape, offset));
      }
    }
    require_intact(rest == 0);
  });
  return x.is_whole ? Array(x.shape, wholes) : Array(x.shape, reals);
}

}  // namespace tercet::paillier
