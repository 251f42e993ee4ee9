#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/require.h"
#include "base/text.h"
#include "committee/session_file.h"
#include "runtime/roster.h"
#include "tercet/model.h"
#include "tercet/settings.h"

// What the subcommands' options have in common. CLI11 is slow to compile, so only the files that
// declare options include this.

namespace tercet::command {

inline const std::string hidden;  // CLI11 leaves a group without a name out of the help

/// Adds a subcommand, and returns it with the arguments that `action` will be called with.
template <class Arguments, class Action>
std::pair<CLI::App&, Arguments&> add_command(CLI::App& app, const std::string& name,
                                             const std::string& summary, Action action) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand(name, summary);
  command->callback([arguments, action] { action(*arguments); });
  return {*command, *arguments};
}

/// An option that takes one value each time that it is given.
inline CLI::Option* add_repeated(CLI::App& command, const std::string& name,
                                 std::vector<std::string>& values, const std::string& form,
                                 const std::string& help) {
  return command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

/// The options that override which of a model's tensors are secret.
inline void add_secrecy(CLI::App& command, ModelOptions& options) {
  add_repeated(command, "--secret", options.make_secret, "NAME",
               "Hide a tensor that its use would make public");
  add_repeated(command, "--public", options.make_public, "NAME",
               "Publish a tensor that would be secret");
}

/// For a subcommand that loads a model without its inputs.
inline void add_dimensions(CLI::App& command, std::vector<std::string>& dimensions) {
  add_repeated(command, "--dim", dimensions, "NAME=SIZE", "Fix a symbolic dimension");
}

/// For a subcommand that reads tables.
inline void add_columns(CLI::App& command, std::vector<std::string>& columns) {
  add_repeated(command, "--columns", columns, "[NAME=]A,B,...",
               "Take these columns of an input's table, in this order");
}

/// For a subcommand that makes a plan.
inline void add_recorded_columns(CLI::App& command, std::vector<std::string>& columns) {
  add_repeated(command, "--columns", columns, "[NAME=]A,B,...",
               "Publish the names of an input's columns, in the model's order");
}

inline void add_trace(CLI::App& command, bool& trace) {
  command.add_flag("--trace", trace, "Log each instruction's shapes, time, rounds and bytes");
}

/// It goes through the environment, so that the processes of `run` and `bench` follow it too.
inline void add_threads(CLI::App& command) {
  const auto set = [](int count) {
    require(count > 0, "--threads {}: a role needs at least one", count);
    setenv("TERCET_THREADS", std::to_string(count).c_str(), 1);
  };
  command.add_option_function<int>("--threads", set, "The most threads that a role computes on")
      ->type_name("N");
}

/// Of those that keep secrets.
inline std::string protocols_that(
    const std::function<bool(const protocols::ProtocolInfo&)>& are_chosen) {
  return in_words(protocols::protocol_names(
      [&](const auto& info) { return info.is_private() && are_chosen(info); }));
}

/// The shell's completion reads the names from this text.
inline std::string protocol_choices() {
  return fmt::format("One of: {}. The last protects nothing.",
                     fmt::join(protocols::protocol_names(), ", "));
}

/// Every setting but the protocol.
inline void add_common_settings(CLI::App& command, Settings& settings) {
  command
      .add_option_function<int>(
          "--parties",
          [&settings](int count) {
            require(count > 0, "--parties {}: the number of holders must be 2 or more", count);
            settings.holders = count;
          },
          "How many roles hold shares (default 2)")
      ->type_name("N");
  command
      .add_option_function<std::string>(
          "--range",
          [&settings](const std::string& name) { settings.range = runtime::range_named(name); },
          "network (the fastest), wide, or automatic: as wide as the values need")
      ->type_name("NAME");
  command
      .add_option_function<int>(
          "--ring",
          [&settings](int bits) {
            require(bits != 0, "there is no ring of 0 bits");
            settings.ring_bits = bits;
          },
          "Numbers have BITS bits: 8 to 256, or up to 1024 under " +
              protocols_that([](const auto& info) { return info.widest_ring >= 1024; }))
      ->type_name("BITS");
  command
      .add_option("--modulus", settings.modulus,
                  "Compute modulo Q instead, under " +
                      protocols_that(&protocols::ProtocolInfo::takes_any_modulus) +
                      ": 97, 0x61 or 2^127-1")
      ->type_name("Q")
      ->excludes("--ring");
  command
      .add_option_function<int>(
          "--frac-bits",
          [&settings](int bits) {
            require(bits >= 0, "--frac-bits {}: fractional bits cannot be negative", bits);
            settings.frac_bits = bits;
          },
          "Fractional bits of a number (default 16, or 32 in the wide range)")
      ->type_name("F");
  command
      .add_option_function<std::string>(
          "--rounding",
          [&settings](const std::string& name) {
            settings.rounding = committee::rounding_named(name);
          },
          "stochastic (default), or exact: results repeat bit for bit")
      ->type_name("MODE");
  command.add_flag("--guard", settings.guard, "Check ranges on shares, as is the default");
  command
      .add_flag_callback(
          "--no-guard", [&settings] { settings.guard = false; },
          "Check nothing, so that an overflow gives a wrong answer and no error")
      ->excludes("--guard");
  command
      .add_option("--max-abs", settings.max_abs,
                  "Promise that no compared value is larger, which makes comparisons cheaper")
      ->type_name("B");
}

inline void add_settings(CLI::App& command, Settings& settings) {
  command
      .add_option("--protocol", settings.protocol,
                  protocol_choices() + " The default is " + Settings().protocol)
      ->type_name("NAME");
  add_common_settings(command, settings);
}

}  // namespace tercet::command
