#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "net/shaping.h"
#include "tercet/model.h"
#include "tercet/settings.h"
#include "tercet/training.h"

// The subcommands, as main.cpp calls them. Each throws `Error` if it fails. An empty text is an
// option that was not given.

namespace tercet::command {

struct RunArguments {
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> columns;
  std::vector<std::string> outputs;
  std::string statistics;
  ModelOptions options;
  Settings settings;
  bool trace = false;
};
void run(const RunArguments& arguments);

struct CheckArguments {
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> columns;
  ModelOptions options;
  Settings settings;
  double tolerance = 0.003;
  bool by_layer = false;
  std::string json;
};
/// Returns whether the settings will do.
bool check_model(const CheckArguments& arguments);

void demo();

struct KeygenArguments {
  std::string file;
  /// Read an existing key instead of making one.
  bool show = false;
};
void keygen(const KeygenArguments& arguments);

struct InitArguments {
  /// Without one, a session between organisations has the wide range.
  bool has_range = false;
  std::string file = "session.toml";
  Settings settings;
  std::vector<std::string> holders;
  std::string provider;
  std::vector<std::string> keys;
  std::vector<std::string> addresses;
  std::vector<std::string> listen;
  std::string dial_only;
  std::optional<double> connect_seconds;
  std::optional<double> silence_seconds;
};
void init(const InitArguments& arguments);

struct CompileArguments {
  std::string model;
  std::string plan;
  std::string session;
  std::string model_owner;
  std::vector<std::string> input_owners;
  std::vector<std::string> recipients;
  std::vector<std::string> columns;
  ModelOptions options;
  std::vector<std::string> dimensions;
};
void compile(const CompileArguments& arguments);

/// What every subcommand takes that plays one role of a session.
struct RoleArguments {
  std::string plan;
  std::string session = "session.toml";
  std::string role;
  std::string key;
  std::string listen;
  std::string material;
};

/// Without a role, all roles run in this process.
struct IntersectArguments : RoleArguments {
  std::vector<std::string> files;
  std::vector<std::string> columns;
  std::vector<std::string> recipients;
  std::string output;
  std::optional<std::int64_t> capacity;
  bool is_count = false;
  bool ignores_case = false;
  Settings settings;
};
void intersect(const IntersectArguments& arguments);

/// For a plan that is a training step.
struct TrainingArguments {
  Schedule schedule;
  std::vector<std::string> learning_rates;
  std::string checkpoints;
  std::string first_state;
  std::string last_state;
  /// Any of these options was given.
  bool is_given = false;
};

struct PreprocessArguments : RoleArguments {
  std::optional<std::int64_t> batch;
  std::int64_t runs = 1;
  std::string steps;
  TrainingArguments training;
};
void preprocess(const PreprocessArguments& arguments);

struct PartyArguments : RoleArguments {
  TrainingArguments training;
  std::string plan_sha256;
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> columns;
  std::vector<std::string> outputs;
  std::string statistics;
  bool trace = false;
  bool allow_plain = false;

  // Only the launcher gives these.
  int listener_descriptor = -1;
  int report_descriptor = -1;
  std::string recording;
  net::LinkShape link;
};
/// Returns the exit status instead of throwing, since it reports a failure at once and may then
/// need a few seconds to tell the other roles.
int take_part(const PartyArguments& arguments);

}  // namespace tercet::command
