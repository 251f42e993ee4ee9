#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ops/guard.h"
#include "plan/program.h"
#include "runtime/roster.h"
#include "tercet/plan.h"

// What a role does with its inputs before anything is shared, and with its outputs afterwards.

namespace tercet::runtime {

/// `input "x"`.
std::string describe(const Plan::Input& input);

/// Checks the shape, and adds the open sizes that it shows first.
void match_shape(const Plan::Input& input, const Shape& shape, Sizes& sizes);

/// As the computation takes a public input. Refuses numbers that are not of its type, or not
/// finite.
Array public_value(const Plan::Input& input, const Array& values);

/// It uses `guard` if there is one and the settings ask for it. A guard serves one run.
ops::Context context_of(const Roster& roster, protocols::Protocol& protocol, ops::Guard* guard);

/// True if the program's results are meant modulo the ring's size, so that nothing is out of range.
bool is_modular(const Roster& roster, const plan::Program& program);

/// Turns numbers into ring elements and back, as a roster's settings say.
class Encoder {
 public:
  /// `is_modular` is `ops::Context`'s. By default it holds under a modulus.
  explicit Encoder(const Roster& roster, std::optional<bool> is_modular = {});

  /// On shapes alone.
  const ops::Context& context() const { return context_; }

  /// `what` names the value in a refusal.
  ring::RingTensor encode(const Array& values, const std::string& what) const;
  /// Any type will do if its values are those of the declared one.
  ring::RingTensor encode(const Plan::Input& input, const Array& values) const;
  Array decode(const ring::RingTensor& elements, DType dtype, const std::string& what) const;

 private:
  std::unique_ptr<protocols::Protocol> shapes_only_;
  std::unique_ptr<ops::Guard> idle_guard_ = std::make_unique<ops::Guard>();
  ops::Context context_;
};

}  // namespace tercet::runtime
