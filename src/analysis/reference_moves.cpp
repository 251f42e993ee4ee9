// The operators that only pick and rearrange elements.

#include <algorithm>

#include "analysis/reference_step.h"
#include "base/shapes.h"

namespace tercet::measure::reference {
namespace {

Array constant(const Step& step) { return step.attributes.values.value().astype(DType::float64); }

Array same(const Step& step) { return step.x(); }

Array transpose(const Step& step) {
  return step.source().transpose(step.list("axes")).apply(step.x());
}

Array broadcast_to(const Step& step) { return broadcast(step.x(), step.shape); }

Array slice(const Step& step) {
  return step.source()
      .slice(step.number("axis"), step.number("start"), step.number("count"), step.number("step"))
      .apply(step.x());
}

Array take(const Step& step) {
  return step.source().take(step.number("axis"), step.list("indices")).apply(step.x());
}

Array pad(const Step& step) {
  return step.source().pad(step.list("before"), step.list("after")).apply(step.x());
}

Array concatenate(const Step& step) {
  std::vector<std::span<const std::byte>> parts;
  parts.reserve(step.operands.size());
  for (const Array& part : step.operands) parts.push_back(part.bytes());
  Numbers result(element_count(step.shape));
  join_rows(parts, element_count({step.shape.begin(), step.shape.begin() + step.number("axis")}),
            reinterpret_cast<std::byte*>(result.data()));
  return step.result(result);
}

Array look_up(const Step& step) {
  const std::int64_t entries = step.x().shape().end()[-2];
  const std::int64_t count = step.shape.end()[-2];
  const std::int64_t width = step.shape.back();
  Shape table_shape = step.shape;
  table_shape.end()[-2] = entries;
  const bool is_shared = step.x().size() == entries * width;  // a large one must not be copied
  const Array tables = is_shared ? step.x() : broadcast(step.x(), table_shape);
  const Array indices = broadcast(step.operands[1], {step.shape.begin(), step.shape.end() - 1});

  Numbers result(element_count(step.shape), unknown);
  for (std::int64_t i = 0; i < std::ssize(result) / width; ++i) {
    const double given = numbers_of(indices)[i];
    const double index = given < 0 ? given + static_cast<double>(entries) : given;
    if (!(index >= 0 && index < static_cast<double>(entries))) continue;
    const auto row = (is_shared ? 0 : i / count * entries) + static_cast<std::int64_t>(index);
    std::ranges::copy(numbers_of(tables).subspan(row * width, width), &result[i * width]);
  }
  return step.result(result);
}

Array one_hot(const Step& step) {
  const std::int64_t classes = step.number("classes");
  Numbers result(element_count(step.shape));
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    const double label = numbers_of(step.x())[i / classes];
    const bool is_class = label >= 0 && label < static_cast<double>(classes);
    result[i] = !is_class ? unknown : label == static_cast<double>(i % classes) ? 1 : 0;
  }
  return step.result(result);
}

}  // namespace

Rules move_rules() {
  return {{"constant", constant},
          {"astype", same},
          {"reshape", same},
          {"transpose", transpose},
          {"broadcast_to", broadcast_to},
          {"slice", slice},
          {"take", take},
          {"pad", pad},
          {"concatenate", concatenate},
          {"look_up", look_up},
          {"one_hot", one_hot}};
}

}  // namespace tercet::measure::reference
