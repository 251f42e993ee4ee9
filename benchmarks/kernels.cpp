#include "ring/kernels.h"

#include <benchmark/benchmark.h>

#include <algorithm>

#include "crypto/stream.h"
#include "provider/links.h"
#include "ring/arithmetic.h"
#include "ring/bilinear.h"
#include "ring/bit_planes.h"
#include "ring/packing.h"

// The kernels of one role. The argument is the ring's width.

namespace tercet {
namespace {

using namespace ring;

RingTensor random(const Ring& ring, const Shape& shape) {
  return provider::Source(crypto::Key::random()).draw(ring, shape);
}

Ring ring_of(const benchmark::State& state) { return Ring::bits(static_cast<int>(state.range(0))); }

void check_equal(benchmark::State& state, const RingTensor& x, const RingTensor& y) {
  if (!std::ranges::equal(x.buffer().span(), y.buffer().span()))
    state.SkipWithError("wrong result");
}

/// Items are multiply-adds. The result is compared with that of the portable kernel.
void product(benchmark::State& state, const std::string& instructions, const Bilinear& operation,
             const Shape& x_shape, const Shape& y_shape) {
  const RingTensor x = random(ring_of(state), x_shape);
  const RingTensor y = random(ring_of(state), y_shape);
  RingTensor z;
  use_instruction_set(instructions);
  while (state.KeepRunning()) z = operation(x, y);
  state.SetItemsProcessed(state.iterations() * z.size() * operation.terms(x_shape, y_shape));
  use_instruction_set("");
  use_instruction_set(instruction_sets().back());
  check_equal(state, z, operation(x, y));
  use_instruction_set("");
}

void aes_stream(benchmark::State& state) {
  const crypto::Key key = crypto::Key::random();
  crypto::Stream stream(key.derive("benchmark"));
  crypto::Stream twin(key.derive("benchmark"));
  const RingTensor tile(Ring::bits(64), {tile_size});
  while (state.KeepRunning()) stream.fill(tile.buffer().span());
  state.SetBytesProcessed(static_cast<std::int64_t>(stream.position()));
  const RingTensor last(tile.ring(), tile.shape());
  while (twin.position() < stream.position()) twin.fill(last.buffer().span());
  check_equal(state, tile, last);
}

void bit_slicing(benchmark::State& state) {
  const RingTensor x = random(ring_of(state), {tile_size});
  const int top = x.ring().width() - 1;
  RingTensor planes;
  while (state.KeepRunning()) planes = to_planes(x, top + 1);
  state.SetItemsProcessed(state.iterations() * tile_size);
  check_equal(state, from_plane(planes.rows(top, 1), x.ring(), tile_size), x >> top);
}

void packing(benchmark::State& state) {
  const RingTensor x = random(ring_of(state), {tile_size});
  RingTensor back;
  while (state.KeepRunning()) back = unpack(pack(x), x.ring(), x.shape());
  state.SetItemsProcessed(state.iterations() * tile_size);
  check_equal(state, back, x);
}

BENCHMARK(aes_stream);
BENCHMARK(bit_slicing)->Arg(32)->Arg(64)->Arg(128);
BENCHMARK(packing)->Arg(47)->Arg(48)->Arg(97);

[[maybe_unused]] const bool registered = [] {
  const Bilinear convolution = Bilinear::convolution({{1, 1}, {1, 1}, {0, 0}, {0, 0}}, 1);
  for (const std::string& set : instruction_sets()) {
    for (auto* entry :
         {benchmark::RegisterBenchmark(("matmul_512/" + set).c_str(), product, set,
                                       Bilinear::matmul(), Shape{512, 512}, Shape{512, 512}),
          benchmark::RegisterBenchmark(("conv_5x5/" + set).c_str(), product, set, convolution,
                                       Shape{128, 20, 12, 12}, Shape{50, 20, 5, 5})}) {
      entry->Arg(32)->Arg(64)->Arg(128)->UseRealTime()->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace tercet
