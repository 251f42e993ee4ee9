#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "tercet/federated.h"

namespace tercet {
namespace {

/// x + factor · y, in float64.
Array combined(const std::string& name, const Array& x, double factor, const Array& y) {
  require(x.shape() == y.shape(),
          "\"{}\" has the shape {} in one set of arrays, and {} in the other", name,
          to_string(x.shape()), to_string(y.shape()));
  std::vector<double> sums = x.to_vector<double>();
  const std::vector<double> terms = y.to_vector<double>();
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += factor * terms[i];
  return {x.shape(), sums};
}

void require_names_among(const NamedArrays& some, const NamedArrays& all, const char* what) {
  for (const auto& [name, values] : some)
    require(all.contains(name), "the {} model has no \"{}\"; use the same model", what, name);
}

}  // namespace

NamedArrays difference(const NamedArrays& trained, const NamedArrays& start) {
  require_names_among(trained, start, "first");
  require_names_among(start, trained, "trained");
  NamedArrays change;
  for (const auto& [name, values] : start) {
    if (is_floating(values.dtype())) change[name] = combined(name, trained.at(name), -1, values);
  }
  return change;
}

NamedArrays apply_difference(const NamedArrays& start, const NamedArrays& change) {
  require_names_among(change, start, "first");
  NamedArrays model = start;
  for (auto& [name, values] : model) {
    require(change.contains(name) == is_floating(values.dtype()),
            "a change must have every floating array and no other, unlike this one for \"{}\"",
            name);
    if (change.contains(name))
      values = combined(name, values, 1, change.at(name)).astype(values.dtype());
  }
  return model;
}

}  // namespace tercet
