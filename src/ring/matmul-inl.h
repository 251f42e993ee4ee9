// The blocked matrix product. kernels.cpp includes it once for each instruction set.
#if defined(TERCET_RING_MATMUL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_RING_MATMUL_INL_H
#undef TERCET_RING_MATMUL_INL_H
#else
#define TERCET_RING_MATMUL_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include "base/buffer.h"
#include "ring/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ring::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::int64_t panel_rows = 4;
constexpr std::int64_t panel_depth = 256;

// A micro-kernel multiplies a packed panel of `Rows` rows by one of `columns` columns. Both are
// stored depth by depth, and so are read in order.

template <class Word>
struct ScalarKernel {
  static constexpr std::int64_t columns = 2;

  template <int Rows>
  static void run(const Word* x, const Word* y, std::int64_t depth, Word* result) {
    Word sums[Rows][columns] = {};
    for (std::int64_t k = 0; k < depth; ++k, x += Rows, y += columns) {
      for (int i = 0; i < Rows; ++i) {
        for (int j = 0; j < columns; ++j) sums[i][j] += x[i] * y[j];
      }
    }
    std::copy_n(&sums[0][0], Rows * columns, result);
  }
};

template <class Word>
struct MicroKernel : ScalarKernel<Word> {};

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

/// For words that the CPU multiplies in one instruction.
template <class Word>
struct VectorKernel {
  static constexpr std::int64_t lanes = HWY_MAX_BYTES / sizeof(Word);
  static constexpr std::int64_t columns = 2 * lanes;

  template <int Rows>
  static void run(const Word* x, const Word* y, std::int64_t depth, Word* result) {
    const hn::ScalableTag<Word> d;
    hn::Vec<decltype(d)> left[Rows];
    hn::Vec<decltype(d)> right[Rows];
    for (int i = 0; i < Rows; ++i) left[i] = right[i] = hn::Zero(d);
    for (std::int64_t k = 0; k < depth; ++k, x += Rows, y += columns) {
      const auto y_left = hn::Load(d, y);
      const auto y_right = hn::Load(d, y + lanes);
      for (int i = 0; i < Rows; ++i) {
        const auto factor = hn::Set(d, x[i]);
        left[i] = hn::Add(left[i], hn::Mul(factor, y_left));
        right[i] = hn::Add(right[i], hn::Mul(factor, y_right));
      }
    }
    for (int i = 0; i < Rows; ++i) {
      hn::Store(left[i], d, result + i * columns);
      hn::Store(right[i], d, result + i * columns + lanes);
    }
  }
};

/// 64-bit words from 32-bit products: one multiplication gives the low halves' whole product, and
/// one more both cross terms, whose sums are moved into place only at the end.
struct HalvesKernel {
  static constexpr std::int64_t columns = HWY_MAX_BYTES / 8;

  template <int Rows>
  static void run(const std::uint64_t* x, const std::uint64_t* y, std::int64_t depth,
                  std::uint64_t* result) {
    const hn::ScalableTag<std::uint64_t> d;
    const hn::ScalableTag<std::uint32_t> halves;
    hn::Vec<decltype(d)> low[Rows];
    hn::Vec<decltype(halves)> cross[Rows];
    for (int i = 0; i < Rows; ++i) {
      low[i] = hn::Zero(d);
      cross[i] = hn::Zero(halves);
    }
    for (std::int64_t k = 0; k < depth; ++k, x += Rows, y += columns) {
      const auto straight = hn::BitCast(halves, hn::Load(d, y));
      const auto swapped = hn::Shuffle2301(straight);
      for (int i = 0; i < Rows; ++i) {
        const auto factor = hn::BitCast(halves, hn::Set(d, x[i]));
        low[i] = hn::Add(low[i], hn::MulEven(factor, straight));
        cross[i] = hn::Add(cross[i], hn::Mul(factor, swapped));
      }
    }
    for (int i = 0; i < Rows; ++i) {
      const auto both = hn::BitCast(d, hn::Add(cross[i], hn::Shuffle2301(cross[i])));
      hn::Store(hn::Add(low[i], hn::ShiftLeft<32>(both)), d, result + i * columns);
    }
  }
};

template <>
struct MicroKernel<std::uint32_t> : VectorKernel<std::uint32_t> {};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
template <>
struct MicroKernel<std::uint64_t> : VectorKernel<std::uint64_t> {};
#else
template <>
struct MicroKernel<std::uint64_t> : HalvesKernel {};
#endif

#endif

inline bool is_run(const std::int64_t* offsets, std::int64_t count) {
  for (std::int64_t i = 1; i < count; ++i) {
    if (offsets[i] != offsets[0] + i) return false;
  }
  return true;
}

/// Copies `count` of a matrix's lines, at each of `depths`, into a panel that is `Width` wide.
template <std::int64_t Width, class Word>
void pack_panel(Word* HWY_RESTRICT panel, const Word* data, const std::int64_t* lines,
                std::int64_t count, std::span<const std::int64_t> depths) {
  if (count == Width && is_run(lines, Width)) {
    for (const std::int64_t depth : depths) {
      const Word* source = data + depth + lines[0];
      for (std::int64_t j = 0; j < Width; ++j) *panel++ = source[j];
    }
    return;
  }
  std::int64_t offsets[Width];  // lines past `count` repeat the last, and their sums are dropped
  for (std::int64_t j = 0; j < Width; ++j) offsets[j] = lines[std::min(j, count - 1)];
  for (const std::int64_t depth : depths) {
    for (std::int64_t j = 0; j < Width; ++j) *panel++ = data[depth + offsets[j]];
  }
}

/// `result += x · y`. A block of x stays in the second-level cache and a panel of y in the first.
template <class Word>
void multiply_matrices(const Matrix& result, const Matrix& x, const Matrix& y, Word mask) {
  using Kernel = MicroKernel<Word>;
  constexpr std::int64_t width = Kernel::columns;
  const std::int64_t rows = std::ssize(x.rows);
  const std::int64_t whole_rows = rows - rows % panel_rows;
  const auto* x_data = reinterpret_cast<const Word*>(x.data);
  const auto* y_data = reinterpret_cast<const Word*>(y.data);
  const Buffer space((width + rows) * panel_depth * sizeof(Word));
  auto* y_panel = reinterpret_cast<Word*>(space.data());
  Word* x_block = y_panel + width * panel_depth;
  alignas(64) Word sums[panel_rows * width];

  for (std::int64_t k = 0; k < std::ssize(x.columns); k += panel_depth) {
    const std::int64_t depth = std::min(panel_depth, std::ssize(x.columns) - k);
    const auto x_depths = x.columns.subspan(k, depth);
    for (std::int64_t i = 0; i < whole_rows; i += panel_rows) {
      pack_panel<panel_rows>(x_block + i * depth, x_data, &x.rows[i], panel_rows, x_depths);
    }
    for (std::int64_t i = whole_rows; i < rows; ++i) {
      pack_panel<1>(x_block + i * depth, x_data, &x.rows[i], 1, x_depths);
    }

    for (std::int64_t j = 0; j < std::ssize(y.columns); j += width) {
      const std::int64_t count = std::min(width, std::ssize(y.columns) - j);
      pack_panel<width>(y_panel, y_data, &y.columns[j], count, y.rows.subspan(k, depth));
      const std::int64_t* columns = &result.columns[j];
      const bool in_a_run = count == width && is_run(columns, width);
      for (std::int64_t i = 0; i < rows;) {
        const std::int64_t height = i < whole_rows ? panel_rows : 1;
        if (height == panel_rows) {
          Kernel::template run<panel_rows>(x_block + i * depth, y_panel, depth, sums);
        } else {
          Kernel::template run<1>(x_block + i * depth, y_panel, depth, sums);
        }
        for (const Word* sum = sums; sum < sums + height * width; sum += width, ++i) {
          Word* HWY_RESTRICT row = reinterpret_cast<Word*>(result.data) + result.rows[i];
          if (in_a_run) {
            row += columns[0];
            for (std::int64_t c = 0; c < width; ++c) row[c] = (row[c] + sum[c]) & mask;
          } else {
            for (std::int64_t c = 0; c < count; ++c) {
              row[columns[c]] = (row[columns[c]] + sum[c]) & mask;
            }
          }
        }
      }
    }
  }
}

}  // namespace tercet::ring::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
