#include "committee/saved.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "committee/codec.h"
#include "committee/sealed.h"
#include "io/columns.h"
#include "plan/generation.h"

namespace tercet::committee {
namespace {

constexpr int format_version = 2;

std::string_view kind_of_file(bool is_round) { return is_round ? "round" : "shares"; }

void read_version_1(Reader& reader, Saved& saved, bool is_round) {
  const auto get = [&](auto&... field) { (reader.get(field), ...); };
  get(saved.share_digest, saved.name, saved.generation, saved.owner, saved.readers, saved.plan,
      saved.tensors, saved.bytes);
  if (saved.plan) saved.version = 1;
  if (!is_round) return;
  RoundState& round = saved.round.emplace();
  RoundTerms& terms = round.terms;
  get(terms.model, terms.clients, terms.minimum, terms.change_bits, round.number, round.id,
      round.coordinator, round.reported, round.is_open);
}

}  // namespace

std::vector<Port> Saved::inputs() const {
  std::vector<Port> ports;
  if (!plan) return ports;
  if (const std::optional<std::int64_t> context = plan::generation::context_of(*plan))
    return {{plan::generation::listed_input, DType::int64, {*context}}};
  std::set<std::string> state;
  for (const SavedTensor& tensor : tensors) state.insert(tensor.port.name);
  for (const Plan::Input& input : plan->inputs()) {
    if (!state.contains(input.name)) ports.push_back({input.name, input.dtype, input.dims});
  }
  return ports;
}

std::vector<Port> Saved::outputs() const {
  std::vector<Port> ports;
  if (!plan) return ports;
  if (plan::generation::context_of(*plan))
    return {{plan::generation::listed_output, DType::int64, {}}};
  for (const Plan::Output& output : plan->outputs())
    ports.push_back({output.name, output.dtype, output.dims});
  return ports;
}

std::map<std::string, std::string> Saved::columns() const {
  std::map<std::string, std::string> lines;
  for (const Port& port : inputs()) {
    const auto note = plan->notes().find(io::columns_note + port.name);
    if (note != plan->notes().end()) lines[port.name] = note->second;
  }
  return lines;
}

std::vector<SavedTensor*> Saved::all_tensors() {
  std::vector<SavedTensor*> all;
  all.reserve(tensors.size());
  for (SavedTensor& tensor : tensors) all.push_back(&tensor);
  if (!standby) return all;
  for (SavedTensor& tensor : standby->tensors) all.push_back(&tensor);
  return all;
}

std::string_view Saved::kind() const {
  return plan ? "a served model" : round ? "a federated round" : "saved tensors";
}

Saved without_shares(Saved saved) {
  for (SavedTensor* tensor : saved.all_tensors()) {
    for (std::vector<ring::RingTensor>* parts : {&tensor->parts, &tensor->passed}) {
      for (ring::RingTensor& part : *parts)
        part = ring::RingTensor::blank(part.ring(), part.shape());
    }
  }
  return saved;
}

std::string file_contents(const Saved& saved) {
  return seal(kind_of_file(saved.round.has_value()), format_version, encode(saved));
}

Saved parse_saved(std::string_view contents, bool is_round) {
  const auto [version, body] = unseal(contents, kind_of_file(is_round), format_version,
                                      "restore it, or have its owner save it again");
  Saved saved;
  Reader reader(body);
  if (version == 1) {
    read_version_1(reader, saved, is_round);
  } else {
    reader.get(saved);
  }
  reader.finish();
  require(saved.round.has_value() == is_round &&
              (!saved.standby || saved.standby->plan.has_value() == saved.plan.has_value()),
          "it is malformed");
  for (const SavedTensor* tensor : saved.all_tensors()) {
    const auto fits = [&](const ring::RingTensor& part) {
      const bool holds_seeds = &part != tensor->parts.data() && part.shape() == Shape{6};
      return holds_seeds || to_dims(part.shape()) == tensor->port.dims;
    };
    require(!tensor->parts.empty() && std::ranges::all_of(tensor->parts, fits),
            "a tensor has the wrong shape");
  }
  return saved;
}

}  // namespace tercet::committee
