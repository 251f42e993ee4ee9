#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tercet/model.h"

// The subcommands for workers and their clients. Each throws `Error` if it fails. An empty text is
// an option that was not given.

namespace tercet::command {

struct InspectArguments {
  std::string plan;
};
void inspect(const InspectArguments& arguments);

struct WorkerArguments {
  std::string file = "worker.toml";
  /// Only read the file and the store, and say what it means.
  bool check = false;
  bool trace = false;
};
void work(const WorkerArguments& arguments);

/// What every subcommand takes that is a client of workers.
struct ClientArguments {
  std::string session = "session.toml";
  std::string key;
  /// Of what the workers keep.
  std::string name;
};

struct SearchArguments : ClientArguments {
  std::vector<std::string> words;
};
void search(const SearchArguments& arguments);

struct ServeArguments : ClientArguments {
  std::string model;
  std::vector<std::string> clients;
  ModelOptions options;
  std::vector<std::string> dimensions;
  std::vector<std::string> columns;
  /// If it is not 0, the model is a decoder.
  std::int64_t context = 0;
};
void serve(const ServeArguments& arguments);

struct RollbackArguments : ClientArguments {
  /// 0 stands for the version before.
  std::int64_t version = 0;
};
void rollback(const RollbackArguments& arguments);

void refresh(const ClientArguments& arguments);
void erase(const ClientArguments& arguments);

struct ProposeArguments : ClientArguments {
  std::string plan;
  std::string proposal;
};
void propose(const ProposeArguments& arguments);

struct QueryArguments : ClientArguments {
  /// In place of the name: a proposed plan.
  std::string plan;
  std::vector<std::string> inputs;
  std::vector<std::string> columns;
  std::vector<std::string> outputs;
};
void query(const QueryArguments& arguments);

}  // namespace tercet::command
