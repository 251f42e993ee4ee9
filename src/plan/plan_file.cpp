#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/dtype.h"
#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"
#include "crypto/sha256.h"
#include "plan/contents.h"
#include "plan/graph.h"
#include "plan/version_1.h"
#include "tercet/operations.h"

// docs/formats.md describes the file.

namespace tercet {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "tercet-plan";
constexpr int format_version = 2;
/// In the order of `Plan::Input::Kind`.
constexpr std::array<std::string_view, 3> kind_names{"secret", "public", "state"};
constexpr std::size_t longest_file = 1 << 30;
constexpr std::size_t deepest_nesting = 8;

Json write_dims(const Dims& dims) {
  Json list = Json::array();
  for (const Dim& dim : dims)
    list.push_back(dim.is_open() ? Json(to_string(dim)) : Json(dim.factor()));
  return list;
}

Json write_values(const Array& values) {
  if (is_floating(values.dtype())) return values.to_vector<double>();
  if (values.dtype() == DType::uint64) return values.to_vector<std::uint64_t>();
  return values.to_vector<std::int64_t>();
}

Json write_instruction(int id, const plan::Instruction& instruction) {
  Json line{{"id", id}, {"op", instruction.op->name}, {"of", instruction.operands}};
  for (const auto& [name, list] : instruction.attributes.lists) line["with"][name] = list;
  if (const auto& values = instruction.attributes.values) line["values"] = write_values(*values);
  line["dtype"] = name_of(instruction.type.dtype);
  line["shape"] = write_dims(instruction.type.dims);
  return line;
}

/// One entry a line, so that an owner can read the plan before agreeing to it.
std::string write_list(const char* name, const std::vector<Json>& entries) {
  std::string text = fmt::format(",\n  \"{}\": [", name);
  for (const Json& entry : entries)
    text += (&entry == entries.data() ? "\n    " : ",\n    ") + entry.dump();
  return text + "\n  ]";
}

/// Whatever a reader of the file might take for part of the plan must be part of it.
void require_keys(const Json& object, std::initializer_list<std::string_view> keys) {
  require(object.is_object(), "an entry is not an object");
  for (const auto& entry : object.items()) {
    require(std::ranges::count(keys, entry.key()) == 1, "the key {} is unknown",
            Json(entry.key()).dump());
  }
}

const Json& as_list(const Json& json) {
  require(json.is_array(), "a list was expected, not {}", json.type_name());
  return json;
}

std::int64_t read_integer(const Json& json) {
  require(json.is_number_integer() &&
              (!json.is_number_unsigned() || json.get<std::uint64_t>() <= INT64_MAX),
          "a 64-bit integer was expected");
  return json.get<std::int64_t>();
}

Shape read_integers(const Json& json) {
  Shape list;
  for (const Json& entry : as_list(json)) list.push_back(read_integer(entry));
  return list;
}

Dim read_dim(const Json& json) {
  return json.is_string() ? Dim::parse(json.get_ref<const std::string&>()) : read_integer(json);
}

plan::Type read_type(const Json& entry) {
  const std::optional<DType> dtype = dtype_named(entry.at("dtype").get<std::string>());
  if (!dtype) refuse("the type {} is unknown", entry.at("dtype").dump());
  plan::Type type{*dtype, {}};
  for (const Json& dim : as_list(entry.at("shape"))) type.dims.push_back(read_dim(dim));
  return type;
}

Array read_values(const Json& json, const plan::Type& type) {
  const Shape shape = at_batch(type.dims, 1);
  if (is_floating(type.dtype))
    return Array(shape, json.get<std::vector<double>>()).astype(type.dtype);
  if (type.dtype != DType::uint64) return Array(shape, read_integers(json)).astype(type.dtype);
  for (const Json& entry : as_list(json))
    require(entry.is_number_unsigned(), "a uint64 was expected");
  return {shape, json.get<std::vector<std::uint64_t>>()};
}

class Reader {
 public:
  Plan read(const Json& file) {
    require(file.is_object() && file.value("format", Json()) == format_name,
            "it is not a Tercet plan; make one with `tercet compile`");
    const bool is_version_1 = file.at("version") == 1;
    require(is_version_1 || file.at("version") == format_version,
            "it has version {}, and this Tercet reads up to version {}; upgrade Tercet",
            file.at("version").dump(), format_version);
    require_keys(file, {"format", "version", "notes", "inputs", "instructions", "outputs"});
    plan::Interface interface { file.at("notes") };
    for (const Json& entry : as_list(file.at("inputs"))) {
      require_id(entry, interface.inputs.size());
      interface.inputs.push_back(read_input(entry, is_version_1));
    }
    for (const Json& entry : as_list(file.at("outputs"))) {
      require_keys(entry, {"name", "value", "to"});
      interface.recipients.push_back(entry.at("to"));
    }
    if (is_version_1) interface = from_version_1(std::move(interface));

    for (const auto& [key, text] : interface.notes) builder_.note(key, text);
    for (const Plan::Input& input : interface.inputs)
      values_.push_back(plan::declare(builder_, input));
    for (const Json& entry : as_list(file.at("instructions"))) read_instruction(entry);
    for (std::size_t i = 0; const Json& entry : file.at("outputs"))
      builder_.update(entry.at("name"), value(read_integer(entry.at("value"))),
                      interface.recipients[i++]);
    Plan read = builder_.build();
    require(!is_version_1 || plan::to_version_1(read), "it says version 1, but needs version 2");
    return read;
  }

 private:
  static void require_id(const Json& entry, std::size_t id) {
    require(entry.at("id") == id, "the id {} stands where {} should", entry.at("id").dump(), id);
  }

  const Tensor& value(std::int64_t id) const {
    require(id >= 0 && id < std::ssize(values_), "value {} is used before it is made", id);
    return values_[id];
  }

  static Plan::Input read_input(const Json& entry, bool is_version_1) {
    require_keys(entry, {"id", "name", "kind", "owner", "dtype", "shape"});
    const plan::Type type = read_type(entry);
    if (is_version_1) {
      require(!entry.contains("kind"), "the key \"kind\" is unknown in version 1");
      for (const Dim& dim : type.dims)
        require(!dim.is_open() || dim.batched(), "{:?} is not a size in version 1", dim.name());
      return {entry.at("name"), type.dtype, type.dims, entry.at("owner")};
    }
    const auto* kind = std::ranges::find(kind_names, entry.at("kind").get<std::string>());
    require(kind != kind_names.end(), "the kind {} is unknown", entry.at("kind").dump());
    return {entry.at("name"), type.dtype, type.dims, entry.value("owner", ""),
            static_cast<Plan::Input::Kind>(kind - kind_names.begin())};
  }

  void read_instruction(const Json& entry) {
    require_keys(entry, {"id", "op", "of", "with", "values", "dtype", "shape"});
    require_id(entry, values_.size());
    const std::string name = entry.at("op");
    require(name != "input", "value {} is an input without an owner", values_.size());
    const plan::Type type = read_type(entry);
    std::vector<Tensor> operands;
    for (const std::int64_t id : read_integers(entry.at("of"))) operands.push_back(value(id));
    plan::Attributes attributes;
    if (entry.contains("with")) {
      for (const auto& list : entry["with"].items()) {
        attributes.lists[list.key()] = read_integers(list.value());
      }
    }
    if (entry.contains("values")) {
      attributes.values = read_values(entry["values"], type);
      constant(*attributes.values);  // refuses a number that overflows its type
    }
    const Tensor result = plan::record(name, operands, attributes, type);
    require(TensorAccess::node(result)->type == type, "value {} is {} {}, not what the plan says",
            values_.size(), name_of(result.dtype()), to_string(result.dims()));
    values_.push_back(result);
  }

  PlanBuilder builder_;
  std::vector<Tensor> values_;
};

/// Bounds nesting and keys before anything is built. The library's parser could call back, but
/// then takes quadratic time over a list of objects.
class Outline final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(std::size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }

  bool start_object(std::size_t /*size*/) override {
    require(keys_.size() <= deepest_nesting, "it is nested too deeply to be a plan");
    keys_.emplace_back();
    return true;
  }
  bool key(std::string& name) override {
    require(keys_.back().size() < 1024, "an object has more than 1024 keys");
    require(keys_.back().insert(name).second, "the key {:?} is given twice", name);
    return true;
  }
  bool end_object() override {
    keys_.pop_back();
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;  // the real parse meets it again
  }

 private:
  std::vector<std::set<std::string>> keys_;  // of each open object or list
};

Json parse(std::string_view text) {
  Outline outline;
  Json::sax_parse(text, &outline);
  return Json::parse(text);
}

Plan read_plan(std::string_view text, const std::string& what) {
  try {
    return Reader().read(parse(text));
  } catch (const Json::parse_error& error) {
    // The library's own message quotes the file, which may be a secret given by mistake.
    refuse("cannot read {}: it is not JSON from byte {} on; make a plan with `tercet compile`",
           what, error.byte);
  } catch (const Json::exception& error) {
    refuse("cannot read {}: it is damaged: {}", what, error.what());
  } catch (const Error& error) {
    refuse("cannot read {}: {}", what, error.what());
  }
}

}  // namespace

Plan Plan::from_json(std::string_view text) { return read_plan(text, "the plan"); }

Plan Plan::load(const std::filesystem::path& path) {
  return read_plan(read_file(path, "plan", longest_file), "the plan " + path.string());
}

std::string Plan::to_json() const try {
  const plan::Program& program = contents_->program;
  std::vector<Json> input_lines, instruction_lines, output_lines;
  const std::optional<plan::Interface> old = plan::to_version_1(*this);
  int id = 0;
  for (const Input& input : old ? old->inputs : inputs()) {
    Json& line = input_lines.emplace_back(Json{{"id", id++}, {"name", input.name}});
    if (!old) line["kind"] = kind_names.at(static_cast<std::size_t>(input.kind));
    if (!input.owner.empty()) line["owner"] = input.owner;
    line["dtype"] = name_of(input.dtype);
    line["shape"] = write_dims(input.dims);
  }
  for (; id < std::ssize(program.instructions); ++id) {
    instruction_lines.push_back(write_instruction(id, program.instructions[id]));
  }
  for (std::size_t i = 0; i < outputs().size(); ++i) {
    output_lines.push_back({{"name", outputs()[i].name},
                            {"value", program.results[i]},
                            {"to", old ? old->recipients[i] : outputs()[i].recipients}});
  }
  return fmt::format(
      "{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"notes\": {}{}{}{}\n}}\n", format_name,
      old ? 1 : format_version, Json(notes()).dump(), write_list("inputs", input_lines),
      write_list("instructions", instruction_lines), write_list("outputs", output_lines));
} catch (const Json::type_error&) {
  refuse("a name or note in the plan is not valid UTF-8");
}

void Plan::save(const std::filesystem::path& path) const { write_file(path, to_json()); }

std::string Plan::sha256() const { return crypto::sha256_hex(to_json()); }

}  // namespace tercet
