#include "onnx/import/masks.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/require.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "tercet/checks.h"

namespace tercet::onnx {
namespace {

constexpr double highest_mask = -1e9;

/// Up to here, a sum with a product still fits the default range.
constexpr double lowest_negated_mask = 0x1p30;

Value real(double value) { return number(value, DType::float32); }

/// Its elements if they are known and floating, and else none.
std::vector<double> known_reals(const Value& value) {
  const Value& elements = value.unrepeated();
  if (!elements.known() || !is_real(elements)) return {};
  return elements.known()->array.to_vector<double>();
}

/// A term that is large everywhere, such as the start of an epoch, singles out no place.
bool is_offset(const GraphNode& source, const Value& value) {
  if (!is_one_of(source, {"Add", "Sub", "Sum"})) return false;
  const std::vector<double> numbers = known_reals(value);
  return !numbers.empty() && std::ranges::all_of(numbers, [](double x) {
    return std::fabs(x) >= -highest_mask && std::fabs(x) < 0x1p62;
  });
}

Value opposite(const Value& value) {
  const Value& elements = value.unrepeated();
  return broadcast_to(multiply(elements, number(-1, elements.dtype())), value.dims());
}

/// For Sub and Neg, once their last input is negated.
Values sum_of_inputs(Node& node) {
  const Values terms = node.inputs();
  return {terms.size() == 1 ? terms[0] : add(terms[0], terms[1])};
}

}  // namespace

/// Where a tensor is masked. One mask serves all layers and heads, so it is examined once, in its
/// own shape, and only as far as something asks.
class Masks::Pattern {
 public:
  /// `witness` is near a stand-in where the tensor is masked, and far above them elsewhere.
  Pattern(Value witness, bool may_be_infinite)
      : witness_(std::move(witness)), may_be_infinite_(may_be_infinite) {}
  /// For one stand-in wherever `visible` is false. `name` is that of `visible` in the graph.
  Pattern(const Value& visible, std::string name, bool is_infinite)
      : witness_(visible), may_be_infinite_(is_infinite), hidden_(logical_not(visible)) {
    if (!is_infinite) return;
    infinite_ = hidden_;
    of_attention_ = AttentionMask{visible};
    condition_ = std::move(name);
  }

  bool may_be_infinite() const { return may_be_infinite_; }
  const std::string& condition() const { return condition_; }

  AttentionMask of_attention() {
    if (!of_attention_) {
      const Value all = hidden();
      of_attention_ = mask_of(all, infinite());
    }
    return *of_attention_;
  }

  Value hidden() {
    if (!hidden_) hidden_ = less(witness_, real(lowest / 2));
    return *hidden_;
  }

  Value infinite() {
    if (!may_be_infinite_) return number(0, DType::boolean);
    if (!infinite_) infinite_ = less(witness_, real((lowest + minus_infinity) / 2));
    return *infinite_;
  }

  /// The stand-ins, and zero where it is not masked.
  Value fill() {
    if (!fill_) {
      Value depth = cast(hidden(), DType::float32);
      if (may_be_infinite_) depth = add(depth, cast(infinite(), DType::float32));
      fill_ = multiply(depth, real(lowest));
    }
    return *fill_;
  }

 private:
  Value witness_;
  bool may_be_infinite_;
  std::optional<Value> hidden_, infinite_, fill_;
  std::optional<AttentionMask> of_attention_;
  std::string condition_;
};

Value Masks::maskable(const Value& x) const {
  if (scope_.is_for_stored_plan() || x.unrepeated().known() || !is_real(x)) return x;
  return requiring_maskable(x.tensor(), lowest);
}

Value Masks::exact(const Operand& operand) const {
  if (operand.is_exact) return operand.value;
  const Value hidden = operand.pattern->hidden();
  const Value fill = operand.pattern->fill();
  return where(hidden, fill, maskable(operand.value));
}

Masks::Masks(const Graph& graph, const Scope& scope)
    : scope_(scope), paths_(find_mask_paths(graph)) {}

Values Masks::import(const GraphNode& source, Node& node, Values (*rule)(Node&)) {
  note_flags(source);
  std::vector<Operand> masked = masked_inputs(source);
  const std::vector<std::size_t> to_negate = inputs_to_negate(source);
  std::ranges::move(negate(source, node, to_negate), std::back_inserter(masked));
  if (masked.empty() || source.outputs.empty()) return pass_on_undefined(source, rule(node));
  MaskUse use = mask_use(source, masked[0].index);
  if (!to_negate.empty() && paths_.negating.contains(&source)) {
    use = MaskUse::shifts;
    rule = sum_of_inputs;
  } else if (!to_negate.empty() && paths_.negated.contains(&source)) {
    negated_.insert(source.outputs.begin(), source.outputs.end());
  }
  if (use == MaskUse::scales) return scale(source, node, masked, rule);
  for (const Operand& operand : masked) {
    node.substitute(operand.index,
                    use == MaskUse::shifts ? cleared(source, operand) : exact(operand));
  }
  for (std::size_t index = 0; index < source.inputs.size(); ++index) {
    const auto value = scope_.values.find(source.inputs[index]);
    if (use == MaskUse::copies && mask_use(source, index) == use && value != scope_.values.end() &&
        std::ranges::count(masked, index, &Operand::index) == 0) {
      node.substitute(index, maskable(value->second));
    }
  }
  Values results = rule(node);
  if (use == MaskUse::shifts) shift(source, masked, results[0]);
  if (use == MaskUse::copies && !choose(source, masked, results[0])) copy(source, masked, results);
  if (use == MaskUse::compares) compare(source, masked, results[0]);
  if (use == MaskUse::normalizes) normalize(source, masked[0]);
  return results;
}

bool Masks::meets_mask(const GraphNode& source) const {
  const auto is_masked = [&](const std::string& name) { return masked_.contains(name); };
  const auto may_be_adopted = [&](const std::string& name) {
    const auto found = scope_.values.find(name);
    if (found == scope_.values.end()) return false;
    return std::ranges::any_of(known_reals(found->second),
                               [](double number) { return number <= highest_mask; });
  };
  return std::ranges::any_of(source.inputs, is_masked) || !inputs_to_negate(source).empty() ||
         (paths_.nodes.contains(&source) && std::ranges::any_of(source.inputs, may_be_adopted));
}

std::optional<Value> Masks::without_mask(const GraphNode& sum, std::size_t index) const {
  const std::string& name = sum.inputs[index];
  if (negated_.contains(name) || negated_.contains(sum.outputs[0])) return std::nullopt;
  if (masked_.contains(sum.outputs[0]) && cleared_.contains(name)) return cleared_.at(name);
  return masked_.contains(name) ? masked_.at(name).value : scope_.values.at(name);
}

std::optional<AttentionMask> Masks::of_attention(const std::string& name) const {
  if (!masked_.contains(name)) return std::nullopt;
  return masked_.at(name).pattern->of_attention();
}

std::string Masks::condition_of(const std::string& name) const {
  return masked_.contains(name) ? masked_.at(name).pattern->condition() : "";
}

std::vector<std::size_t> Masks::inputs_to_negate(const GraphNode& source) const {
  const std::size_t count = source.inputs.size();
  const auto is_missing = [&](const std::string& name) {
    return !name.empty() && !scope_.values.contains(name);
  };
  if (count == 0 || std::ranges::any_of(source.inputs, is_missing)) return {};
  const auto is_high = [&](std::size_t index) {
    const std::string& name = source.inputs[index];
    if (name.empty() || masked_.contains(name)) return negated_.contains(name);
    const Value& value = scope_.values.at(name);
    return std::ranges::any_of(known_reals(value),
                               [](double x) { return x >= lowest_negated_mask; }) &&
           !is_offset(source, value);
  };
  const auto is_mask_factor = [&](std::size_t index) {
    return negated_.contains(source.inputs[index]) ||
           (flags_.contains(source.inputs[count - 1 - index]) && is_high(index));
  };

  std::vector<std::size_t> inputs;
  if (paths_.negating.contains(&source)) {
    // A stored number that Neg takes is a mask of the usual kind afterwards.
    const bool counts = source.type == "Sub" || negated_.contains(source.inputs.back());
    if (counts && is_high(count - 1)) inputs = {count - 1};
  } else if (paths_.negated.contains(&source)) {
    const bool is_product = mask_use(source, 0) == MaskUse::scales;
    for (std::size_t index = 0; index < count; ++index) {
      if (passes_sign(source, index) && (!is_product || is_mask_factor(index)))
        inputs.push_back(index);
    }
    if (std::ranges::none_of(inputs, is_high)) inputs.clear();
  } else if (paths_.nodes.contains(&source) && source.type == "Mul" && count == 2) {
    for (const std::size_t index : {0, 1}) {
      if (lowered_.contains(source.inputs[1 - index]) && is_high(index)) inputs = {0, 1};
    }
  }
  return inputs;
}

std::vector<Masks::Operand> Masks::negate(const GraphNode& source, Node& node,
                                          const std::vector<std::size_t>& inputs) {
  std::vector<Operand> masked;
  for (const std::size_t index : inputs) {
    const std::string& name = source.inputs[index];
    std::optional<Operand> operand;
    if (negated_.contains(name)) {
      operand = masked_.at(name);
    } else {
      const Value value = opposite(scope_.values.at(name));
      node.substitute(index, value);
      operand = adopt(value);
    }
    if (!operand) continue;
    operand->index = index;
    masked.push_back(*operand);
  }
  return masked;
}

void Masks::note_flags(const GraphNode& source) {
  if (source.inputs.empty() || source.outputs.empty()) return;
  const auto first = scope_.values.find(source.inputs.front());
  const auto last = scope_.values.find(source.inputs.back());
  if (first == scope_.values.end()) return;
  const auto passes_on = [&](const std::set<std::string>& names) {
    return names.contains(first->first) && mask_use(source, 0) == MaskUse::copies;
  };
  if (passes_on(flags_) || (source.type == "Sub" && public_number(first->second) == 1) ||
      (source.type.starts_with("Cast") && first->second.dtype() == DType::boolean)) {
    flags_.insert(source.outputs[0]);
  }
  if (passes_on(lowered_) || (is_one_of(source, {"Add", "Sub"}) && last != scope_.values.end() &&
                              public_number(last->second) == (source.type == "Sub" ? 1 : -1))) {
    lowered_.insert(source.outputs[0]);
  }
}

std::vector<Masks::Operand> Masks::masked_inputs(const GraphNode& source) {
  const auto is_masked = [&](const std::string& name) { return masked_.contains(name); };
  // Alone, a very low operand of these is no mask, but the lack of a bound.
  const bool bounds = source.type == "Max" || source.type == "Clip";
  bool adopts = paths_.nodes.contains(&source) && !bounds;
  for (std::size_t index = 0; index < source.inputs.size(); ++index) {
    adopts |= is_masked(source.inputs[index]) && !negated_.contains(source.inputs[index]) &&
              mask_use(source, index) != MaskUse::ignores;
  }
  std::vector<Operand> masked;
  for (std::size_t index = 0; adopts && index < source.inputs.size(); ++index) {
    const MaskUse use = mask_use(source, index);
    const auto value = scope_.values.find(source.inputs[index]);
    if (use == MaskUse::none || use == MaskUse::ignores || value == scope_.values.end()) continue;
    const std::string& name = value->first;
    if (negated_.contains(name) || (!is_masked(name) && is_offset(source, value->second))) continue;
    if (!is_masked(name) && !adopted_.contains(name)) adopted_.emplace(name, adopt(value->second));
    std::optional<Operand> operand = is_masked(name) ? masked_.at(name) : adopted_.at(name);
    if (!operand) continue;
    operand->index = index;
    masked.push_back(*operand);
  }
  return masked;
}

std::optional<Masks::Operand> Masks::adopt(const Value& value) {
  const Value& elements = value.unrepeated();
  if (!elements.known() || !is_real(elements)) return std::nullopt;
  bool is_mask = false;
  bool is_infinite = false;
  const DType dtype = std::max(elements.dtype(), DType::float32);
  const Value replaced = fold_reals({elements}, dtype, [&](auto at) {
    if (!(at[0] <= highest_mask)) return at[0];
    is_mask = true;
    is_infinite = is_infinite || std::isinf(at[0]);
    if (!std::isinf(at[0]) && merged_.size() < 2) merged_.insert(at[0]);
    return std::isinf(at[0]) ? minus_infinity : lowest;
  });
  if (!is_mask) return std::nullopt;
  const auto pattern = std::make_shared<Pattern>(replaced, is_infinite);
  return Operand{broadcast_to(replaced, value.dims()), pattern, true};
}

Value Masks::cleared(const GraphNode& source, const Operand& operand) {
  if (!operand.is_exact) return operand.value;
  const std::string& name = source.inputs[operand.index];
  if (!cleared_.contains(name)) {
    cleared_.emplace(name, where(operand.pattern->hidden(), real(0), operand.value));
  }
  return cleared_.at(name);
}

void Masks::shift(const GraphNode& source, const std::vector<Operand>& masked,
                  const Value& result) {
  std::shared_ptr<Pattern> pattern = masked[0].pattern;
  for (const Operand& other : std::span(masked).subspan(1)) {
    const Value first = pattern->fill();
    pattern = std::make_shared<Pattern>(add(first, other.pattern->fill()), true);
  }
  masked_.emplace(source.outputs[0], Operand{result, pattern, false});
}

/// A masked element keeps its size, and takes the factor's sign.
Values Masks::scale(const GraphNode& source, Node& node, const std::vector<Operand>& masked,
                    Values (*rule)(Node&)) {
  require(masked.size() == 1, "it cannot multiply two attention masks");
  const Operand& operand = masked[0];
  node.substitute(operand.index, cleared(source, operand));
  const Value product = rule(node)[0];
  const Value factor = node.input(1 - operand.index);
  // By selections, since a stand-in may be too large for a product.
  const Value down = operand.pattern->fill();
  const Value up = multiply(down, real(-1));
  const Value unless_positive = where(less(factor, real(0)), up, real(0));
  const Value fill = where(less(real(0), factor), down, unless_positive);
  const auto pattern = std::make_shared<Pattern>(fill, operand.pattern->may_be_infinite());
  const Value result = where(operand.pattern->hidden(), fill, product);
  masked_.emplace(source.outputs[0], Operand{result, pattern, true});
  return {result};
}

bool Masks::choose(const GraphNode& source, const std::vector<Operand>& masked,
                   const Value& result) {
  if (source.type != "Where" || masked.size() != 1 || scope_.is_for_stored_plan() ||
      negated_.contains(source.outputs[0])) {
    return false;
  }
  const std::optional<double> stand_in = public_number(masked[0].value.unrepeated());
  const Value& flags = scope_.values.at(source.inputs[0]);
  if (!masked[0].is_exact || (stand_in != lowest && stand_in != minus_infinity) ||
      flags.dtype() != DType::boolean) {
    return false;
  }
  const bool shows = masked[0].index == 2;
  const auto pattern =
      std::make_shared<Pattern>(shows ? flags : logical_not(flags), shows ? source.inputs[0] : "",
                                stand_in == minus_infinity);
  const Value other = cast(scope_.values.at(source.inputs[shows ? 1 : 2]), result.dtype());
  masked_.emplace(source.outputs[0], Operand{broadcast_to(other, result.dims()), pattern, false});
  choices_.insert(source.outputs[0]);
  return true;
}

void Masks::copy(const GraphNode& source, const std::vector<Operand>& masked, Values& results) {
  // Each layer may cut the whole of one mask, which is still examined only once.
  if (!scope_.is_for_stored_plan() && scope_.gives_its_input(source, results[0])) {
    masked_.emplace(source.outputs[0], masked[0]);
    return;
  }
  const bool may_be_infinite = std::ranges::any_of(
      masked, [](const Operand& operand) { return operand.pattern->may_be_infinite(); });
  for (std::size_t i = 0; i < results.size() && i < source.outputs.size(); ++i) {
    if (results[i].dtype() == DType::boolean) continue;
    require(is_real(results[i]), "an attention mask cannot become an integer");
    if (source.type.starts_with("Cast")) {
      // Half precision cannot hold the stand-ins.
      results[i] = cast(exact(masked[0]), std::max(results[i].dtype(), DType::float32));
    }
    const auto pattern = std::make_shared<Pattern>(results[i], may_be_infinite);
    masked_.emplace(source.outputs[i], Operand{results[i], pattern, true});
  }
}

void Masks::compare(const GraphNode& source, const std::vector<Operand>& masked,
                    Value& result) const {
  require(masked.size() == 1 || merged_.size() < 2,
          "it compares attention masks in a model that has different numbers of -1e9 or less; use "
          "one number for them all");
  if (source.type == "IsInf" && integer_attribute(source, "detect_negative") != 0) {
    result = broadcast_to(masked[0].pattern->infinite(), result.dims());
  }
}

void Masks::normalize(const GraphNode& source, const Operand& masked) {
  if (!masked.pattern->may_be_infinite() || source.type == "Attention") return;
  const bool flattens = source.opset < 13;
  const std::int64_t rank = masked.value.rank();
  Axes axes{resolve_axis(integer_attribute(source, "axis").value_or(flattens ? 1 : -1), rank)};
  while (flattens && axes.back() + 1 < rank) axes.push_back(axes.back() + 1);
  const Value infinite = masked.pattern->infinite();
  Dims dims = infinite.dims();
  dims.insert(dims.begin(), rank - infinite.rank(), 1);
  undefined_.emplace(source.outputs[0], min(reshape(infinite, dims), axes, KeepDims::yes));
}

Values Masks::pass_on_undefined(const GraphNode& source, Values results) {
  const auto found = undefined_.find(source.inputs.empty() ? "" : source.inputs[0]);
  if (found == undefined_.end() || source.outputs.empty()) return results;
  if (source.type == "IsNaN") return {broadcast_to(found->second, results[0].dims())};
  if (source.type == "Cast" || source.type == "Dropout" || source.type == "Identity") {
    undefined_.emplace(source.outputs[0], found->second);
  }
  return results;
}

}  // namespace tercet::onnx
