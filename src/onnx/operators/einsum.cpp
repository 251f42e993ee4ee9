#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

/// Each product is chosen from all pairs of the terms that are left.
constexpr std::size_t most_terms = 64;

/// A letter's code for each axis. Those under an ellipsis count up to -1, so that they line up from
/// the right as in broadcasting, and sort before the letters.
using Labels = Integers;

struct Term {
  Value value;
  Labels labels;
};

bool has(const Labels& labels, std::int64_t label) {
  return std::ranges::find(labels, label) != labels.end();
}

std::int64_t axis_of(const Labels& labels, std::int64_t label) {
  return std::ranges::find(labels, label) - labels.begin();
}

Labels joined(std::initializer_list<Labels> parts) {
  Labels all;
  for (const Labels& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// An ellipsis in `text` stands for `unnamed` axes.
Labels parse_labels(std::string_view text, std::int64_t unnamed) {
  const std::size_t ellipsis = text.find("...");
  Labels labels;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (i == ellipsis) {
      for (std::int64_t label = -unnamed; label < 0; ++label) labels.push_back(label);
      i += 2;
      continue;
    }
    require((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'),
            "the term {} of its equation is not letters with at most one \"...\"", in_quotes(text));
    labels.push_back(letter);
  }
  return labels;
}

std::vector<Term> parse_terms(std::string_view text, const Values& operands) {
  require(operands.size() <= most_terms, "it takes {} inputs, not {}; split it into several",
          most_terms, operands.size());
  require(std::ranges::count(text, ',') + 1 == std::ssize(operands),
          "its equation does not have one term for each of its {} inputs", operands.size());
  std::vector<Term> terms;
  for (const Value& operand : operands) {
    const std::string_view term = text.substr(0, text.find(','));
    text.remove_prefix(std::min(term.size() + 1, text.size()));
    const Labels labels = parse_labels(term, operand.rank() - std::ssize(parse_labels(term, 0)));
    require(std::ssize(labels) == operand.rank(),
            "the term {} of its equation does not suit the shape {}", in_quotes(term),
            to_string(operand.dims()));
    terms.push_back({operand, labels});
  }
  return terms;
}

/// The labels after the arrow. Without one: the ellipsis, and the letters that appear once.
Labels parse_result(std::optional<std::string_view> text, const std::vector<Term>& terms) {
  std::map<std::int64_t, int> counts;
  for (const Term& term : terms) {
    for (const std::int64_t label : term.labels) ++counts[label];
  }
  Labels implied;
  std::int64_t unnamed = 0;
  for (const auto& [label, count] : counts) {
    if (label < 0 || count == 1) implied.push_back(label);
    if (label < 0) ++unnamed;
  }
  if (!text) return implied;
  Labels labels = parse_labels(*text, unnamed);
  for (const std::int64_t label : labels) {
    require(counts.contains(label) && std::ranges::count(labels, label) == 1,
            "the result {} of its equation repeats a letter, or has one that no input has",
            in_quotes(*text));
  }
  return labels;
}

/// Keeps the elements whose indices are equal on all axes with the same label.
Term take_diagonals(Term term) {
  Labels& labels = term.labels;
  for (std::int64_t second = std::ssize(labels) - 1; second > 0; --second) {
    const std::int64_t first = axis_of(labels, labels[second]);
    if (first == second) continue;
    Dims dims = term.value.dims();
    const std::int64_t size = fixed(dims[first]);
    require(size == fixed(dims[second]), "axes {} and {} of {} have no diagonal", first, second,
            to_string(dims));
    Axes order;
    for (std::int64_t axis = 0; axis < std::ssize(dims); ++axis) {
      if (axis != second) order.push_back(axis);
      if (axis == first) order.push_back(second);
    }
    dims.erase(dims.begin() + second);
    dims[first] = times(size, size);
    term.value = cut(reshape(transpose(term.value, order), dims), first, 0, size, size + 1);
    labels.erase(labels.begin() + second);
  }
  return term;
}

/// Multiplies terms two at a time, and sums over each label as soon as nothing else has it.
class Contraction {
 public:
  Contraction(const std::vector<Term>& terms, Labels result) : result_(std::move(result)) {
    for (const Term& term : terms) measure(terms_.emplace_back(take_diagonals(term)));
    for (Term& term : terms_) term = without_broadcast_axes(term);
    for (const std::int64_t label : result_) ++uses_[label];
    for (const Term& term : terms_) count_uses(term, 1);
  }

  Value run() {
    for (Term& term : terms_) sum_own_labels(term);
    while (terms_.size() > 1) {
      const auto [first, second] = smallest_product();
      const Term product = contract(terms_[first], terms_[second]);
      count_uses(terms_[first], -1);
      count_uses(terms_[second], -1);
      count_uses(product, 1);
      terms_[first] = product;
      terms_.erase(terms_.begin() + second);
    }
    return arranged(terms_[0], result_);
  }

 private:
  void measure(const Term& term) {
    const Dims dims = term.value.dims();
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      Dim& size = sizes_.emplace(term.labels[axis], 1).first->second;
      if (size == 1) size = dims[axis];
      require(dims[axis] == 1 || dims[axis] == size,
              "its equation matches an axis of size {} with one of size {}", to_string(size),
              to_string(dims[axis]));
    }
  }

  Term without_broadcast_axes(const Term& term) const {
    Labels labels = term.labels;
    const Dims dims = term.value.dims();
    std::erase_if(labels, [&](std::int64_t label) {
      return dims[axis_of(term.labels, label)] != sizes_.at(label);
    });
    return {reshape(term.value, dims_of(labels)), labels};
  }

  void count_uses(const Term& term, int change) {
    for (const std::int64_t label : term.labels) uses_[label] += change;
  }

  Dims dims_of(const Labels& labels) const {
    Dims dims;
    for (const std::int64_t label : labels) dims.push_back(sizes_.at(label));
    return dims;
  }

  /// The term with its axes in the order of `labels`, and a size of 1 for those that it lacks.
  Value arranged(const Term& term, const Labels& labels) const {
    Axes order;
    Dims dims;
    for (const std::int64_t label : labels) {
      if (has(term.labels, label)) order.push_back(axis_of(term.labels, label));
      dims.push_back(has(term.labels, label) ? sizes_.at(label) : 1);
    }
    return reshape(transpose(term.value, order), dims);
  }

  void sum_own_labels(Term& term) const {
    const auto is_own = [&](std::int64_t label) { return uses_.at(label) == 1; };
    Axes axes;
    for (const std::int64_t label : term.labels) {
      if (is_own(label)) axes.push_back(axis_of(term.labels, label));
    }
    term.value = sum(term.value, axes, KeepDims::no);
    std::erase_if(term.labels, is_own);
  }

  /// The labels of two terms, by their part in a product of stacked matrices.
  struct Parts {
    Labels stacked, rows, inner, columns;

    Labels result() const { return joined({stacked, rows, columns}); }
  };

  Parts parts_of(const Term& x, const Term& y) const {
    Parts parts;
    for (const std::int64_t label : x.labels) {
      Labels& shared = uses_.at(label) > 2 ? parts.stacked : parts.inner;
      (has(y.labels, label) ? shared : parts.rows).push_back(label);
    }
    for (const std::int64_t label : y.labels) {
      if (!has(x.labels, label)) parts.columns.push_back(label);
    }
    return parts;
  }

  std::pair<std::int64_t, std::int64_t> smallest_product() const {
    constexpr double typical_batch = 16;
    std::pair<std::int64_t, std::int64_t> best{0, 1};
    double smallest = std::numeric_limits<double>::infinity();
    for (std::int64_t second = 1; second < std::ssize(terms_); ++second) {
      for (std::int64_t first = 0; first < second; ++first) {
        double size = 1;
        for (const Dim& dim : dims_of(parts_of(terms_[first], terms_[second]).result())) {
          size *= static_cast<double>(dim.factor()) * (dim.batched() ? typical_batch : 1);
        }
        if (size < smallest) best = {first, second};
        smallest = std::min(size, smallest);
      }
    }
    return best;
  }

  Term contract(const Term& x, const Term& y) const {
    const Parts parts = parts_of(x, y);
    const Labels labels = parts.result();
    if (parts.inner.empty()) return {multiply(arranged(x, labels), arranged(y, labels)), labels};

    const auto matrices = [&](const Term& term, const Labels& rows, const Labels& columns) {
      Dims dims = dims_of(parts.stacked);
      dims.insert(dims.end(), {product(dims_of(rows)), product(dims_of(columns))});
      return reshape(arranged(term, joined({parts.stacked, rows, columns})), dims).tensor();
    };
    const Tensor left = matrices(x, parts.rows, parts.inner);
    const Value product = matmul(left, matrices(y, parts.inner, parts.columns));
    return {reshape(product, dims_of(labels)), labels};
  }

  std::vector<Term> terms_;
  Labels result_;
  std::map<std::int64_t, Dim> sizes_;
  /// How many terms have each label. The result counts as one.
  std::map<std::int64_t, int> uses_;
};

}  // namespace

Values import_einsum(Node& node) {
  std::string equation = node.required(&Node::text, "equation");
  std::erase(equation, ' ');
  const std::string_view text = equation;
  const std::size_t arrow = text.find("->");
  const std::vector<Term> terms = parse_terms(text.substr(0, arrow), node.inputs());
  std::optional<std::string_view> result;
  if (arrow != std::string_view::npos) result = text.substr(arrow + 2);
  return {Contraction(terms, parse_result(result, terms)).run()};
}

}  // namespace tercet::onnx
