#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "committee/principal.h"
#include "plan/program.h"

namespace tercet::committee {

/// Something that a value derives from: a worker's published data, or a client's input.
struct Source {
  Principal owner;
  /// Of published data, whose readers stand in its owner's configuration.
  std::string name = {};
  std::string version = {};
  /// Of a client's input: the keys that may see it besides its owner's.
  std::set<std::string> readers = {};

  bool is_published() const { return !name.empty(); }
  /// "alice/ages", "an input of carol".
  std::string describe() const;

  static auto fields(auto& x) { return std::tie(x.owner, x.name, x.version, x.readers); }
  friend bool operator<(const Source& x, const Source& y) {
    return std::tie(x.owner.key, x.name, x.version, x.readers) <
           std::tie(y.owner.key, y.name, y.version, y.readers);
  }
};

/// All that a value derives from. It follows from the instructions, never from data.
using Label = std::set<Source>;

/// The label of each result, given those of the inputs.
std::vector<Label> labels_of(const plan::Program& program, const std::vector<Label>& inputs);

/// What is left to decide once `owner` has consented.
Label without(Label label, const Principal& owner);

}  // namespace tercet::committee
