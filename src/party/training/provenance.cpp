#include "party/training/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/require.h"
#include "committee/codec.h"
#include "committee/session_file.h"
#include "crypto/sha256.h"
#include "ring/arithmetic.h"

// A checkpoint is a `.shares` file whose epoch is the number of steps that are done. One of epoch 0
// has no shares, and shows that the holders began together.
//
// Its share digest is the line `checkpoint 2`, followed by three fields: a digest of the role,
// plan, settings, order and numbers of rows; the learning rates so far; and for each input of the
// step the SHA-256 of the holder's own encoded values. In version 1 it is only the first digest,
// which there covers the roles' keys too. order.cpp is part of this format, since a resumed run
// depends on the order and the coins that it derives.

namespace tercet::training {
namespace {

constexpr std::string_view heading = "checkpoint 2\n";

struct Record {
  std::string job, rates;
  std::vector<std::string> digests;

  static auto fields(auto& x) { return std::tie(x.job, x.rates, x.digests); }
};

/// Of the settings and the roles. Format 1 has their keys in it too, and whether the guard was on.
std::string session_digest(const committee::SessionFile& session, bool with_keys, bool with_guard) {
  const Settings& settings = session.roster.settings();
  std::map<std::string, std::string> terms = {
      {"protocol", settings.protocol},
      {"ring", fmt::format("{} bits", settings.ring_bits)},
      {"fractional bits", std::to_string(settings.frac_bits)}};
  terms["rounding"] = committee::name_of(settings.rounding);
  if (with_guard) terms["guard"] = "on";
  if (settings.max_abs > 0) terms["max_abs"] = fmt::to_string(settings.max_abs);
  for (RoleId id; id.index < std::ssize(session.members); ++id.index) {
    const net::Member& member = session.members[id.index];
    terms[fmt::format("role {}", id.index + 1)] =
        fmt::format("the {} {} {}", committee::name_of(committee::kind_of(session.roster, id)),
                    member.name, with_keys ? member.key.to_string() : "");
  }
  std::string text;
  for (const auto& [subject, value] : terms) text += fmt::format("{}={}\n", subject, value);
  return crypto::sha256_hex(text);
}

}  // namespace

Provenance::Provenance(const party::Participant& participant, const Step& step,
                       const Schedule& schedule, const std::vector<ring::RingTensor>& encoded,
                       const std::vector<std::int64_t>& rows)
    : step_(step), schedule_(schedule) {
  const std::string& self = participant.roster().names()[participant.self().index];
  const auto job_digest = [&](bool with_keys, bool with_guard) {
    return crypto::sha256_hex(
        fmt::format("{} {} {} {} {} {}", self, step.plan.sha256(),
                    session_digest(participant.session(), with_keys, with_guard), schedule.order,
                    schedule.shuffle, fmt::join(rows, ",")));
  };
  job_ = job_digest(false, false);
  format_1_ = {job_digest(true, false), job_digest(true, true)};
  const ring::Ring named = participant.roster().without_guard().ring();
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    const bool is_own = std::ranges::count(step.inputs[i].owners, self) > 0;
    digests_.push_back(is_own ? crypto::sha256_hex(committee::encode(convert(encoded[i], named)))
                              : "");
  }
}

std::string Provenance::rates_until(std::int64_t done) const {
  std::map<std::int64_t, double> rates = schedule_.learning_rates;
  rates.emplace(1, step_.learning_rate);
  std::string text;
  double last = -1;
  for (const auto& [step, rate] : rates) {
    if (step > done || std::exchange(last, rate) == rate) continue;
    text += fmt::format("{}{} from step {}", text.empty() ? "" : ", ", rate, step);
  }
  return text;
}

std::string Provenance::text(std::int64_t done) const {
  return std::string(heading) + committee::encode(Record{job_, rates_until(done), digests_});
}

void Provenance::require_same(const std::string& stored, std::int64_t done,
                              const std::string& folder) const {
  if (is_format_1(stored)) return;
  const Record old = stored.starts_with(heading)
                         ? committee::decode<Record>(stored.substr(heading.size()))
                         : Record();
  require(old.job == job_ && old.digests.size() == digests_.size(),
          "{} has shares of another role, plan, session, order or number of rows; go on as before, "
          "or choose another folder",
          folder);
  for (std::size_t i = 0; i < digests_.size(); ++i) {
    require(old.digests[i] == digests_[i],
            "the checkpoints in {} were trained on other {}values of {:?}; go on with those, or "
            "give every holder a new folder to start again",
            folder, step_.inputs[i].use == Step::Use::state ? "first " : "", step_.inputs[i].name);
  }
  require(old.rates == rates_until(done),
          "the checkpoints in {} have done {} steps at the learning rate {}; keep that, and start "
          "any new rate at step {} or later, or give every holder a new folder to start again",
          folder, done, old.rates, done + 1);
}

}  // namespace tercet::training
