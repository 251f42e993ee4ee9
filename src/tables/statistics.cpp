#include "tables/statistics.h"

#include <algorithm>

#include "base/require.h"
#include "tables/arithmetic.h"
#include "tercet/functions.h"

namespace tercet::tables {
namespace {

/// Deviations are multiplied by this before they are squared, so that small ones keep their digits.
constexpr double magnification = 256;

template <class Make>
const Column& once(std::map<std::string, Column>& known, const std::string& name,
                   const Make& make) {
  const auto found = known.find(name);
  return found != known.end() ? found->second : known.emplace(name, make()).first->second;
}

Column integers(const Tensor& values, std::int64_t largest) {
  return {{.kind = Kind::integer, .low = 0, .high = static_cast<double>(largest)}, {values}};
}

}  // namespace

Statistics::Statistics(const Relation& table, std::optional<Groups> groups)
    : table_(table), groups_(std::move(groups)) {}

/// Without groups, the rows that are not in use count as missing.
const Column& Statistics::in_order(const std::string& name) {
  return once(sorted_, name, [&] {
    const Column& column = table_.column(name);
    if (!groups_) return masked(column, table_.valid);
    return moved(column, [&](const Tensor& x) { return groups_->sorted(x); });
  });
}

Tensor Statistics::total(const Tensor& x) const {
  return groups_ ? groups_->total(x) : tercet::sum(x, {0}, KeepDims::yes);
}

const Column& Statistics::count(const std::string& name) {
  // All columns without missing values have one count.
  return once(counts_, table_.column(name).present ? name : "", [&] {
    return integers(total(truths(in_order(name).present, table_.capacity)), table_.capacity);
  });
}

Tensor Statistics::has_at_least(const std::string& name, std::int64_t values) {
  return only_where(groups_ ? Mask(groups_->exists()) : Mask(),
                    greater_equal(count(name).values(), whole(values)));
}

const Column& Statistics::sum(const std::string& name) {
  return once(sums_, name, [&] {
    const Column& column = in_order(name);
    const bool is_span = column.type.kind == Kind::days || column.type.kind == Kind::duration;
    const Column terms = cleaned(is_span ? column : as_number(column));
    ColumnType type = terms.type;
    type.low = std::min(type.low, 0.0) * static_cast<double>(table_.capacity);
    type.high = std::max(type.high, 0.0) * static_cast<double>(table_.capacity);
    return Column{type, {total(terms.values())}};
  });
}

Column Statistics::variance(const std::string& name, bool takes_root) {
  const Tensor mean = mean_of(sum(name), count(name)).values();
  const Column values = as_real(in_order(name));
  const Tensor deviations =
      only_where(both(values.present, groups_ ? groups_->is_in_use() : Mask()),
                 values.values() - (groups_ ? groups_->spread(mean) : mean)) *
      magnification;
  const Tensor exists = has_at_least(name, 2);
  const Tensor spread = divide(only_where(exists, total(deviations * deviations)),
                               where(exists, count(name).values() - 1, whole(1)));
  const Tensor result = takes_root ? sqrt(relu(spread)) * (1 / magnification)
                                   : spread * (1 / (magnification * magnification));
  return {type_of(Kind::real), {result}, exists, false};
}

Column Statistics::ranked(const std::string& name, const std::vector<Tensor>& places) {
  const Column& rising = once(by_value_, name, [&] {
    Keys keys;
    if (groups_) {
      const Tensor& is_last = groups_->is_last();
      keys.push_back({cumsum(is_last, 0) - is_last, bits_for(groups_->exists().shape()[0])});
    }
    append(keys, order_keys(in_order(name)));
    const Tensor ranks = rank_rows(keys);
    return moved({in_order(name).type, in_order(name).parts},
                 [&](const Tensor& x) { return reorder(x, ranks); });
  });
  const Tensor exists = has_at_least(name, 1);
  const Tensor sizes = total(truths({}, table_.capacity)), starts = cumsum(sizes, 0) - sizes;
  std::vector<Tensor> runs;
  runs.reserve(places.size());
  for (const Tensor& place : places) runs.push_back(only_where(exists, starts + place));
  const Tensor indices = concatenate(runs);
  Column picked = moved(rising, [&](const Tensor& x) {
    return x.dtype() == DType::boolean ? cast(take(astype(x, DType::int8), indices), DType::boolean)
                                       : take(x, indices);
  });
  return masked(picked, exists);
}

Column Statistics::extreme(const std::string& name, bool is_largest) {
  const Column& column = in_order(name);
  if (groups_ || column.type.kind == Kind::text || column.type.kind == Kind::boolean)
    return ranked(name, {is_largest ? count(name).values() - 1 : whole(0)});
  const auto best = [](const Tensor& x, bool largest) {
    return (largest ? max : min)(x, {0}, KeepDims::yes);
  };
  if (!column.present) return {column.type, {best(column.values(), is_largest)}};
  const Tensor filled = where(*column.present, column.values(), best(column.values(), !is_largest));
  return {column.type, {best(filled, is_largest)}, has_at_least(name, 1), false};
}

Column Statistics::quantile(const std::string& name, double part) {
  require(part >= 0 && part <= 1, "a quantile must be from 0 to 1");
  as_number(table_.column(name));
  const Tensor last = only_where(has_at_least(name, 1), count(name).values() - 1);
  const Tensor place = astype(last, DType::float64) * part, below = floor(place);
  const Tensor low = minimum(cast(below, DType::int64), last);
  Column pair = as_real(ranked(name, {low, minimum(low + 1, last)}));
  const std::int64_t groups = last.shape()[0];
  const Tensor first = slice(pair.values(), 0, 0, groups);
  pair.parts = {first + (slice(pair.values(), 0, groups) - first) * (place - below)};
  return pair;
}

Column mean_of(const Column& sum, const Column& count) {
  const Tensor exists = greater(count.values(), whole(0));
  ColumnType positive = count.type;
  positive.low = 1;
  return masked(quotient_of(sum, {positive, {where(exists, count.values(), whole(1))}}), exists);
}

}  // namespace tercet::tables
