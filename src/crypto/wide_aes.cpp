#include "crypto/wide_aes.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <immintrin.h>
#include <openssl/crypto.h>

#include <cstring>

#define TERCET_VAES __attribute__((target("aes,avx2,vaes")))

namespace tercet::crypto {
namespace {

bool has_vaes() {
  unsigned a = 0, b = 0, c = 0, d = 0;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("aes") &&
         __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (c & bit_VAES) != 0;
}

// NOLINTBEGIN(portability-simd-intrinsics): Highway 1.0 has these only along with AVX-512
class Vaes final : public WideAes {
 public:
  TERCET_VAES explicit Vaes(std::span<const std::byte, 16> key) {
    keys_[0] =
        _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(key.data())));
    expand<1, 0x01>();
  }
  Vaes(const Vaes&) = delete;
  Vaes& operator=(const Vaes&) = delete;
  ~Vaes() override { OPENSSL_cleanse(keys_, sizeof(keys_)); }

  TERCET_VAES void count(std::uint64_t first, std::byte* output,
                         std::int64_t blocks) const override {
    const __m256i reversed = _mm256_broadcastsi128_si256(
        _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    const auto start = static_cast<long long>(first);
    __m256i counters = _mm256_set_epi64x(0, start + 1, 0, start);
    for (; blocks > 0; blocks -= batch, output += sizeof(Batch)) {
      Batch state;
      for (__m256i& pair : state) {
        pair = _mm256_shuffle_epi8(counters, reversed);
        counters = _mm256_add_epi64(counters, _mm256_set_epi64x(0, 2, 0, 2));
      }
      encrypt(state);
      store(state, output, blocks);
    }
  }

  TERCET_VAES void hash(const std::byte* input, std::byte* output,
                        std::int64_t blocks) const override {
    for (; blocks > 0; blocks -= batch, input += sizeof(Batch), output += sizeof(Batch)) {
      Batch last, mixed, state;
      const auto* source = reinterpret_cast<const __m256i*>(input);
      if (blocks < batch) {
        std::memset(last, 0, sizeof(last));
        source = static_cast<const __m256i*>(std::memcpy(last, input, blocks * block_size));
      }
      for (int i = 0; i < pairs; ++i) {
        const __m256i x = _mm256_loadu_si256(source + i);
        state[i] = mixed[i] = _mm256_shuffle_epi32(x, 0x4e) ^ (x & _mm256_set_epi64x(-1, 0, -1, 0));
      }
      encrypt(state);
      for (int i = 0; i < pairs; ++i) state[i] ^= mixed[i];
      store(state, output, blocks);
    }
  }

 private:
  static constexpr int rounds = 10, block_size = 16;
  /// Enough to keep two pipelines of four stages full.
  static constexpr int pairs = 8, batch = 2 * pairs;
  using Batch = __m256i[pairs];

  template <int Round, int Constant>
  TERCET_VAES void expand() {
    __m128i key = _mm256_castsi256_si128(keys_[Round - 1]);
    const __m128i mixed = _mm_shuffle_epi32(_mm_aeskeygenassist_si128(key, Constant), 0xff);
    key ^= _mm_slli_si128(key, 4);
    key ^= _mm_slli_si128(key, 8);
    keys_[Round] = _mm256_broadcastsi128_si256(key ^ mixed);
    if constexpr (Round < rounds) expand<Round + 1, Constant == 0x80 ? 0x1b : 2 * Constant>();
  }

  TERCET_VAES __attribute__((always_inline)) void encrypt(Batch& state) const {
    for (__m256i& pair : state) pair ^= keys_[0];
    for (int round = 1; round < rounds; ++round) {
      for (__m256i& pair : state) pair = _mm256_aesenc_epi128(pair, keys_[round]);
    }
    for (__m256i& pair : state) pair = _mm256_aesenclast_epi128(pair, keys_[rounds]);
  }

  TERCET_VAES __attribute__((always_inline)) static void store(const Batch& state,
                                                               std::byte* output,
                                                               std::int64_t blocks) {
    Batch last;
    auto* target = blocks < batch ? last : reinterpret_cast<__m256i*>(output);
    for (int i = 0; i < pairs; ++i) _mm256_storeu_si256(target + i, state[i]);
    if (blocks < batch) std::memcpy(output, last, blocks * block_size);
  }

  __m256i keys_[rounds + 1];
};
// NOLINTEND(portability-simd-intrinsics)

}  // namespace

std::unique_ptr<WideAes> WideAes::make(std::span<const std::byte, 16> key) {
  static const bool available = has_vaes();
  return available ? std::make_unique<Vaes>(key) : nullptr;
}

}  // namespace tercet::crypto

#else

std::unique_ptr<tercet::crypto::WideAes> tercet::crypto::WideAes::make(
    std::span<const std::byte, 16>) {
  return nullptr;
}

#endif
