#include "ops/guard.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"

// A result that has wrapped can look like any other, so the guard tests operands, against bounds
// under which the operation cannot wrap. It skips the tests that a value's known width settles, and
// an owner tests its own unchanged inputs alone. A test shows that a value's high bits hold
// nothing, for about two bits of traffic and one for each such bit. Tests have fibers of their own,
// and the verdict waits for them.

namespace tercet::ops {
namespace {

using protocols::Tag;
using ring::Bilinear;

/// Elements that may wait for their comparison.
constexpr std::int64_t batch_size = 1 << 16;
/// Tests that may be under way beside the computation, and the elements that they may compare.
constexpr std::int64_t most_running = 64;
constexpr std::int64_t most_running_size = 1 << 18;

/// A bound on the factors of a long sum is used only if it lets numbers of so many bits through.
constexpr int fewest_factor_bits = 9;
/// The same for a bound on the sum of an owner's weights.
constexpr int fewest_sum_bits = 14;

/// Of elements that fit `width` signed bits.
RingTensor sizes_of(const RingTensor& x, int width) {
  if (x.ring().kind() == Ring::Kind::power_of_two) return absolute(x);
  const RingTensor is_positive = (x + power_of_two(x.ring(), width - 1)) >> (width - 1);
  return x * (is_positive + is_positive - scalar(x.ring(), 1));
}

}  // namespace

Guard::~Guard() {
  if (running_ > 0) fibers_->cancel();
}

void Guard::require_non_negative(const Context& context, const Share& x) {
  Batch& batch = batches_.try_emplace(context.ring_bits(), Batch{context}).first->second;
  batch.margins[context.audience].push_back(x.reshape({x.size()}));
  batch.size += x.size();
  if (batch.size > batch_size || context.protocol.checks_assumptions()) flush(context.ring_bits());
}

void Guard::require_bits(const Context& context, const Share& bits) {
  add(context, context.audience, context.protocol.test_bits(bits));
}

void Guard::require_width(const Context& context, const Secret& x, int width) {
  const int slack = context.protocol.test_slack();
  const Remembered::Test key{.width = width};
  if (x.share.owner()) {
    return require_of_owner(context, x, key,
                            [=](const RingTensor& clear) { return fits(clear, width - slack); });
  }
  const std::int64_t compared = slack == 0 ? x.share.size() : 0;
  start_once(context, x.remembered, key, compared,
             [&protocol = context.protocol, share = x.share, width] {
               return protocol.test_width(share, width);
             });
}

int Guard::require_factors(const Context& context, const Bilinear& operation, const Value& x,
                           const Value& y) {
  const std::int64_t terms = operation.terms(x.shape(), y.shape());
  const int growth = growth_of_sums(operation, x.shape(), y.shape());
  const int room = context.size_bits(), half = room / 2;
  const int x_width = width_of(context, x), y_width = width_of(context, y);
  if (x_width + y_width + growth <= room) return x_width + y_width + growth;

  // A factor that is public, or narrow enough, leaves the other all the rest.
  const int each = (room - growth) / 2;
  if (y.is_public() || (!x.is_public() && y_width <= each))
    return fitted(context, x, room - growth - y_width).width + y_width + growth;
  if (x.is_public() || x_width <= each)
    return fitted(context, y, room - growth - x_width).width + x_width + growth;

  const Secret right = y.secret(context);
  const Runs of_right{operation, Bilinear::Side::right, x.shape(), terms};
  if (terms > 1 && growth < half && right.share.owner() &&
      half - 1 - right.home >= fewest_sum_bits) {
    require_own_sums(context, right, of_right, half);
    return fitted(context, x, half).width + half - 1;
  }
  if (terms == 1 || each - 1 - context.protocol.test_slack() - right.home >= fewest_factor_bits)
    return fitted(context, x, each).width + fitted(context, y, each).width + growth;

  // By the Cauchy-Schwarz inequality.
  require_norms(context, x, {operation, Bilinear::Side::left, y.shape(), terms}, half);
  require_norms(context, y, of_right, half);
  return 2 * half - 1;
}

void Guard::require_own_sums(const Context& context, const Secret& x, const Runs& runs, int width) {
  const bool is_contiguous = runs.operation.has_contiguous_runs();
  const Remembered::Test key{Remembered::Test::Kind::sums, width, runs.terms, is_contiguous};
  require_of_owner(context, x, key, [=](const RingTensor& clear) {
    // A few rows at a time, which stay in the cache. A matrix's runs may go through all of them.
    const bool go_on = !is_contiguous && clear.shape().size() == 2;
    const std::int64_t row = std::max<std::int64_t>(strides_of(clear.shape())[0], 1);
    RingTensor sums = scalar(clear.ring(), 0);
    bool has_passed = true;  // with `&=`, which takes the same time either way
    for (const auto [first, count] :
         ring::tiles_of(clear.shape()[0], std::max<std::int64_t>(4 * ring::tile_size / row, 8))) {
      const RingTensor part = clear.rows(first, count), own = runs.sums(sizes_of(part, width));
      sums = go_on ? sums + own : own;
      has_passed &= fits(part, width);
      has_passed &= fits(sums, width);
    }
    return has_passed;
  });
}

// The squares are taken of u = x / 2^dropped, so that their sums cannot wrap. Each u is off by
// less than 1, which changes a norm by less than the root of the number of terms.
void Guard::require_norms(const Context& context, const Value& x, const Runs& runs, int width) {
  Secret bounded = fitted(context, x, width);
  const int dropped = (growth_of(runs.terms) + 1) / 2;
  if (bounded.width + dropped <= width) return;
  require(width - 1 - dropped > dropped,
          "the guard cannot bound a sum of {} products in {}; choose a larger --ring", runs.terms,
          context.protocol.ring().name());
  const Ring& ring = context.protocol.ring();
  const RingTensor root = power_of_two(ring, width - 1 - dropped) - power_of_two(ring, dropped);

  if (runs.side == Bilinear::Side::left) bounded.remembered = nullptr;
  const Remembered::Test key{Remembered::Test::Kind::norms, width, runs.terms,
                             runs.operation.has_contiguous_runs()};
  if (bounded.share.owner()) {
    return require_of_owner(context, bounded, key, [=](const RingTensor& clear) {
      const RingTensor lift = power_of_two(ring, width - 1);
      const RingTensor u = ((clear + lift) >> dropped) - (lift >> dropped);
      const RingTensor margins = root * root - runs.sums(u * u);
      return fits(margins - power_of_two(ring, context.size_bits()), context.widest());
    });
  }
  start_once(context, bounded.remembered, key, bounded.share.size(), [=] {
    if (const std::optional<Share> passed = norms_in_few_bits(context, bounded.share, runs, width))
      return context.protocol.test_bits(*passed);
    const Share u = shifted(context, bounded.share, dropped);
    const Share sums = times(context, u, u).linear(std::bind_front(&Runs::sums, runs));
    const Share margins = context.protocol.constant(root * root) - sums;
    return context.protocol.test_bits(reached(context, margins, context.ring_bits()));
  });
}

// The same with so few bits of x that the bound is up to a 43rd lower. Their squares then fit a
// ring into which holders shift alone.
std::optional<Share> Guard::norms_in_few_bits(const Context& context, const Share& x,
                                              const Runs& runs, int width) {
  const auto error = static_cast<std::int64_t>(std::ceil(std::sqrt(runs.terms)));
  const int kept = growth_of(error * 2 * 43), dropped = width - 1 - kept;
  const int bits = std::max(2 * kept + growth_of(runs.terms - 1) + 1, 32);
  if (!interpolates(context) || dropped <= 0 || bits + dropped > context.ring_bits())
    return std::nullopt;
  const Context narrow = context.in(bits);
  const Share u = resized(context, x, narrow, dropped);
  Share sums;
  if (const std::optional<Gather> rows = runs.operation.runs_as_rows(x.shape(), runs.side)) {
    const Share columns = gather(u, *rows).reshape({x.size() / runs.terms, runs.terms, 1});
    const protocols::Product squares{Bilinear::matmul({true, false}), columns, columns};
    sums = narrow.protocol.multiply({&squares, 1})[0];
  } else {
    sums = times(narrow, u, u).linear(std::bind_front(&Runs::sums, runs));
  }
  const Ring& ring = narrow.protocol.ring();
  const RingTensor root = power_of_two(ring, kept) - scalar(ring, error);
  return reached(narrow, narrow.protocol.constant(root * root) - sums, bits);
}

Tag Guard::tag(const Context& context, Audience audience) {
  while (!batches_.empty()) flush(batches_.begin()->first);
  finish_tests();
  Tag all;
  for (const auto& [concerned, tag] : tags_) {
    if ((concerned & audience) != 0) all = context.protocol.merge(all, tag);
  }
  return all;
}

std::optional<Share> Guard::verdicts(const Context& context, std::span<const Audience> audiences) {
  std::vector<Tag> tags;
  for (const Audience audience : audiences) tags.push_back(tag(context, audience));
  if (tags_.empty()) return std::nullopt;
  return context.protocol.verdicts(tags);
}

void Guard::require_of_owner(const Context& context, const Secret& x, const Remembered::Test& key,
                             std::function<bool(const RingTensor&)> passes) {
  start_once(context, x.remembered, key, 0,
             [&protocol = context.protocol, share = x.share, test = std::move(passes)] {
               const RingTensor clear = share.owners_value();
               const protocols::Input answer{share.owner().value(),
                                             clear.is_blank()
                                                 ? RingTensor::blank(protocol.ring(), {})
                                                 : scalar(protocol.ring(), test(clear) ? 1 : 0)};
               return protocol.test_bits(protocol.input({&answer, 1})[0]);
             });
}

void Guard::start_once(const Context& context, const std::shared_ptr<Remembered>& remembered,
                       const Remembered::Test& key, std::int64_t size, Test test) {
  if (remembered && remembered->tests.contains(key))
    return add(context, context.audience, remembered->tests.at(key));
  start(context, size, [=, this, run = std::move(test)] {
    const Tag tag = run();
    if (remembered) remembered->tests.emplace(key, tag);
    add(context, context.audience, tag);
  });
}

void Guard::start(const Context& context, std::int64_t size, std::function<void()> work) {
  fibers_ = context.protocol.fibers();
  if (fibers_ == nullptr || running_ == most_running || running_size_ + size > most_running_size)
    return work();
  running_ += 1;
  running_size_ += size;
  fibers_->start([this, size, run = std::move(work)] {
    run();
    running_ -= 1;
    running_size_ -= size;
  });
}

void Guard::finish_tests() {
  while (running_ > 0) fibers_->next_round();
}

void Guard::add(const Context& context, Audience audience, const Tag& tag) {
  Tag& all = tags_[audience];
  all = context.protocol.merge(all, tag);
}

void Guard::flush(int ring_bits) {
  const Batch batch = std::move(batches_.extract(ring_bits).mapped());
  std::vector<Share> margins;
  std::map<Audience, std::int64_t> sizes;
  for (const auto& [audience, waiting] : batch.margins) {
    margins.insert(margins.end(), waiting.begin(), waiting.end());
    for (const Share& margin : waiting) sizes[audience] += margin.size();
  }
  start(batch.context, batch.size,
        [this, context = batch.context, all = concatenate(margins, 0), sizes, ring_bits] {
          const Share passed = reached(context, all, ring_bits);
          std::int64_t first = 0;
          for (const auto& [audience, size] : sizes) {
            add(context, audience, context.protocol.test_bits(passed.rows(first, size)));
            first += size;
          }
        });
}

void require_domain(const Context& context, const Share& margin, std::string_view complaint) {
  if (context.guard != nullptr) return context.guard->require_non_negative(context, margin);
  context.protocol.assume_non_negative(margin, complaint);
}

}  // namespace tercet::ops
