#include "committee/session_draft.h"

#include <fmt/format.h>

#include <chrono>

namespace tercet::committee {
namespace {

constexpr std::string_view opening =
    R"(# A Tercet session: who takes part, and under which settings. It holds no secret.
# Every role needs the same settings, names, kinds and keys, and the handshake compares them.
# Addresses and timeouts may differ from site to site.
version = {}

[settings]
# One of these:
{}protocol = "{}"
# Which numbers may occur. A run in which one leaves the range stops, and gives no output.
#   "wide"       Money, times and small rates too: 128 bits, of which 32 are fractional.
#   "network"    The fastest, for a model that `tercet check` shows to fit: 64 and 16 bits.
#   "automatic"  Starts narrow, and runs again in a wider range if need be. That tells every role
#                that some value was too large or too small. Only for `tercet party`.
# Without it, the range is all that fits ring_bits.
{}
# Numbers are integers modulo 2 to the power ring_bits, or modulo any number instead, given as
# modulus = "2^127-1".
{}
# Fractional bits of a fixed-point number. More of them give finer steps and a smaller range.
{}
# "stochastic" has no bias and is faster. "exact" rounds down, so that results repeat bit for bit.
rounding = "{}"
# The guard checks the range. Without it, a value that leaves it gives a wrong result and no error.
{}guard = false
# A promise that no compared value is larger. It saves traffic, and `tercet check` suggests one.
{}

[timeouts]
# How long to wait for the other roles to start.
connect_seconds = {}
# How long a connected role may stay silent before it counts as dead. Busy roles send keep-alives.
silence_seconds = {}

# The roles: first the holders of shares, then the provider, which deals randomness to them.
#
#   key      The line that the role's `tercet keygen` printed. Check it with its owner over a
#            channel that you trust: whoever has the private key is that role.
#   address  Where the others dial the role. One role may have none; it then only dials out.
#   listen   Where the role listens, if not at its address: behind NAT, "0.0.0.0:7001".
)";

double seconds_in(std::chrono::milliseconds duration) {
  return std::chrono::duration<double>(duration).count();
}

std::string role_text(const std::string& name, RoleKind kind, const RoleDraft& role) {
  std::string text =
      fmt::format("\n[[role]]\nname = \"{}\"\nkind = \"{}\"\nkey = \"{}\"\n", name, name_of(kind),
                  role.key ? role.key->to_string() : std::string(key_placeholder));
  if (!role.dial_only) {
    text += fmt::format("address = \"{}\"\n", role.address ? role.address->to_string()
                                                           : std::string(address_placeholder));
  }
  if (role.listen) text += fmt::format("listen = \"{}\"\n", role.listen->to_string());
  return text;
}

}  // namespace

std::string session_text(const runtime::Roster& roster, const std::vector<RoleDraft>& roles,
                         const Timeouts& timeouts) {
  const Settings& settings = roster.settings();
  const Settings agreed = roster.settings_to_agree_on();
  const auto line = [](bool is_set, std::string_view key, const auto& value) {
    return fmt::format("{}{} = {}", is_set ? "" : "# ", key, value);
  };
  const bool has_range = roster.widens() || agreed.range != ValueRange::automatic;
  const std::string range =
      fmt::format("{:?}", runtime::name_of(has_range ? agreed.range : ValueRange::wide));
  const std::string ring = settings.modulus.empty()
                               ? line(agreed.ring_bits != 0, "ring_bits", settings.ring_bits)
                               : fmt::format("modulus = \"{}\"", settings.modulus);
  std::string choices;
  for (const protocols::ProtocolInfo& info : protocols::all_protocols())
    choices += "#   " + describe(info) + '\n';
  std::string text = fmt::format(
      opening, session_format, choices, settings.protocol, line(has_range, "range", range), ring,
      line(!roster.refines(), "frac_bits", settings.frac_bits), name_of(settings.rounding),
      settings.guard ? "# " : "",
      settings.max_abs > 0 ? fmt::format("max_abs = {}", settings.max_abs) : "# max_abs = 1024",
      seconds_in(timeouts.connect), seconds_in(timeouts.silence));
  for (RoleId role; const std::string& name : roster.names()) {
    text += role_text(name, kind_of(roster, role), roles.at(role.index));
    ++role.index;
  }
  return text;
}

Settings without_reruns(Settings settings) {
  if (settings.range == ValueRange::automatic && settings.guard && settings.ring_bits == 0 &&
      settings.modulus.empty())
    settings.range = ValueRange::wide;
  return settings;
}

}  // namespace tercet::committee
