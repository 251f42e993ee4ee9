#include "committee/handshake.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <span>
#include <sstream>
#include <utility>

#include "base/require.h"
#include "base/text.h"
#include "crypto/sha256.h"

namespace tercet::committee {
namespace {

/// Raise it with any change to what roles send each other, from the handshake on, or to the
/// order in which the evaluator starts instructions.
constexpr int wire_version = 6;

constexpr std::size_t longest_hello = 65536;
constexpr std::size_t longest_term = 200;
const std::string version_subject = "version";
/// After the name of an open size, as a subject. No other subject ends so.
constexpr std::string_view size_suffix = " size";

/// A role's terms, by subject. On the wire each is a line, "subject=value", in every version.
using Hello = std::map<std::string, std::string>;

std::string encode(const Hello& hello) {
  std::string text;
  for (const auto& [subject, value] : hello) text += fmt::format("{}={}\n", subject, value);
  return text;
}

Hello decode(const std::string& text) {
  Hello hello;
  std::istringstream lines(text);
  for (std::string subject, value; getline(lines, subject, '=') && getline(lines, value);) {
    hello[printable(subject, longest_term)] = printable(value, longest_term);
  }
  return hello;
}

/// Everyone's hello, in the order of the roles.
std::vector<Hello> swap_hellos(net::Mesh& mesh, const Hello& own) {
  std::vector<Hello> hellos;
  for (const std::string& text : swap_texts(mesh, encode(own), longest_hello)) {
    hellos.push_back(std::ssize(hellos) == mesh.self().index ? own : decode(text));
  }
  return hellos;
}

/// A line that says who has which value for `subject`, or nothing if they agree.
std::string difference_in(const std::string& subject, const std::vector<Hello>& hellos,
                          const net::Mesh& mesh) {
  using Camp = std::pair<std::string, std::vector<std::string>>;
  std::vector<Camp> camps;
  for (RoleId role; role.index < mesh.size(); ++role.index) {
    const auto term = hellos[role.index].find(subject);
    const bool stated = term != hellos[role.index].end();
    if (!stated && subject.ends_with(size_suffix)) continue;  // only the owners of inputs know it
    const std::string value = stated ? term->second : "none";
    auto camp = std::ranges::find(camps, value, &Camp::first);
    if (camp == camps.end()) camp = camps.insert(camp, {value, {}});
    camp->second.push_back(mesh.name(role));
  }
  if (camps.size() < 2) return "";

  std::vector<std::string> parts;
  parts.reserve(camps.size());
  for (const auto& [value, names] : camps) {
    parts.push_back(
        fmt::format("{} {} {}", in_words(names), names.size() == 1 ? "has" : "have", value));
  }
  return fmt::format("\n  {}: {}", subject, fmt::join(parts, "; "));
}

/// The message to stop with, or nothing if the roles agree.
std::string disagreement(const std::vector<Term>& terms, const std::vector<Hello>& hellos,
                         const net::Mesh& mesh) {
  const auto message = [](const std::string& differences, std::string_view mend) {
    return fmt::format("the roles disagree, so nothing was shared:{}\n{}", differences, mend);
  };
  // Another version may give the other terms another meaning.
  std::string differences = difference_in(version_subject, hellos, mesh);
  if (!differences.empty()) return message(differences, "Install the same Tercet everywhere.");
  std::string_view first_mend;
  for (const Term& term : terms) {
    if (differences.empty()) first_mend = term.mend;
    differences += difference_in(term.subject, hellos, mesh);
  }
  if (!differences.empty()) return message(differences, first_mend);
  for (const Hello& hello : hellos) {
    for (const auto& [subject, value] : hello) {
      if (subject.ends_with(size_suffix)) differences = difference_in(subject, hellos, mesh);
      if (differences.empty()) continue;
      return message(differences, subject == "batch size" ? "Bring the same number of rows."
                                                          : "Bring inputs of the same size.");
    }
  }
  return "";
}

Sizes stated_sizes(const std::vector<Hello>& hellos, const net::Mesh& mesh) {
  Sizes sizes;
  for (RoleId role; role.index < mesh.size(); ++role.index) {
    for (const auto& [subject, value] : hellos[role.index]) {
      if (!subject.ends_with(size_suffix)) continue;
      const char* end = value.data() + value.size();
      std::int64_t size = -1;
      if (std::from_chars(value.data(), end, size).ptr != end || size < 0)
        fail(Failure::peer, "{} sent a {} that is not a count", mesh.name(role), subject);
      sizes[subject.substr(0, subject.size() - size_suffix.size())] = size;
    }
  }
  return sizes;
}

std::string ring_term(const Settings& settings) {
  if (settings.modulus.empty()) return fmt::format("{} bits", settings.ring_bits);
  if (settings.modulus.size() < longest_term / 2) return "the modulus " + settings.modulus;
  return "a modulus with SHA-256 " + crypto::sha256_hex(settings.modulus);
}

}  // namespace

std::string_view program_version() { return TERCET_VERSION; }

std::vector<Term> terms_of(const SessionFile& session, const std::string& plan_sha256) {
  const Settings& settings = session.roster.settings();
  std::vector<Term> terms = {
      {version_subject, fmt::format("Tercet {} (wire {})", program_version(), wire_version)},
      {"plan", "SHA-256 " + plan_sha256},
      {"protocol", settings.protocol},
      {"ring", ring_term(settings)},
      {"precision", fmt::format("{} fractional bits{}", settings.frac_bits,
                                session.roster.refines() ? " or more" : "")},
      {"rounding", std::string(name_of(settings.rounding))},
      {"range", session.roster.widens() ? "automatic"
                : settings.range == ValueRange::automatic
                    ? ""
                    : std::string(runtime::name_of(settings.range))},
      {"guard", settings.guard ? "range checks" : ""},
      {"max_abs", settings.max_abs > 0 ? fmt::format("{}", settings.max_abs) : ""},
  };
  for (RoleId role; const net::Member& member : session.members) {
    terms.push_back({fmt::format("role {}", role.index + 1),
                     fmt::format("the {} {} with key {}", name_of(kind_of(session.roster, role)),
                                 member.name, member.key.to_string())});
    ++role.index;
  }
  return terms;
}

std::vector<std::string> swap_texts(net::Mesh& mesh, std::string_view own, std::size_t most) {
  const Buffer message = Buffer::copy_of(std::as_bytes(std::span(own)));
  for (RoleId peer; peer.index < mesh.size(); ++peer.index) {
    if (peer != mesh.self()) mesh.send(peer, message);
  }
  std::vector<std::string> texts;
  for (RoleId peer; peer.index < mesh.size(); ++peer.index) {
    texts.push_back(peer == mesh.self() ? std::string(own) : mesh.receive_text(peer, most));
  }
  return texts;
}

Sizes shake_hands(net::Mesh& mesh, const std::vector<Term>& terms, const Sizes& sizes) {
  Hello own;
  for (const Term& term : terms) {
    if (!term.value.empty()) own[term.subject] = term.value;
  }
  for (const auto& [name, size] : sizes)
    own[name + std::string(size_suffix)] = std::to_string(size);
  const std::vector<Hello> hellos = swap_hellos(mesh, own);
  const std::string verdict = disagreement(terms, hellos, mesh);

  // Nobody passes the barrier before everyone has read every hello. So all reach the same verdict,
  // and a role that stops because of it can cut short only this wait, which then no longer matters.
  try {
    mesh.barrier();
  } catch (const Error&) {
    if (verdict.empty()) throw;
  }
  require(verdict.empty(), "{}", verdict);
  mesh.take_traffic();  // the handshake belongs to no phase of the run
  return stated_sizes(hellos, mesh);
}

}  // namespace tercet::committee
