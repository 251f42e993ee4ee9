#include "worker/proposal.h"

#include "base/require.h"
#include "base/text.h"
#include "plan/contents.h"

namespace tercet::worker {
namespace {

using Notes = std::map<std::string, std::string>;

const std::string client_note = bound_prefix + "client";
const std::string version_prefix = bound_prefix + "version of ";
const std::string stamp_prefix = bound_prefix + "contents of ";
const std::string guard_note = bound_prefix + "guard";
const std::string batch_note = bound_prefix + "batch size";

std::optional<std::string> note_in(const Plan& plan, const std::string& key) {
  const auto found = plan.notes().find(key);
  return found == plan.notes().end() ? std::nullopt : std::optional(found->second);
}

bool is_about_data(const std::string& key) {
  return key.starts_with(version_prefix) || key.starts_with(stamp_prefix) || key == batch_note;
}

Notes notes_for(const Committee& committee, const Principal& client) {
  Notes notes{{client_note, client.name + ' ' + client.key}};
  for (const auto& [subject, value] : committee.terms()) notes[bound_prefix + subject] = value;
  return notes;
}

std::string shown(const Notes& notes, const std::string& key) {
  return notes.contains(key) ? printable(notes.at(key), 200) : "none";
}

}  // namespace

Plan propose(const Plan& plan, const Committee& committee, const Principal& client,
             const std::map<std::string, Published>& published, std::optional<std::int64_t> batch) {
  Notes notes = plan.notes();
  std::erase_if(notes, [](const auto& note) { return note.first.starts_with(bound_prefix); });
  notes.merge(notes_for(committee, client));
  for (const auto& [input, listing] : published) {
    notes[version_prefix + input] = listing.version;
    notes[stamp_prefix + input] = listing.stamp;
  }
  if (batch) notes[batch_note] = std::to_string(*batch);
  return PlanAccess::wrap({PlanAccess::program(plan), plan.inputs(), plan.outputs(), notes});
}

bool is_proposal(const Plan& plan) { return plan.notes().contains(client_note); }

bool is_proposed_with_guard(const Plan& plan) {
  return is_proposal(plan) && note_in(plan, guard_note) != "off";
}

void require_proposed_for(const Plan& plan, const Committee& committee, const Principal& client) {
  const Notes wanted = notes_for(committee, client);
  for (const Notes* notes : {&wanted, &plan.notes()}) {
    for (const auto& [key, value] : *notes) {
      if (!key.starts_with(bound_prefix) || is_about_data(key)) continue;
      // Proposals of version 0.2 name the guard if it is on, and others only if it is off.
      if (key == guard_note && value == "on" && !wanted.contains(key)) continue;
      require(wanted.contains(key) && plan.notes().contains(key) &&
                  wanted.at(key) == plan.notes().at(key),
              "the plan was proposed for another session: its {} is {}, and this one's is {}; "
              "propose it again",
              printable(key.substr(bound_prefix.size()), 64), shown(plan.notes(), key),
              shown(wanted, key));
    }
  }
}

std::optional<std::string> version_of(const Plan& plan, const Plan::Input& input) {
  return note_in(plan, version_prefix + input.name);
}

std::optional<std::string> stamp_of(const Plan& plan, const Plan::Input& input) {
  return note_in(plan, stamp_prefix + input.name);
}

std::optional<std::string> batch_of(const Plan& plan) { return note_in(plan, batch_note); }

std::string published_name(const Plan::Input& input) {
  const std::string prefix = input.owner + '/';
  return input.name.starts_with(prefix) ? input.name.substr(prefix.size()) : input.name;
}

}  // namespace tercet::worker
