#include "protocols/fss/levels.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "protocols/fss/levels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tercet::protocols::HWY_NAMESPACE {
namespace {

using crypto::Block;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
using Blocks [[gnu::vector_size(32)]] = std::uint64_t;
Blocks low_halves(Blocks x) { return __builtin_shufflevector(x, x, 0, 0, 2, 2); }
#else
using Blocks = Block;
#endif
Block low_halves(Block x) { return __builtin_shufflevector(x, x, 0, 0); }

template <class Vector>
Vector load(const Block* blocks) {
  Vector x;
  std::memcpy(&x, blocks, sizeof(x));
  return x;
}

template <class Vector>
void store(Block* blocks, Vector x) {
  std::memcpy(blocks, &x, sizeof(x));
}

/// The seed of the child that the path takes.
template <class Vector>
Vector child(Vector seed, Vector hash, Vector right, Vector correction) {
  return hash ^ (right & seed) ^ (-(low_halves(seed) & 1) & correction);
}

/// Calls `step` with an index and a zero of the type to use there.
template <class Step>
void for_each(std::int64_t count, Step step) {
  constexpr std::int64_t width = sizeof(Blocks) == sizeof(Block) ? 1 : 2;
  std::int64_t i = 0;
  for (; i + width <= count; i += width) step(i, Blocks{});
  for (; i < count; ++i) step(i, Block{});
}

}  // namespace

void make(Block* seeds, const Block* hashes, const Block* turns, int bit, Block* corrections,
          std::int64_t count) {
  for_each(count, [=]<class Vector>(std::int64_t i, Vector) HWY_ATTR {
    const Vector right = -((load<Vector>(turns + i) >> bit) & 1);
    const auto first = load<Vector>(seeds + i), hash = load<Vector>(hashes + i);
    const Vector difference = first ^ load<Vector>(seeds + count + i);
    const Vector word = hash ^ load<Vector>(hashes + count + i) ^ (~right & difference);
    const Vector next = child(first, hash, right, word);
    store(corrections + i, word);
    store(seeds + i, next);
    store(seeds + count + i, next ^ difference);
  });
}

void follow(Block* seeds, const Block* hashes, const Block* turns, int bit,
            const Block* corrections, Block* passed, std::int64_t count) {
  for_each(count, [=]<class Vector>(std::int64_t i, Vector) HWY_ATTR {
    const Vector right = -((load<Vector>(turns + i) >> bit) & 1);
    const auto seed = load<Vector>(seeds + i);
    const Vector next = child(seed, load<Vector>(hashes + i), right, load<Vector>(corrections + i));
    store(passed + i, load<Vector>(passed + i) ^ (~right & (next ^ seed)));
    store(seeds + i, next);
  });
}

}  // namespace tercet::protocols::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::protocols {

using crypto::Block;

HWY_EXPORT(make);
HWY_EXPORT(follow);

void make_level(Block* seeds, const Block* hashes, const Block* turns, int bit, Block* corrections,
                std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(make)(seeds, hashes, turns, bit, corrections, count);
}

void follow_level(Block* seeds, const Block* hashes, const Block* turns, int bit,
                  const Block* corrections, Block* passed, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(follow)(seeds, hashes, turns, bit, corrections, passed, count);
}

}  // namespace tercet::protocols
#endif
