#include "ring/packing.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/require.h"
#include "base/shapes.h"
#include "ring/fixed_limbs.h"
#include "ring/kernels.h"

namespace tercet::ring {
namespace {

static_assert(std::endian::native == std::endian::little, "words go on the wire as they are");

/// Moves each word with one load and one store of a `Word`, which may reach into the next. Returns
/// how many it could move so.
template <class Word>
std::int64_t resize_overlapping(std::byte* target, std::size_t target_size, const std::byte* source,
                                std::size_t source_size, std::int64_t count) {
  const std::size_t kept = std::min(target_size, source_size);
  const Word mask = static_cast<Word>(~Word{0}) >> (8 * (sizeof(Word) - kept));
  const std::int64_t safe = count - static_cast<std::int64_t>((sizeof(Word) - 1) / kept);
  for (std::int64_t i = 0; i < safe; ++i) {
    Word word;
    std::memcpy(&word, source + i * source_size, sizeof(Word));
    word &= mask;
    std::memcpy(target + i * target_size, &word, sizeof(Word));
  }
  return std::max<std::int64_t>(safe, 0);
}

template <class To, class From>
void cast_words(std::byte* target, const std::byte* source, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    From from;
    std::memcpy(&from, source + i * sizeof(From), sizeof(From));
    const auto to = static_cast<To>(from);
    std::memcpy(target + i * sizeof(To), &to, sizeof(To));
  }
}

/// For sizes that are whole limbs. It moves one limb of many words at a time, within the cache.
void resize_limbs(std::byte* target, std::size_t target_size, const std::byte* source,
                  std::size_t source_size, std::int64_t count) {
  constexpr std::int64_t run = 128;
  for (; count > 0; count -= run) {
    const std::int64_t length = std::min(run, count);
    if (target_size > source_size) std::fill_n(target, length * target_size, std::byte{0});
    for (std::size_t at = 0; at < std::min(target_size, source_size); at += 8) {
      for (std::int64_t i = 0; i < length; ++i) {
        std::memcpy(target + i * target_size + at, source + i * source_size + at, 8);
      }
    }
    target += length * target_size;
    source += length * source_size;
  }
}

/// Calls `move(word, bits)` for each 32-bit piece of each element, in the order of the wire.
template <class F>
void for_each_piece(const RingTensor& x, F move) {
  const int width = x.ring().width();
  const std::size_t pieces = x.ring().word_size() / 4;
  const std::span<std::uint32_t> words = x.words<std::uint32_t>();
  for (std::size_t first = 0; first < words.size(); first += pieces) {
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      move(words[first + piece], std::clamp(width - 32 * static_cast<int>(piece), 0, 32));
    }
  }
}

void pack_bits(const RingTensor& x, std::span<std::byte> bytes) {
  std::uint64_t waiting = 0;
  int held = 0;
  std::byte* next = bytes.data();
  for_each_piece(x, [&](std::uint32_t piece, int bits) {
    waiting |= std::uint64_t{piece} << held;
    held += bits;
    if (held < 32) return;
    std::memcpy(next, &waiting, 4);
    next += 4;
    waiting >>= 32;
    held -= 32;
  });
  std::memcpy(next, &waiting, divide_up(held, 8));
}

void unpack_bits(std::span<const std::byte> bytes, const RingTensor& x) {
  std::uint64_t waiting = 0;
  int held = 0;
  for_each_piece(x, [&](std::uint32_t& piece, int bits) {
    if (held < bits) {
      std::uint32_t next = 0;
      const std::size_t size = std::min<std::size_t>(4, bytes.size());
      size == 4 ? std::memcpy(&next, bytes.data(), 4) : std::memcpy(&next, bytes.data(), size);
      bytes = bytes.subspan(size);
      waiting |= std::uint64_t{next} << held;
      held += 32;
    }
    piece = static_cast<std::uint32_t>(waiting & ((std::uint64_t{1} << bits) - 1));
    waiting >>= bits;
    held -= bits;
  });
}

/// How many leading elements can each be moved by one load or store of 8 bytes, which stays inside
/// the packed bytes. They end on a byte.
std::int64_t short_elements(const RingTensor& x) {
  const int width = x.ring().width();
  if (width > 56 || (x.ring().word_size() != 4 && x.ring().word_size() != 8)) return 0;
  return std::max<std::int64_t>(x.size() - divide_up(64, width), 0) / 8 * 8;
}

template <class Word>
void pack_short(std::span<const Word> words, int width, std::byte* next) {
  std::uint64_t waiting = 0;
  int held = 0;
  for (const Word word : words) {
    waiting |= std::uint64_t{word} << held;
    std::memcpy(next, &waiting, 8);
    held += width;
    next += held >> 3;
    waiting >>= held & ~7;
    held &= 7;
  }
}

template <class Word>
void unpack_short(const std::byte* bytes, int width, std::span<Word> words) {
  if (words.empty()) return;  // as for any width that is not short
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
  for (std::size_t bit = 0; Word & word : words) {
    std::uint64_t loaded = 0;
    std::memcpy(&loaded, bytes + (bit >> 3), 8);
    word = static_cast<Word>((loaded >> (bit & 7)) & mask);
    bit += width;
  }
}

/// Whether elements are moved limb by limb. Whole bytes of up to 128 bits have a faster way.
bool goes_by_limbs(const Ring& ring) { return ring.width() > (ring.width() % 8 == 0 ? 128 : 56); }

/// As `short_elements`, for loads and stores that reach up to 9 bytes past a limb's start.
std::int64_t long_elements(const RingTensor& x) {
  return std::max<std::int64_t>(x.size() - 2, 0) / 8 * 8;
}

void pack_limbs(const RingTensor& x, std::byte* next) {
  const int width = x.ring().width(), top_bits = (width - 1) % 64 + 1;
  const std::span<const std::uint64_t> limbs = x.words<std::uint64_t>();
  std::uint64_t waiting = 0;
  int held = 0;
  for (auto limb = limbs.begin(); limb != limbs.end(); ++limb) {
    for (int left = width; left > 64; left -= 64, ++limb, next += 8) {
      waiting |= *limb << held;
      std::memcpy(next, &waiting, 8);
      waiting = *limb >> 1 >> (63 - held);
    }
    waiting |= *limb << held;
    std::memcpy(next, &waiting, 8);
    const int bits = held + top_bits;
    waiting = bits < 64 ? waiting >> (bits & ~7) : *limb >> 1 >> (63 - held);
    next += bits >> 3;
    held = bits & 7;
  }
}

void unpack_limbs(const std::byte* bytes, const RingTensor& x) {
  const int width = x.ring().width();
  const std::uint64_t mask = top_limb_mask(x.ring());
  const std::span<std::uint64_t> limbs = x.words<std::uint64_t>();
  std::size_t bit = 0;
  for (auto limb = limbs.begin(); limb != limbs.end(); bit += width) {
    const std::byte* next = bytes + (bit >> 3);
    for (int left = width; left > 0; left -= 64, next += 8) {
      std::uint64_t low = 0;
      std::memcpy(&low, next, 8);
      const auto high = std::to_integer<std::uint64_t>(next[8]);
      *limb++ = low >> (bit & 7) | high << 1 << (63 - (bit & 7));
    }
    limb[-1] &= mask;
  }
}

bool fills_its_word(const Ring& ring) {
  return static_cast<std::size_t>(ring.width()) == 8 * ring.word_size();
}

}  // namespace

void resize_words(std::byte* target, std::size_t target_size, const std::byte* source,
                  std::size_t source_size, std::int64_t count) {
  if (target_size == source_size) {
    std::copy_n(source, count * source_size, target);
    return;
  }
  if (target_size == 8 && source_size == 4) {
    return cast_words<std::uint64_t, std::uint32_t>(target, source, count);
  }
  if (target_size == 4 && source_size == 8) {
    return cast_words<std::uint32_t, std::uint64_t>(target, source, count);
  }
  if (target_size == 4 && source_size == 2) {
    return cast_words<std::uint32_t, std::uint16_t>(target, source, count);
  }
  if (target_size == 2 && source_size == 4) {
    return cast_words<std::uint16_t, std::uint32_t>(target, source, count);
  }
  if (target_size % 8 == 0 && source_size % 8 == 0) {
    return resize_limbs(target, target_size, source, source_size, count);
  }
  std::int64_t done = 0;
  if (std::max(target_size, source_size) <= 8) {
    done = resize_overlapping<std::uint64_t>(target, target_size, source, source_size, count);
  } else if (std::max(target_size, source_size) <= 16) {
    done = resize_overlapping<__uint128_t>(target, target_size, source, source_size, count);
  }
  std::fill(target + done * target_size, target + count * target_size, std::byte{0});
  for (std::int64_t i = done; i < count; ++i) {
    std::memcpy(target + i * target_size, source + i * source_size,
                std::min(target_size, source_size));
  }
}

std::size_t packed_size(const Ring& ring, std::int64_t count) {
  return divide_up(count * ring.width(), 8);
}

Buffer pack(const RingTensor& x) {
  ensure(!x.is_blank(), "a blank tensor cannot be sent");
  const Ring& ring = x.ring();
  if (fills_its_word(ring)) return x.buffer();
  Buffer bytes(packed_size(ring, x.size()));
  if (goes_by_limbs(ring)) {
    const std::int64_t count = long_elements(x);
    pack_limbs(x[{0, count}], bytes.data());
    pack_bits(x[{count, x.size() - count}], bytes.span().subspan(packed_size(ring, count)));
  } else if (ring.width() % 8 == 0) {
    resize_words(bytes.data(), ring.width() / 8, x.data(), ring.word_size(), x.size());
  } else {
    const std::int64_t count = short_elements(x);
    if (ring.word_size() == 4) {
      pack_short<std::uint32_t>(x.words<std::uint32_t>().first(count), ring.width(), bytes.data());
    } else {
      pack_short<std::uint64_t>(x.words<std::uint64_t>().first(count), ring.width(), bytes.data());
    }
    pack_bits(x[{count, x.size() - count}], bytes.span().subspan(packed_size(ring, count)));
  }
  return bytes;
}

RingTensor unpack(const Buffer& bytes, const Ring& ring, const Shape& shape) {
  ensure(bytes.size() == packed_size(ring, element_count(shape)), "packed bytes differ in size");
  const bool has_gaps = ring.kind() == Ring::Kind::any_modulus;
  if (fills_its_word(ring) && !has_gaps) return {ring, shape, bytes};
  RingTensor x(ring, shape);
  if (goes_by_limbs(ring)) {
    const std::int64_t count = long_elements(x);
    unpack_limbs(bytes.data(), x[{0, count}]);
    unpack_bits(bytes.span().subspan(packed_size(ring, count)), x[{count, x.size() - count}]);
  } else if (ring.width() % 8 == 0) {
    resize_words(x.data(), ring.word_size(), bytes.data(), ring.width() / 8, x.size());
  } else {
    const std::int64_t count = short_elements(x);
    if (ring.word_size() == 4) {
      unpack_short(bytes.data(), ring.width(), x.words<std::uint32_t>().first(count));
    } else {
      unpack_short(bytes.data(), ring.width(), x.words<std::uint64_t>().first(count));
    }
    unpack_bits(bytes.span().subspan(packed_size(ring, count)), x[{count, x.size() - count}]);
  }
  if (has_gaps) kernels_for(ring).reduce(ring, x.data(), x.size());
  return x;
}

}  // namespace tercet::ring
