#include "ops/guard.h"

#include <algorithm>
#include <utility>

#include "base/require.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"

namespace tercet::ops {
namespace {

using ring::Bilinear;

/// Elements that may wait for their check.
constexpr std::int64_t batch_size = 1 << 16;
/// Checks that may be under way beside the computation, and their elements.
constexpr std::int64_t most_running = 64;
constexpr std::int64_t most_running_size = 1 << 18;

}  // namespace

Guard::~Guard() {
  if (running_ > 0) fibers_->cancel();
}

void Guard::require_non_negative(const Context& context, const Share& x) {
  waiting_[context.audience].push_back(x.reshape({x.size()}));
  waiting_size_ += x.size();
  if (waiting_size_ > batch_size) flush(context);
}

void Guard::require_width(const Context& context, const Secret& x, int width) {
  if (const std::optional<RoleId> owner = x.share.owner())
    return count_own(context, *owner, x.share.owners_value(), width);
  const Ring& ring = context.protocol.ring();
  const RingTensor half = power_of_two(ring, width - 1);
  if (x.share.size() < batch_size / 4) {
    require_non_negative(context, x.share + unit(context, width - 1));
    return require_non_negative(context, unit(context, width - 1) - unit(context, 0) - x.share);
  }
  const Table inside{row_of({-half, half}), table_of(ring, {{0, 1, 0}})};
  start(context, x.share.size(), [=, this] {
    count(context, context.audience,
          read(context, x.share, context.difference_width(x.width), inside)[0]);
  });
}

int Guard::require_factors(const Context& context, const Bilinear& operation, const Value& x,
                           const Value& y) {
  const std::int64_t terms = operation.terms(x.shape(), y.shape());
  const int growth = growth_of(std::max<std::int64_t>(terms, 1) - 1);
  const int room = context.size_bits(), half = room / 2;
  const int x_width = width_of(context, x), y_width = width_of(context, y);
  if (x_width + y_width + growth <= room) return x_width + y_width + growth;

  // A factor that is public, or narrow enough, leaves the other all the rest.
  if (y.is_public() || (!x.is_public() && y_width + growth <= half))
    return fitted(context, x, room - growth - y_width).width + y_width + growth;
  if (x.is_public() || x_width + growth <= half)
    return fitted(context, y, room - growth - x_width).width + x_width + growth;
  if (terms == 1) return fitted(context, x, half).width + fitted(context, y, half).width;

  // By the Cauchy-Schwarz inequality.
  require_norms(context, x, {operation, Bilinear::Side::left, y.shape(), terms}, half);
  require_norms(context, y, {operation, Bilinear::Side::right, x.shape(), terms}, half);
  return 2 * half - 1;
}

// The squares are taken of u = x / 2^dropped, so that their sums cannot wrap. Each u is off by
// less than 1, which changes a norm by less than the root of the number of terms.
void Guard::require_norms(const Context& context, const Value& x, const Runs& runs, int width) {
  const Secret bounded = fitted(context, x, width);
  const int dropped = (growth_of(runs.terms) + 1) / 2;
  if (bounded.width + dropped <= width) return;
  require(width - 1 - dropped > dropped,
          "the guard cannot bound a sum of {} products in {}; choose a larger --ring", runs.terms,
          context.protocol.ring().name());
  const Ring& ring = context.protocol.ring();
  const RingTensor root = power_of_two(ring, width - 1 - dropped) - power_of_two(ring, dropped);
  const auto sums = [runs](const RingTensor& squares) {
    return runs.operation.sum_runs(squares, runs.side, runs.other);
  };

  if (const std::optional<RoleId> owner = bounded.share.owner()) {
    const RingTensor lift = power_of_two(ring, width - 1);
    const RingTensor u = ((bounded.share.owners_value() + lift) >> dropped) - (lift >> dropped);
    const RingTensor margins = root * root - sums(u * u);
    const RingTensor centred = margins - power_of_two(ring, context.size_bits());
    return count_own(context, *owner, centred, context.widest());
  }
  start(context, bounded.share.size(), [=, this] {
    const Share u = shifted(context, bounded.share, dropped);
    require_non_negative(
        context, context.protocol.constant(root * root) - times(context, u, u).linear(sums));
  });
}

Share Guard::failures(const Context& context) { return failures_for(context, everyone); }

Share Guard::failures_for(const Context& context, Audience audience) {
  finish_checks(context);
  flush(context);
  finish_checks(context);
  Share sum = whole(context, 0);
  for (const auto& [concerned, failed] : failures_) {
    if ((concerned & audience) != 0) sum = sum + failed;
  }
  return sum;
}

Share Guard::verdict(const Context& context) {
  return reached(context, -failures(context), context.ring_bits());
}

Share Guard::verdicts(const Context& context, std::span<const RoleId> holders) {
  std::vector<Share> counts;
  for (const RoleId holder : holders)
    counts.push_back(failures_for(context, Audience{1} << holder.index).reshape({1}));
  return reached(context, -concatenate(counts, 0), context.ring_bits());
}

void Guard::start(const Context& context, std::int64_t size, std::function<void()> check) {
  fibers_ = context.protocol.fibers();
  if (fibers_ == nullptr || running_ == most_running || running_size_ + size > most_running_size)
    return check();
  running_ += 1;
  running_size_ += size;
  fibers_->start([this, size, work = std::move(check)] {
    work();
    running_ -= 1;
    running_size_ -= size;
  });
}

void Guard::finish_checks(const Context& context) {
  while (running_ > 0) context.protocol.fibers()->next_round();
}

void Guard::count(const Context& context, Audience audience, const Share& passed) {
  checked_ += passed.size();
  require(growth_of(checked_) <= context.size_bits(),
          "the guard cannot count its checks in {}; choose a larger --ring",
          context.protocol.ring().name());
  const Share failed =
      whole(context, passed.size()) - sum_middle(passed.reshape({1, passed.size(), 1})).reshape({});
  const auto [sum, is_first] = failures_.try_emplace(audience, failed);
  if (!is_first) sum->second = sum->second + failed;
}

void Guard::count_own(const Context& context, RoleId owner, const RingTensor& clear, int width) {
  const Ring& ring = context.protocol.ring();
  const protocols::Input answer{
      owner, clear.is_blank() ? RingTensor::blank(ring, {}) : scalar(ring, fits(clear, width))};
  start(context, 1, [=, this] {
    count(context, context.audience, context.protocol.input({&answer, 1})[0]);
  });
}

void Guard::flush(const Context& context) {
  if (waiting_.empty()) return;
  std::vector<Share> margins;
  std::map<Audience, std::int64_t> sizes;
  for (const auto& [audience, waiting] : std::exchange(waiting_, {})) {
    margins.insert(margins.end(), waiting.begin(), waiting.end());
    for (const Share& margin : waiting) sizes[audience] += margin.size();
  }
  waiting_size_ = 0;
  const Share all = concatenate(std::exchange(margins, {}), 0);
  start(context, all.size(), [=, this] {
    const Share passed = reached(context, all, context.ring_bits());
    std::int64_t first = 0;
    for (const auto& [audience, size] : sizes) {
      count(context, audience, passed.rows(first, size));
      first += size;
    }
  });
}

void require_domain(const Context& context, const Share& margin, std::string_view complaint) {
  if (context.guard != nullptr) return context.guard->require_non_negative(context, margin);
  context.protocol.assume_non_negative(margin, complaint);
}

}  // namespace tercet::ops
