#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "protocols/protocol.h"
#include "runtime/local_roles.h"
#include "support/integers.h"

namespace tercet::testing {

using protocols::Protocol;
using protocols::Share;
using Shares = std::vector<Share>;
using Primitive = std::function<Share(Protocol&, const Shares&)>;

struct Configuration {
  std::string protocol;
  int bits;
  int holders;
  /// If it is given, `bits` is what it leaves for values.
  std::string modulus = {};
};

/// Each protocol with each word size, an odd width, and its holder counts and moduli.
std::vector<Configuration> configurations();
/// Each protocol of the registry, with its fewest holders.
std::vector<Configuration> with_each_ring(const std::vector<int>& widths);

std::string name_of(const ::testing::TestParamInfo<Configuration>& info);

struct Message {
  RoleId from, to;
  std::vector<std::uint8_t> bytes;
};

/// What a primitive gave, and what it cost as the channels counted it.
struct Outcome {
  ring::RingTensor value;
  std::int64_t rounds = 0;
  /// Of all roles together, without the headers.
  std::int64_t payload_bytes = 0;

  Integers integers() const { return to_integers(value); }
};

/// Whether a primitive's operands are inputs that their owners still know.
enum class Operands { unknown, first_known, second_known };

/// Runs primitives at every role of one session.
class Harness {
 public:
  explicit Harness(const Configuration& configuration);

  const ring::Ring& ring() const { return ring_; }
  runtime::LocalRoles& roles() { return roles_; }

  /// Shares the operands, runs the primitive, and reveals its result to the last holder.
  Outcome run(const std::vector<ring::RingTensor>& operands, const Primitive& primitive,
              Operands known = Operands::unknown);
  Outcome run_on(const std::vector<Integers>& operands, const Primitive& primitive,
                 Operands known = Operands::unknown);

  /// What all roles receive during `action`, by receiver and then in order.
  std::vector<Message> record(const std::function<void()>& action);

 private:
  runtime::LocalRoles roles_;
  ring::Ring ring_;
};

Primitive product(const ring::Bilinear& operation = ring::Bilinear::elementwise());
/// Twice the product of the first operand and the last, in the cheapest way.
Primitive doubled_product(const ring::Bilinear& operation = ring::Bilinear::elementwise());
Primitive truncation(int bits, Rounding rounding = Rounding::stochastic);
Primitive sign_as_integer(int width);
/// The second operand where the first is not negative.
Primitive selection(int width);
Primitive rectifier(int width);
Primitive truncating_rectifier(int bits, Rounding rounding = Rounding::stochastic);

Primitive zero_test(int width);
Primitive table_look_up(const Integers& table);
/// `rises` has a row for each function.
Primitive step_functions(int width, const Integers& thresholds, const Integers& rises);

/// Each of the above, by name, as fixed point in a ring of `bits` bits uses it. Each takes two
/// operands, or ignores the second.
std::vector<std::pair<std::string, Primitive>> every_primitive(int bits);

/// The second operand in the stable order of the first one's low bits.
Primitive sorting_by(int bits, protocols::Move move = protocols::Move::to_ranks);
Primitive shuffling();

/// One bit, for all elements together.
Primitive width_verdict(int width);
/// Halves the operand in another ring, which shows whether all its bits got there.
Primitive halving_in(int ring_bits);
/// In a ring of `ring_bits`, and then moved back. Other protocols than those of two holders only
/// move it there and back.
Primitive interpolation(const protocols::Grid& grid, int ring_bits);
/// Those that need a power-of-two ring.
std::vector<std::pair<std::string, Primitive>> range_primitives(int bits);

}  // namespace tercet::testing
