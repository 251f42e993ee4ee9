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
#include <cstring>

#include "base/buffer.h"
#include "ring/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ring::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::int64_t panel_depth = 256;

// A `Lanes` type adds words and sums their products, as many at a time as a register holds. Its
// sums for `rows` rows of `vectors` vectors stay in registers.

template <class Word>
struct ScalarLanes {
  static constexpr std::int64_t count = 1, rows = 4, vectors = 2;
  using Vector = Word;
  using Sum = Word;

  static Vector load(const Word* words) { return *words; }
  static Vector repeat(Word word) { return word; }
  static Vector add(Vector x, Vector y) { return x + y; }
  static Sum zero() { return 0; }
  static Sum add_product(Sum sum, Vector x, Vector y) { return sum + x * y; }
  static void store(Sum sum, Word* words) { *words = sum; }
};

template <class Word>
struct Lanes : ScalarLanes<Word> {};

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

/// For words that the CPU multiplies in one instruction.
template <class Word>
struct VectorLanes {
  static constexpr std::int64_t count = HWY_MAX_BYTES / sizeof(Word), rows = 4, vectors = 2;
  using Tag = hn::ScalableTag<Word>;
  using Vector = hn::Vec<Tag>;
  using Sum = Vector;

  static Vector load(const Word* words) { return hn::LoadU(Tag(), words); }
  static Vector repeat(Word word) { return hn::Set(Tag(), word); }
  static Vector add(Vector x, Vector y) { return hn::Add(x, y); }
  static Sum zero() { return hn::Zero(Tag()); }
  static Sum add_product(Sum sum, Vector x, Vector y) { return hn::Add(sum, hn::Mul(x, y)); }
  static void store(Sum sum, Word* words) { hn::Store(sum, Tag(), words); }
};

/// 64-bit words from 32-bit products: one multiplication gives the low halves' whole product, and
/// one more both cross terms, whose sums are moved into place only at the end.
struct HalvesLanes : VectorLanes<std::uint64_t> {
  static constexpr std::int64_t rows = 2;
  using HalfTag = hn::ScalableTag<std::uint32_t>;
  /// GCC would keep a sum of Highway's type in two registers, one for each view of its lanes.
  using Halves = std::uint32_t __attribute__((vector_size(HWY_MAX_BYTES)));
  using Words = std::uint64_t __attribute__((vector_size(HWY_MAX_BYTES)));
  struct Sum {
    Words low;
    Halves cross;
  };

  static Sum zero() { return {Words{0}, Halves{0}}; }
  static Sum add_product(Sum sum, Vector x, Vector y) {
    const auto a = hn::BitCast(HalfTag(), x), b = hn::BitCast(HalfTag(), y);
    return {sum.low + reinterpret_cast<Words>(hn::MulEven(a, b).raw),
            sum.cross + reinterpret_cast<Halves>(hn::Mul(a, hn::Shuffle2301(b)).raw)};
  }
  static void store(Sum sum, std::uint64_t* words) {
    const auto cross = reinterpret_cast<Words>(sum.cross);
    const Words total = sum.low + ((cross + (cross >> 32)) << 32);
    std::memcpy(words, &total, sizeof(total));
  }
};

template <>
struct Lanes<std::uint32_t> : VectorLanes<std::uint32_t> {};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
template <>
struct Lanes<std::uint64_t> : VectorLanes<std::uint64_t> {};
#else
template <>
struct Lanes<std::uint64_t> : HalvesLanes {};
#endif

#endif

/// Multiplies a packed panel of a few rows by one of `columns` columns. Both are stored depth by
/// depth, and so are read in order.
///
/// Winograd's inner product halves the multiplications, and is exact in any ring:
///
///     x0·y0 + x1·y1 = (x0 + y1)(x1 + y0) - x0·x1 - y0·y1.
///
/// The last two terms depend on one row or one column, and the caller takes them off.
template <class Word>
struct MicroKernel {
  using L = Lanes<Word>;
  static constexpr std::int64_t columns = L::count * L::vectors;

  /// The first `paired` of `depth`, an even number, go by Winograd's formula.
  template <int Rows>
  static void run(const Word* x, const Word* y, std::int64_t paired, std::int64_t depth,
                  Word* result) {
    typename L::Sum sums[Rows * L::vectors];
    for (auto& sum : sums) sum = L::zero();
    const auto each = [&](auto term) HWY_ATTR {
#pragma GCC unroll 8
      for (int i = 0; i < Rows * L::vectors; ++i)
        sums[i] = term(sums[i], x + i / L::vectors, y + i % L::vectors * L::count);
    };
    for (std::int64_t k = 0; k < paired; k += 2, x += 2 * Rows, y += 2 * columns) {
      each([](auto sum, const Word* a, const Word* b) HWY_ATTR {
        return L::add_product(sum, L::add(L::repeat(a[0]), L::load(b + columns)),
                              L::add(L::repeat(a[Rows]), L::load(b)));
      });
    }
    for (std::int64_t k = paired; k < depth; ++k, x += Rows, y += columns) {
      each([](auto sum, const Word* a, const Word* b)
               HWY_ATTR { return L::add_product(sum, L::repeat(*a), L::load(b)); });
    }
    for (int i = 0; i < Rows * L::vectors; ++i) L::store(sums[i], result + i * L::count);
  }

  static void column_terms(const Word* y, std::int64_t paired, Word* terms) {
    for (std::int64_t j = 0; j < columns; j += L::count) {
      typename L::Sum sum = L::zero();
      for (const Word* b = y + j; b < y + paired * columns; b += 2 * columns)
        sum = L::add_product(sum, L::load(b), L::load(b + columns));
      L::store(sum, terms + j);
    }
  }

  template <int Rows>
  static void row_terms(const Word* x, std::int64_t paired, Word* terms) {
    Word sums[Rows] = {};
    for (std::int64_t k = 0; k < paired; k += 2, x += 2 * Rows) {
      for (int i = 0; i < Rows; ++i) sums[i] += x[i] * x[Rows + i];
    }
    std::copy_n(sums, Rows, terms);
  }
};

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

/// The same for `Panels` panels one after the other. A run of lines is read in whole cache lines.
template <std::int64_t Width, std::int64_t Panels, class Word>
void pack_panels(Word* HWY_RESTRICT panels, const Word* data, const std::int64_t* lines,
                 std::int64_t count, std::span<const std::int64_t> depths) {
  const std::int64_t size = Width * std::ssize(depths);
  if (count < Panels * Width || !is_run(lines, Panels * Width)) {
    for (std::int64_t j = 0; j < std::min(count, Panels * Width); j += Width, panels += size)
      pack_panel<Width>(panels, data, lines + j, std::min(Width, count - j), depths);
    return;
  }
  constexpr std::int64_t ahead = 8, line = 64 / sizeof(Word);
  for (std::int64_t k = 0; k < std::ssize(depths); ++k, panels += Width) {
    const Word* source = data + depths[k] + lines[0];
    const Word* later = data + depths[std::min(k + ahead, std::ssize(depths) - 1)] + lines[0];
    for (std::int64_t j = 0; j < Panels * Width; j += line) __builtin_prefetch(later + j);
    for (std::int64_t i = 0; i < Panels; ++i) {
      for (std::int64_t j = 0; j < Width; ++j) panels[i * size + j] = source[i * Width + j];
    }
  }
}

/// `sums += row · y`, where each of y's rows is a run. It reads a few of those side by side.
template <class Word>
void add_scaled_rows(Word* HWY_RESTRICT sums, const Word* row, const Matrix& y) {
  using L = Lanes<Word>;
  constexpr std::int64_t together = 4;
  const std::int64_t depth = std::ssize(y.rows), columns = std::ssize(y.columns);
  alignas(64) Word part[L::count];
  for (std::int64_t k = 0; k < depth; k += together) {
    const Word* sources[together];
    Word factors[together];
    for (std::int64_t i = 0; i < together; ++i) {  // rows past the last count zero times
      sources[i] =
          reinterpret_cast<const Word*>(y.data) + y.rows[std::min(k + i, depth - 1)] + y.columns[0];
      factors[i] = k + i < depth ? row[k + i] : 0;
    }
    std::int64_t j = 0;
    for (; j + L::count <= columns; j += L::count) {
      typename L::Sum sum = L::zero();
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < together; ++i)
        sum = L::add_product(sum, L::load(sources[i] + j), L::repeat(factors[i]));
      L::store(sum, part);
      for (std::int64_t lane = 0; lane < L::count; ++lane) sums[j + lane] += part[lane];
    }
    for (; j < columns; ++j) {
      for (std::int64_t i = 0; i < together; ++i) sums[j] += factors[i] * sources[i][j];
    }
  }
}

/// The same where each of y's columns is a run.
template <class Word>
void add_inner_products(Word* HWY_RESTRICT sums, const Word* row, const Matrix& y) {
  using L = Lanes<Word>;
  const std::int64_t depth = std::ssize(y.rows);
  alignas(64) Word part[L::count];
  for (const std::int64_t offset : y.columns) {
    const Word* column = reinterpret_cast<const Word*>(y.data) + offset + y.rows[0];
    typename L::Sum sum = L::zero();
    std::int64_t k = 0;
    for (; k + L::count <= depth; k += L::count)
      sum = L::add_product(sum, L::load(column + k), L::load(row + k));
    L::store(sum, part);
    for (const Word lane : part) *sums += lane;
    for (; k < depth; ++k) *sums += row[k] * column[k];
    ++sums;
  }
}

/// `result += x · y` for an x of so few rows that packing y would cost more than the products.
/// False, with nothing done, for any other x, or if y cannot be read in runs.
template <class Word>
bool multiply_few_rows(const Matrix& result, const Matrix& x, const Matrix& y, Word mask) {
  const std::int64_t depth = std::ssize(y.rows), columns = std::ssize(y.columns);
  if (std::ssize(x.rows) > Kernels::few_rows) return false;
  const bool by_rows = columns >= Lanes<Word>::count && is_run(y.columns.data(), columns);
  if (!by_rows && !is_run(y.rows.data(), depth)) return false;
  const Buffer space((depth + columns) * sizeof(Word));
  auto* row = reinterpret_cast<Word*>(space.data());
  Word* sums = row + depth;
  for (std::size_t i = 0; i < x.rows.size(); ++i) {
    pack_panel<1>(row, reinterpret_cast<const Word*>(x.data), &x.rows[i], 1, x.columns);
    std::fill_n(sums, columns, Word{0});
    by_rows ? add_scaled_rows(sums, row, y) : add_inner_products(sums, row, y);
    Word* target = reinterpret_cast<Word*>(result.data) + result.rows[i];
    for (std::int64_t j = 0; j < columns; ++j)
      target[result.columns[j]] = (target[result.columns[j]] + sums[j]) & mask;
  }
  return true;
}

/// `result += x · y`. A block of x stays in the second-level cache and a panel of y in the first.
template <class Word>
void multiply_matrices(const Matrix& result, const Matrix& x, const Matrix& y, Word mask) {
  using Kernel = MicroKernel<Word>;
  constexpr std::int64_t width = Kernel::columns, panel_rows = Lanes<Word>::rows;
  const std::int64_t rows = std::ssize(x.rows);
  const std::int64_t whole_rows = rows - rows % panel_rows;
  const auto* x_data = reinterpret_cast<const Word*>(x.data);
  const auto* y_data = reinterpret_cast<const Word*>(y.data);
  constexpr std::int64_t panels = 256 / (width * sizeof(Word));  // that are packed together
  const Buffer space((panels * width + rows) * panel_depth * sizeof(Word));
  auto* y_panels = reinterpret_cast<Word*>(space.data());
  Word* x_block = y_panels + panels * width * panel_depth;
  alignas(64) Word sums[panel_rows * width];
  alignas(64) Word column_terms[width];
  Word row_terms[Kernels::block_rows];
  // Pairing pays once each term serves several sums, and if products are dearer than sums.
  const bool pairs = sizeof(Word) >= 8 && rows >= 16 && std::ssize(y.columns) >= 32;

  for (std::int64_t k = 0; k < std::ssize(x.columns); k += panel_depth) {
    const std::int64_t depth = std::min(panel_depth, std::ssize(x.columns) - k);
    const std::int64_t paired = pairs ? depth - depth % 2 : 0;
    const auto x_depths = x.columns.subspan(k, depth);
    for (std::int64_t i = 0; i < whole_rows; i += panel_rows) {
      pack_panel<panel_rows>(x_block + i * depth, x_data, &x.rows[i], panel_rows, x_depths);
      Kernel::template row_terms<panel_rows>(x_block + i * depth, paired, row_terms + i);
    }
    for (std::int64_t i = whole_rows; i < rows; ++i) {
      pack_panel<1>(x_block + i * depth, x_data, &x.rows[i], 1, x_depths);
      Kernel::template row_terms<1>(x_block + i * depth, paired, row_terms + i);
    }

    for (std::int64_t j = 0; j < std::ssize(y.columns); j += width) {
      const std::int64_t count = std::min(width, std::ssize(y.columns) - j);
      const Word* y_panel = y_panels + j % (panels * width) * depth;
      if (y_panel == y_panels) {
        pack_panels<width, panels>(y_panels, y_data, &y.columns[j], std::ssize(y.columns) - j,
                                   y.rows.subspan(k, depth));
      }
      Kernel::column_terms(y_panel, paired, column_terms);
      const std::int64_t* columns = &result.columns[j];
      const bool in_a_run = count == width && is_run(columns, width);
      for (std::int64_t i = 0; i < rows;) {
        const std::int64_t height = i < whole_rows ? panel_rows : 1;
        if (height == panel_rows) {
          Kernel::template run<panel_rows>(x_block + i * depth, y_panel, paired, depth, sums);
        } else {
          Kernel::template run<1>(x_block + i * depth, y_panel, paired, depth, sums);
        }
        for (const Word* sum = sums; sum < sums + height * width; sum += width, ++i) {
          Word* HWY_RESTRICT row = reinterpret_cast<Word*>(result.data) + result.rows[i];
          const auto added = [&](Word old, std::int64_t c) {
            return (old + sum[c] - column_terms[c] - row_terms[i]) & mask;
          };
          if (in_a_run) {
            row += columns[0];
            for (std::int64_t c = 0; c < width; ++c) row[c] = added(row[c], c);
          } else {
            for (std::int64_t c = 0; c < count; ++c) {
              row[columns[c]] = added(row[columns[c]], c);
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
