// The command line.

#include <CLI/CLI.hpp>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/require.h"
#include "commands.h"
#include "committee/handshake.h"
#include "measure/command_line.h"
#include "options.h"
#include "support/console.h"
#include "worker_commands.h"

namespace tercet::command {
namespace {

void add_run(CLI::App& app) {
  auto [command, arguments] = add_command<RunArguments>(
      app, "run", "Try a model on this machine, with each role as its own process", run);
  command.add_option("MODEL", arguments.model, "An ONNX file")->required()->type_name("");
  command
      .add_option("--input", arguments.inputs,
                  "A .npy, .npz, .csv, .png or .jpg file for each input")
      ->type_name("[NAME=]FILE");
  add_columns(command, arguments.columns);
  command.add_option("--output", arguments.outputs, "A .npy or .csv file for each wanted output")
      ->type_name("[NAME=]FILE")
      ->required();
  command.add_option("--stats", arguments.statistics, "Write time, rounds and bytes as JSON")
      ->type_name("FILE");
  add_trace(command, arguments.trace);
  add_threads(command);
  add_secrecy(command, arguments.options);
  add_settings(command, arguments.settings);
  command.footer(
      R"(The first holder owns the model. The second owns the inputs and receives the outputs.
NAME= can be left out where only one name fits.

Examples:
  tercet run model.onnx --input images.npy --output logits.npy
  tercet run model.onnx --input patients.csv --columns age,bmi,bp --output risk.csv
  tercet run model.onnx --input photo.jpg:imagenet --output logits.csv
  tercet run model.onnx --input a=a.csv --input b=b.csv --output y.csv --parties 3)");
}

void add_check(CLI::App& app, int& status) {
  auto [command, arguments] = add_command<CheckArguments>(
      app, "check", "Find out in the clear whether a ring and precision suit a model",
      [&status](const CheckArguments& given) {
        if (!check_model(given)) status = static_cast<int>(Failure::range);
      });
  command.add_option("MODEL", arguments.model, "An ONNX file, or a plan whose name ends in .json")
      ->required()
      ->type_name("");
  command.add_option("--input", arguments.inputs, "A sample for each input, as for `tercet run`")
      ->type_name("[NAME=]FILE");
  add_columns(command, arguments.columns);
  command
      .add_option("--tolerance", arguments.tolerance,
                  "A layer may be off by T times its largest number (default 0.003)")
      ->type_name("T");
  command.add_flag("--layers", arguments.by_layer, "Print every layer, and not only a summary");
  command.add_option("--json", arguments.json, "Also write everything as JSON")->type_name("FILE");
  add_secrecy(command, arguments.options);
  add_settings(command, arguments.settings);
  command.footer(
      R"(It computes in fixed point beside floating point, and shows the range, headroom and error of the
layers that matter most. If the settings will not do, it searches for some that will, and exits
with status 4. Nothing is encrypted and values are printed, so use only a model and a sample that
you may see.

Examples:
  tercet check model.onnx --input images.npy
  tercet check model.onnx --input images.npy --ring 32 --frac-bits 10)");
}

void add_demo(CLI::App& app) {
  app.add_subcommand("demo", "Classify a few built-in images without the model's owner seeing them")
      ->callback(demo);
}

void add_keygen(CLI::App& app) {
  auto [command, arguments] = add_command<KeygenArguments>(
      app, "keygen", "Make a role's private key, and print its public key", keygen);
  command.add_option("FILE", arguments.file, "The private key; it is never replaced")
      ->required()
      ->type_name("");
  command.add_flag("--show", arguments.show, "Only print the public key of an existing FILE");
  command.footer(R"(Examples:
  tercet keygen alice.key
  tercet keygen --show alice.key)");
}

void add_init(CLI::App& app) {
  auto [command, arguments] = add_command<InitArguments>(
      app, "init", "Write a session file: the roles, their keys and the settings", init);
  command.add_option("FILE", arguments.file, "Default session.toml; it is never replaced")
      ->type_name("");
  add_repeated(command, "--holder", arguments.holders, "ROLE",
               "Once for each holder, in order (default alice and bob)");
  command.add_option("--provider", arguments.provider, "The provider's name (default provider)")
      ->type_name("ROLE");
  add_repeated(command, "--key", arguments.keys, "ROLE=KEY", "A role's public key");
  add_repeated(command, "--address", arguments.addresses, "ROLE=HOST:PORT",
               "Where the others dial a role");
  add_repeated(command, "--listen", arguments.listen, "ROLE=HOST:PORT",
               "Where a role listens, if not at its address");
  command.add_option("--dial-only", arguments.dial_only, "The role that accepts no connections")
      ->type_name("ROLE");
  add_settings(command, arguments.settings);
  command.get_option("--range")->each(
      [&given = arguments.has_range](const std::string&) { given = true; });
  command.get_option("--parties")->excludes("--holder");
  command
      .add_option("--connect-timeout", arguments.connect_seconds,
                  "How long to wait for the others to start (default 120)")
      ->type_name("SECONDS");
  command
      .add_option("--silence-timeout", arguments.silence_seconds,
                  "How long a connected role may be silent (default 30)")
      ->type_name("SECONDS");
  command.footer(
      R"text(A key or address that is not given is written as a placeholder, to be replaced in an editor.

Examples:
  tercet init
  tercet init --key alice="$(cat alice.pub)" --address alice=alice.example.org:7001 \
              --key bob="$(cat bob.pub)" --dial-only bob \
              --key provider="$(cat provider.pub)" --address provider=provider.example.org:7001)text");
}

void add_compile(CLI::App& app) {
  auto [command, arguments] = add_command<CompileArguments>(
      app, "compile", "Turn a model into a public plan, with no weight in it", compile);
  command.add_option("MODEL", arguments.model, "An ONNX file")->required()->type_name("");
  command.add_option("-o,--output", arguments.plan, "Where to write the plan")
      ->required()
      ->type_name("PLAN");
  command.add_option("--session", arguments.session, "Take the holders' names from a session file")
      ->type_name("FILE");
  command
      .add_option("--model-owner", arguments.model_owner,
                  "Who brings the model (default: the first holder, or alice)")
      ->type_name("ROLE");
  add_repeated(command, "--input-owner", arguments.input_owners, "[NAME=]ROLE",
               "Who brings an input (default: the second holder, or bob)");
  add_repeated(command, "--recipient", arguments.recipients, "[NAME=]ROLE[,ROLE...]",
               "Who learns an output (default: the second holder, or bob)");
  add_secrecy(command, arguments.options);
  add_recorded_columns(command, arguments.columns);
  add_dimensions(command, arguments.dimensions);
  command.footer(
      R"(An owner or recipient without NAME= is for all inputs or outputs that are not named.

Examples:
  tercet compile model.onnx -o plan.json --session session.toml
  tercet compile model.onnx -o plan.json --columns age,bmi,bp
  tercet compile model.onnx -o plan.json --input-owner income=carol --recipient bob,carol)");
}

void add_role(CLI::App& command, RoleArguments& arguments) {
  command.add_option("--session", arguments.session, "The session file (default session.toml)")
      ->type_name("FILE");
  command.add_option("--role", arguments.role, "This role's name in the session file")
      ->required()
      ->type_name("ROLE");
  command.add_option("--key", arguments.key, "This role's private key")
      ->required()
      ->type_name("FILE");
  command.add_option("--listen", arguments.listen, "Listen here, whatever the session file says")
      ->type_name("HOST:PORT");
  add_threads(command);
}

void add_intersect(CLI::App& app) {
  auto [command, arguments] = add_command<IntersectArguments>(
      app, "intersect", "Find the identifiers that two files have in common, and show no others",
      intersect);
  command.add_option("FILE", arguments.files, "A list in a .txt file, or a table")->type_name("");
  add_repeated(command, "--column", arguments.columns, "NAME",
               "The column that has the identifiers");
  command.add_flag("--count", arguments.is_count, "Give only the number of matches");
  command.add_flag("--ignore-case", arguments.ignores_case, "Take the letters A to Z for a to z");
  command.add_option("-o,--output", arguments.output, "A CSV file (default: standard output)")
      ->type_name("FILE");
  command
      .add_option("--capacity", arguments.capacity,
                  "A public bound on their number (default: a power of two)")
      ->type_name("N")
      ->check(CLI::PositiveNumber.description(""));
  add_repeated(command, "--recipient", arguments.recipients, "ROLE",
               "Who learns the answer (default: both owners)");
  add_role(command, arguments);
  CLI::Option *role = command.get_option("--role")->required(false),
              *key = command.get_option("--key")->required(false);
  role->needs(key);
  key->needs(role);
  command
      .add_option("--protocol", arguments.settings.protocol,
                  "For two files; else the session file has it")
      ->type_name("NAME")
      ->excludes(role);
  command.footer(R"(With two files, all roles run on this machine.

Examples:
  tercet intersect ours.csv theirs.csv --column email --ignore-case
  tercet intersect ours.txt theirs.txt --count

On three machines:
  tercet intersect ours.csv --column id --role alice --key alice.key --output matches.csv
  tercet intersect theirs.csv --column patient --role bob --key bob.key --output matches.csv
  tercet intersect --role provider --key provider.key)");
}

void for_training(CLI::Option* option, const std::string& form, TrainingArguments& arguments) {
  option->type_name(form)->group("For a training step");
  option->each([&](const std::string& /*value*/) { arguments.is_given = true; });
}

/// The options on which what a step is dealt depends.
void add_rates_and_order(CLI::App& command, TrainingArguments& arguments) {
  for_training(add_repeated(command, "--learning-rate", arguments.learning_rates, "",
                            "The rate from that step on (default: the plan's)"),
               "[STEP=]RATE", arguments);
  for_training(
      command.add_option("--order", arguments.schedule.order,
                         "Picks the public order of rows, and dropout's masks (default 0)"),
      "NUMBER", arguments);
}

void add_preprocess(CLI::App& app) {
  auto [command, arguments] = add_command<PreprocessArguments>(
      app, "preprocess", "Deal material ahead of time, so that the provider can stay away",
      preprocess);
  command.add_option("PLAN,--plan", arguments.plan, "The plan that all roles agreed on")
      ->required()
      ->type_name("");
  add_role(command, arguments);
  command.add_option("--batch", arguments.batch, "The batch size, if the plan leaves it open")
      ->type_name("B");
  command.add_option("--runs", arguments.runs, "How many runs to deal for (default 1)")
      ->type_name("N");
  command.add_option("--material", arguments.material, "A holder's new store; never replaced")
      ->type_name("FILE");
  for_training(command.add_option("--steps", arguments.steps, "The steps of one run"),
               "[FIRST-]LAST", arguments.training);
  add_rates_and_order(command, arguments.training);
  command.footer("For " + protocols_that([](const auto& info) {
                   return info.provider == protocols::Provider::deals;
                 }) +
                 R"(. Every role runs it, and needs no model or input. Afterwards the holders
alone run `tercet party --material FILE`, once for each run.

Example, on three machines:
  tercet preprocess plan.json --batch 128 --runs 10 --role alice --key alice.key --material a.store
  tercet preprocess plan.json --batch 128 --runs 10 --role bob --key bob.key --material b.store
  tercet preprocess plan.json --batch 128 --runs 10 --role provider --key provider.key)");
}

void add_training(CLI::App& command, TrainingArguments& arguments) {
  Schedule& schedule = arguments.schedule;
  const auto as = [&](CLI::Option* option, const std::string& form) {
    for_training(option, form, arguments);
  };
  as(command.add_option("--state", arguments.first_state,
                        "The first values that this role brings, as NAME.npy"),
     "FOLDER");
  as(command.add_option("--trained", arguments.last_state, "Where to write those that it receives"),
     "FOLDER");
  as(command.add_option("--epochs", schedule.epochs, "How often to take each row (default 1)"),
     "N");
  add_rates_and_order(command, arguments);
  as(command.add_flag_callback(
         "--no-shuffle", [&schedule] { schedule.shuffle = false; }, "Take the rows as they stand"),
     "");
  as(command.add_option("--checkpoints", arguments.checkpoints,
                        "Keep this holder's shares here, and resume from them"),
     "FOLDER");
  as(command.add_option("--checkpoint-every", schedule.steps_between_checkpoints, "Default 100"),
     "STEPS");
}

void add_party(CLI::App& app, int& status) {
  auto [command, arguments] = add_command<PartyArguments>(
      app, "party", "Be one role of an agreed job: a holder or the provider",
      [&status](const PartyArguments& given) { status = take_part(given); });
  command.add_option("PLAN", arguments.plan, "The plan that all roles agreed on")
      ->required()
      ->type_name("");
  add_role(command, arguments);
  command.add_option("--plan-sha256", arguments.plan_sha256, "Run only the plan with this SHA-256")
      ->type_name("DIGEST");
  command.add_option("--model", arguments.model, "The ONNX file, if this role owns the model")
      ->type_name("FILE");
  command.add_option("--input", arguments.inputs, "A file for each input that this role brings")
      ->type_name("[NAME=]FILE");
  add_columns(command, arguments.columns);
  command.add_option("--output", arguments.outputs, "A file for each output that it receives")
      ->type_name("[NAME=]FILE");
  command
      .add_option("--material", arguments.material,
                  "Spend a run from `tercet preprocess`, with no provider")
      ->type_name("FILE");
  command.add_option("--stats", arguments.statistics, "Write this role's costs as JSON")
      ->type_name("FILE");
  command.add_flag("--allow-plain", arguments.allow_plain,
                   "Accept the protocol plain, under which the first holder sees all inputs");
  add_trace(command, arguments.trace);
  add_training(command, arguments.training);
  command.add_option("--listener-descriptor", arguments.listener_descriptor)->group(hidden);
  command.add_option("--report-descriptor", arguments.report_descriptor)->group(hidden);
  command.add_option("--record-received", arguments.recording)->group(hidden);
  command.add_option("--link-round-trip", arguments.link.round_trip_seconds)->group(hidden);
  command.add_option("--link-bandwidth", arguments.link.bits_per_second)->group(hidden);
  command.footer(R"(The roles may start in any order.

Example, on three machines:
  tercet party plan.json --role alice --key alice.key --model model.onnx
  tercet party plan.json --role bob --key bob.key --input images.npy --output logits.npy
  tercet party plan.json --role provider --key provider.key

Training, with the same --epochs, --learning-rate and --order at every role:
  tercet party step.json --role alice --key alice.key --input x=x.npy --input y=y.npy --epochs 3 \
               --state first --trained last --output loss.csv --checkpoints checkpoints)");
}

/// The Python package's command has it, since that can use the library `tokenizers`.
void add_generate(CLI::App& app) {
  const std::string mend =
      "Install Tercet's Python package with its extra `generate`, and run that package's "
      "`tercet`,\n"
      "or `python -m tercet generate`.";
  app.add_subcommand("generate", "Continue a secret prompt with a secret language model")
      ->allow_extras()
      ->footer(mend + "\n\nExample:\n  tercet generate gpt2 \"Once upon a time\" --max-tokens 32")
      ->callback([mend] { refuse("this program has no tokenizer. {}", mend); });
}

[[noreturn]] void refuse_usage(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (!chosen.empty()) {
    const std::string_view text = error.what();
    // --input and --output take several values, and so swallow what follows them.
    const bool is_swallowed = text == "MODEL is required" || text == "PLAN is required";
    refuse("{}{}; see `tercet {} --help`", text, is_swallowed ? ", before the options" : "",
           chosen[0]->get_name());
  }
  if (app.remaining_size() == 0) refuse("a subcommand is missing\n{}", app.help());
  refuse("there is no subcommand {}; see `tercet --help`", app.remaining().front());
}

int run_command_line(int count, char** words) {
  int status = 0;
  CLI::App app("Tercet computes on data that no single machine sees.", "tercet");
  app.set_version_flag("--version", fmt::format("tercet {}", committee::program_version()));
  app.require_subcommand(1);
  app.get_formatter()->column_width(34);
  add_demo(app);
  add_run(app);
  add_generate(app);
  add_check(app, status);
  add_keygen(app);
  add_init(app);
  add_compile(app);
  add_party(app, status);
  add_preprocess(app);
  add_intersect(app);
  add_worker_commands(app);
  add_cost(app);
  add_bench(app);
  app.footer(
      R"(Start with `tercet demo`, then try your own model with `tercet check` and `tercet run`.
Between organisations, use keygen, init, compile and party, in that order.
For workers that keep running, use worker, and then serve and query.
`tercet SUBCOMMAND --help` has examples.

Exit status: 0 done; 2 refused, before any secret left its owner; 3 a peer or the network
failed; 4 a value left its range; 5 a holder was caught cheating; 1 anything else.)");
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse_usage(app, error);
  }
  if (std::fflush(stdout) != 0) {
    fail(Failure::other, "cannot write to standard output: {}", std::strerror(errno));
  }
  return status;
}

}  // namespace
}  // namespace tercet::command

int main(int count, char** words) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a write past `ulimit -f` fails, and is reported
  try {
    return tercet::command::run_command_line(count, words);
  } catch (...) {
    const tercet::Error error = tercet::command::current_error();
    tercet::command::print_message(error.what());
    return static_cast<int>(error.failure());
  }
}
