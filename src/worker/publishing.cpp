#include "worker/publishing.h"

#include <cmath>

#include "base/dtype.h"
#include "base/files.h"
#include "base/shapes.h"
#include "crypto/sha256.h"
#include "io/array_files.h"
#include "runtime/inputs.h"
#include "runtime/underflow.h"
#include "tables/parts.h"
#include "tables/query/json.h"

namespace tercet::worker {
namespace {

constexpr std::size_t longest_description = 4000, longest_table_name = 48;
constexpr std::size_t longest_published_text = 16 << 20;

std::string digest_of(const Array& values) {
  return crypto::sha256_hex(fmt::format("{} {} {}", name_of(values.dtype()),
                                        to_string(values.shape()),
                                        crypto::sha256_hex(values.bytes())));
}

/// A reader is a client, or a holder in one of the committees.
std::set<std::string> keys_of_reader(const Publisher& publisher, const std::string& reader) {
  std::set<std::string> keys;
  for (const Membership& membership : publisher.memberships) {
    const Committee& committee = membership.committee;
    for (RoleId role; committee.roster().is_holder(role); ++role.index) {
      if (committee.role(role).name == reader) keys.insert(committee.role(role).key);
    }
  }
  require(keys.size() <= 1, "the committees have different holders called {}", reader);
  return keys.empty() ? publisher.policy.keys_of({reader}) : keys;
}

/// With what both kinds of section say, and no values yet.
Dataset dataset_in(const Publisher& publisher, const committee::Section& section) {
  Dataset dataset{{{},
                   section.has("version") ? plain_name_in(section, "version", "a version") : "1",
                   section.has("description") ? section.text("description") : "",
                   section.texts("tags")}};
  if (dataset.listing.description.size() > longest_description)
    section.refuse_at("description", fmt::format("it may have {} bytes", longest_description));
  for (const std::string& reader : section.texts("readers"))
    dataset.readers.merge(section.at("readers", [&] { return keys_of_reader(publisher, reader); }));
  for (const std::string& name : section.texts("committees")) {
    const auto found = std::ranges::find(publisher.memberships, name, &Membership::name);
    if (found == publisher.memberships.end()) {
      section.refuse_at("committees", fmt::format("no [[committee]] is called \"{}\"",
                                                  printable(name, committee::longest_quote)));
    }
    dataset.committees.insert(found->committee.digest());
  }
  return dataset;
}

/// `what` names the values in a refusal.
void publish(Publisher& publisher, const committee::Section& section, Dataset dataset,
             const std::string& name, const Array& values, const std::string& what) {
  if (publisher.policy.datasets.contains(name))
    section.refuse_at("name", "earlier data has this name");
  dataset.listing.port = {name, values.dtype(), to_dims(values.shape())};
  for (const Membership& membership : publisher.memberships) {
    const runtime::Roster& roster = membership.committee.roster();
    if (!roster.is_holder(membership.self) ||
        dataset.encoded.contains(membership.committee.digest()))
      continue;
    dataset.encoded[membership.committee.digest()] = section.at("file", [&] {
      runtime::Smallness(values, roster).require_kept({}, what);
      return runtime::Encoder(roster).encode(values, what);
    });
  }
  if (dataset.encoded.empty()) section.refuse_at("name", "a provider has no data; delete this");
  publisher.policy.datasets[name] = std::move(dataset);
}

/// 0 if it is not given.
std::int64_t positive_in(const committee::Section& section, std::string_view key) {
  if (!section.has(key)) return 0;
  if (section.integer(key) < 1) section.refuse_at(key, fmt::format("`{}` must be 1 or more", key));
  return section.integer(key);
}

std::int64_t budget_in(const committee::Section& section) {
  if (!section.has("epsilon")) return 0;
  const double parts = std::round(section.number("epsilon") * parts_of_epsilon);
  if (!(parts >= 1 && parts <= 1e15))
    section.refuse_at("epsilon", "`epsilon` must be from 1e-6 to 1e9");
  if (!section.has("person"))
    section.refuse_at("epsilon", "noise needs `person`, the column that tells people apart");
  return static_cast<std::int64_t>(parts);
}

}  // namespace

std::string plain_name_in(const committee::Section& section, std::string_view key,
                          std::string_view what) {
  std::string name = section.text(key);
  section.at(key, [&] { committee::require_plain_name(name, what); });
  return name;
}

void Publisher::add_data(const committee::Section& section) {
  section.allow_only({"name", "file", "as_text", "version", "columns", "description", "tags",
                      "readers", "committees"});
  const std::string name = plain_name_in(section, "name", "the name of data");
  const std::filesystem::path path = folder / section.text("file");
  if (section.has("as_text") && section.flag("as_text")) {
    if (section.has("columns")) section.refuse_at("columns", "a text has no columns; delete this");
    const std::string text =
        section.at("file", [&] { return read_file(path, "a text", longest_published_text); });
    const Array bytes({std::ssize(text)}, std::vector<std::uint8_t>(text.begin(), text.end()));
    Dataset dataset = dataset_in(*this, section);
    dataset.listing.tags.emplace_back("utf-8");
    dataset.digest = digest_of(bytes);
    return publish(*this, section, dataset, name, bytes, path.string());
  }
  const io::Columns chosen{.chosen = section.texts("columns"), .option = "the key `columns`"};
  const io::Loaded data = section.at("file", [&] { return io::read_data(path, chosen); });
  if (!data.remark.empty()) remarks.push_back(data.remark);

  Dataset dataset = dataset_in(*this, section);
  dataset.digest = digest_of(data.values);
  dataset.columns = data.columns;
  if (!chosen.chosen.empty()) dataset.listing.columns = data.columns;
  publish(*this, section, dataset, name, data.values, path.string());
}

void Publisher::add_table(const committee::Section& section) {
  section.allow_only({"name", "file", "version", "columns", "capacity", "person", "most_rows",
                      "epsilon", "smallest_group", "description", "tags", "readers", "committees"});
  const std::string name = plain_name_in(section, "name", "the name of a table");
  if (name.size() > longest_table_name || name.find('.') != std::string::npos)
    section.refuse_at("name", fmt::format("a table's name has up to {} characters, and no dot",
                                          longest_table_name));
  if (policy.tables.contains(name)) section.refuse_at("name", "an earlier table has this name");
  std::vector<Field> fields;
  for (const std::string& text : section.texts("columns"))
    fields.push_back(section.at("columns", [&] { return tables::parse_field(text); }));
  if (fields.empty())
    section.refuse_at("columns",
                      R"x(list its `columns`, such as ["id: text(12)", "age: integer(0, 120)"])x");
  const std::int64_t capacity = positive_in(section, "capacity"), budget = budget_in(section);
  if (capacity == 0)
    section.refuse_at(
        "capacity",
        "give it a `capacity`: a round number above that of its rows, which everybody sees");
  const std::string person = section.has("person") ? section.text("person") : "";
  const std::int64_t most_rows = std::max<std::int64_t>(positive_in(section, "most_rows"), 1);

  const std::filesystem::path path = folder / section.text("file");
  const ClearTable rows = section.at("file", [&] { return read_table(path, fields); });
  const Schema schema =
      section.at("file", [&] { return tables::schema_of(rows, capacity, person, most_rows); });
  const NamedArrays parts = section.at("file", [&] { return tables::parts_of(rows, schema); });

  Dataset dataset = dataset_in(*this, section);
  const Published& listing = dataset.listing;
  policy.tables[name] = {name,
                         listing.version,
                         listing.description,
                         listing.tags,
                         tables::schema_to_json(schema),
                         budget,
                         positive_in(section, "smallest_group")};
  dataset.listing = {.version = listing.version, .table = name};
  dataset.digest = policy.tables[name].schema;
  for (const auto& [part, values] : parts)
    dataset.digest = crypto::sha256_hex(dataset.digest + digest_of(values));
  for (const auto& [part, values] : parts) {
    const std::string column = part == "rows" ? part : fields.at(std::stoul(part)).name;
    publish(*this, section, dataset, fmt::format("{}.{}", name, part), values,
            fmt::format("the column {:?} of {}", column, path.string()));
  }
}

}  // namespace tercet::worker
