#include "worker_commands.h"

#include "options.h"
#include "worker_arguments.h"

namespace tercet::command {
namespace {

void add_client(CLI::App& command, ClientArguments& arguments) {
  command
      .add_option("--session", arguments.session,
                  "The workers' session file (default session.toml)")
      ->type_name("FILE");
  command.add_option("--key", arguments.key, "This client's private key")
      ->required()
      ->type_name("FILE");
}

void add_worker(CLI::App& app) {
  auto [command, arguments] = add_command<WorkerArguments>(
      app, "worker", "Be a long-running holder or provider, for clients with known keys", work);
  add_threads(command);
  command.add_option("FILE", arguments.file, "This worker's file (default worker.toml)")
      ->type_name("");
  command.add_flag("--check", arguments.check,
                   "Only say what the file allows, and check the store");
  add_trace(command, arguments.trace);
  command.footer(R"(It runs until SIGTERM or Ctrl-C, and reads its file again on SIGHUP.
A small file, with paths from its own folder:

  version = 1
  key = "alice.key"

  [[committee]]
  name = "research"
  session = "session.toml"

  [[client]]
  name = "analyst"
  key = "ed25519:..."

  [[data]]
  name = "ages"
  file = "ages.csv"
  committees = ["research"])");
}

void add_inspect(CLI::App& app) {
  auto [command, arguments] = add_command<InspectArguments>(
      app, "inspect", "Show what a plan computes and who learns what, before you approve it",
      inspect);
  command.add_option("PLAN", arguments.plan, "A plan's file")->required()->type_name("");
  command.footer("Example:\n  tercet inspect plan.json");
}

void add_propose(CLI::App& app) {
  auto [command, arguments] = add_command<ProposeArguments>(
      app, "propose", "Tie a plan to the workers' data and to your key, for the owners to approve",
      propose);
  command.add_option("PLAN", arguments.plan, "A plan's file")->required()->type_name("");
  command.add_option("-o,--output", arguments.proposal, "Where to write the proposal")
      ->required()
      ->type_name("FILE");
  add_client(command, arguments);
  command.footer("Example:\n  tercet propose plan.json --key analyst.key -o proposal.json");
}

void add_search(CLI::App& app) {
  auto [command, arguments] = add_command<SearchArguments>(
      app, "search", "List the workers' published data, and the models that you may query", search);
  command.add_option("WORD", arguments.words, "A tag, or part of a name or description")
      ->type_name("");
  add_client(command, arguments);
  command.footer("Example:\n  tercet search --key analyst.key blood pressure");
}

void add_serve(CLI::App& app) {
  auto [command, arguments] = add_command<ServeArguments>(
      app, "serve", "Share a model with the workers once, for clients to query", serve);
  command.add_option("MODEL", arguments.model, "An ONNX file")->required()->type_name("");
  command.add_option("--name", arguments.name, "Default: the file's name without .onnx")
      ->type_name("NAME");
  add_repeated(command, "--client", arguments.clients, "NAME",
               "Who may query it besides you; '*' for all (default: as before)");
  add_client(command, arguments);
  add_recorded_columns(command, arguments.columns);
  add_secrecy(command, arguments.options);
  add_repeated(command, "--dim", arguments.dimensions, "NAME=SIZE", "Fix a symbolic dimension");
  command
      .add_option("--context", arguments.context,
                  "Serve a decoder for `tercet generate`, for texts of up to so many tokens")
      ->type_name("TOKENS")
      ->check(CLI::PositiveNumber.description(""))
      ->excludes("--dim", "--columns");
  command.footer(
      R"(The workers learn the model's structure, and no weight. Serving a name again makes its
next version, which must have the same inputs and outputs. `tercet rollback` undoes that.

Examples:
  tercet serve model.onnx --key owner.key --name digits --client clinic
  tercet serve gpt2/model.onnx --key owner.key --name gpt2 --client clinic --context 256)");
}

void add_query(CLI::App& app) {
  auto [command, arguments] = add_command<QueryArguments>(
      app, "query", "Run a served model or an approved plan, and get the only copy of its answer",
      query);
  command.add_option("NAME", arguments.name, "A served model")->type_name("");
  command.add_option("--plan", arguments.plan, "A plan on the workers' data, in place of NAME")
      ->type_name("FILE");
  add_repeated(command, "--input", arguments.inputs, "[NAME=]FILE",
               "A .npy or .csv file for each input");
  add_columns(command, arguments.columns);
  add_repeated(command, "--output", arguments.outputs, "[NAME=]FILE",
               "A .npy or .csv file for each wanted output")
      ->required();
  add_client(command, arguments);
  command.footer(R"(Examples:
  tercet query digits --key clinic.key --input images.npy --output logits.npy
  tercet query --plan proposal.json --key analyst.key --output mean=m.csv --output variance=v.csv)");
}

void add_rollback(CLI::App& app) {
  auto [command, arguments] = add_command<RollbackArguments>(
      app, "rollback", "Serve a model's earlier version again", rollback);
  command.add_option("NAME", arguments.name, "What you serve")->required()->type_name("");
  command.add_option("--to", arguments.version, "The version to serve (default: the one before)")
      ->type_name("VERSION");
  add_client(command, arguments);
  command.footer("Example:\n  tercet rollback digits --key owner.key");
}

void add_upkeep(CLI::App& app, const std::string& name, const std::string& summary,
                void (*action)(const ClientArguments&)) {
  auto [command, arguments] = add_command<ClientArguments>(app, name, summary, action);
  command.add_option("NAME", arguments.name, "What you served or saved")->required()->type_name("");
  add_client(command, arguments);
  command.footer(fmt::format("Example:\n  tercet {} digits --key owner.key", name));
}

}  // namespace

void add_worker_commands(CLI::App& app) {
  add_worker(app);
  add_search(app);
  add_propose(app);
  add_inspect(app);
  add_serve(app);
  add_query(app);
  add_rollback(app);
  add_upkeep(app, "refresh", "Have the workers replace saved shares with fresh ones", refresh);
  add_upkeep(app, "erase", "Have the workers delete saved shares", erase);
}

}  // namespace tercet::command
