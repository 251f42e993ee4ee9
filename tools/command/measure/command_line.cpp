#include "measure/command_line.h"

#include "measure/subcommands.h"
#include "options.h"

namespace tercet::command {
namespace {

/// An option that takes a list, separated by commas or given piece by piece.
void add_list(CLI::App& command, const std::string& name, std::vector<std::string>& values,
              const std::string& help) {
  add_repeated(command, name, values, "NAME[,NAME]", help)->delimiter(',');
}

void add_protocols(CLI::App& command, std::vector<std::string>& protocols, Settings& settings) {
  add_list(command, "--protocol", protocols, protocol_choices() + " The default is all the others");
  add_common_settings(command, settings);
}

}  // namespace

void add_cost(CLI::App& app) {
  auto [command, arguments] = add_command<measure::CostArguments>(
      app, "cost", "Show what a model or plan will cost under each protocol, without data",
      measure::cost);
  command.add_option("MODEL", arguments.file, "An ONNX file whose name ends in .onnx, or a plan")
      ->required()
      ->type_name("");
  command.add_option("--batch", arguments.batch, "The batch size, if it is open (default 1)")
      ->type_name("N");
  add_dimensions(command, arguments.dimensions);
  add_secrecy(command, arguments.options);
  add_protocols(command, arguments.protocols, arguments.settings);
  command.add_option("--link", arguments.link, "lan (default), wan or loopback")->type_name("NAME");
  command
      .add_option("--latency", arguments.round_trip_milliseconds,
                  "The round-trip time, in place of the link's")
      ->type_name("MS");
  command
      .add_option("--bandwidth", arguments.megabits_per_second,
                  "Mbit/s in each direction, in place of the link's")
      ->type_name("MBITS");
  command.add_flag("--totals", arguments.totals_only,
                   "Do not print the tables by kind of operation");
  command.add_flag("--layers", arguments.by_layer, "Also print a line for each layer")
      ->excludes("--totals");
  command.add_option("--json", arguments.json, "Also write everything as JSON")->type_name("FILE");
  command.footer(
      R"(Rounds and bytes are exact. Memory and time are estimates.
lan is 1 Gbit/s with a round trip of 0.5 ms, and wan is 100 Mbit/s with 40 ms.

Examples:
  tercet cost model.onnx --batch 128
  tercet cost bert.onnx --dim sequence_length=128 --protocol beaver
  tercet cost plan.json --latency 80 --bandwidth 500 --totals)");
}

void add_bench(CLI::App& app) {
  auto [command, arguments] = add_command<measure::BenchArguments>(
      app, "bench", "Time the protocols on standard workloads or on a model", measure::bench);
  add_threads(command);
  add_list(command, "--workload", arguments.workloads,
           "relu, multiply, matmul, mlp, lenet, lenet1 (the default set) or resnet18");
  command.add_option("--model", arguments.model, "An ONNX file, in place of the default set")
      ->type_name("FILE");
  command.add_option("--input", arguments.inputs, "A file for each input, as for `tercet run`")
      ->type_name("[NAME=]FILE")
      ->needs("--model");
  add_columns(command, arguments.columns);
  command.get_option("--columns")->needs("--model");
  add_protocols(command, arguments.protocols, arguments.settings);
  add_list(command, "--link", arguments.links, "loopback (default), lan or wan");
  command.add_option("--repeats", arguments.repeats, "Report the median of N runs (default 3)")
      ->type_name("N");
  command
      .add_option("--tolerance", arguments.tolerance,
                  "A result x may be off by T * (1 + |x|) (default 0.01)")
      ->type_name("T");
  command.add_flag("--floor", arguments.floor,
                   "Also give the least time that this machine's best rates allow");
  command.add_option("--json", arguments.json, "Write the results as JSON")->type_name("FILE");
  command.add_option("--chart", arguments.chart, "Draw the online times")->type_name("FILE.svg");
  command.footer(
      R"(Each role is a process on this machine, and they talk TLS. Every result is checked against
floating point, and a wrong one makes the command fail.
lan is 1 Gbit/s with a round trip of 0.5 ms, and wan is 100 Mbit/s with 40 ms.

Examples:
  tercet bench --chart bench.svg
  tercet bench --workload mlp,lenet1 --protocol beaver,fss --link lan,wan
  tercet bench --model model.onnx --input images.npy --json bench.json)");
}

}  // namespace tercet::command
