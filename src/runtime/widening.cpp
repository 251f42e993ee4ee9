#include "runtime/widening.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/dtype.h"
#include "base/magnitudes.h"
#include "base/require.h"
#include "plan/ranges.h"
#include "runtime/inputs.h"

namespace tercet::runtime {
namespace {

std::vector<std::string> domain_faults_of(const plan::Program* program) {
  if (program == nullptr)
    return {"an operand outside a function's domain, such as a divisor of zero"};
  std::set<std::string> faults;
  for (const plan::Instruction& instruction : program->instructions)
    faults.emplace(instruction.op->domain_fault);
  faults.erase("");
  return {faults.begin(), faults.end()};
}

std::string more_room_than(const Roster& roster) {
  const Settings& settings = roster.settings();
  if (!settings.modulus.empty()) return "a larger --modulus";
  if (settings.range != ValueRange::wide && settings.ring_bits <= 64) return "--range wide";
  const bool is_possible = 2 * settings.ring_bits <= ring::Ring::widest;
  return is_possible
             ? fmt::format("--ring {} --frac-bits {}", 2 * settings.ring_bits, settings.frac_bits)
             : "fewer --frac-bits";
}

}  // namespace

Roster roster_for(const Roster& roster, const plan::Program& program) {
  return roster.refines() && plan::needs_fine_numbers(program) ? roster.at_level(1) : roster;
}

Roster roster_that_holds(const Roster& roster, const Array& values) {
  if (!roster.widens() || roster.level() > 0) return roster;
  const Settings& settings = roster.settings();
  const Encoder encoder(roster);
  const ops::Context& context = encoder.context();
  const int bits = is_floating(values.dtype())
                       ? context.floating_input_size_bits() - settings.frac_bits
                       : context.input_size_bits();
  const double limit = std::ldexp(1.0, bits) - 1;
  return largest_sizes(values)[0] >= limit ? roster.at_level(1) : roster;
}

std::vector<InputUse> uses_of_inputs(const plan::Program& program) {
  const std::vector<bool> is_factor = plan::find_factors(program);
  const bool is_network = plan::has_layers(program);
  std::vector<InputUse> uses(program.input_count);
  for (int index = 0; index < program.input_count; ++index)
    uses[index] = {is_factor[index], is_network};
  return uses;
}

void fail_by_guard(const Roster& roster, const plan::Program* program, const std::string& loss,
                   const plan::Program& asked) {
  const Settings& settings = roster.settings();
  std::vector<std::string> causes = domain_faults_of(&asked);
  std::ranges::copy(domain_faults_of(program), std::back_inserter(causes));
  if (settings.max_abs > 0)
    causes.push_back(fmt::format("a value above the --max-abs of {}", settings.max_abs));
  causes.push_back(
      fmt::format("a value too large for {} bits with {} fractional bits, where {} gives more room",
                  settings.modulus.empty() ? settings.ring_bits : roster.ring().width(),
                  settings.frac_bits, more_room_than(roster)));
  fail(Failure::range,
       "the guard found a value out of range, and {}. The cause is {}. `tercet check` finds the "
       "place on data that you may see",
       loss, fmt::join(causes, ", or "));
}

}  // namespace tercet::runtime
