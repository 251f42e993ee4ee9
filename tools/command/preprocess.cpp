#include <charconv>
#include <chrono>

#include "base/require.h"
#include "base/text.h"
#include "commands.h"
#include "party/participant.h"
#include "support/console.h"
#include "support/costs.h"
#include "support/party_files.h"

namespace tercet::command {
namespace {

std::optional<training::StepRange> steps_in(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto number = [&](std::string_view digits) {
    std::int64_t step = 0;
    require(std::from_chars(digits.begin(), digits.end(), step).ptr == digits.end() && step > 0,
            "--steps {}: write a number such as 500, or 501-1000 to go on from a checkpoint", text);
    return step;
  };
  const std::size_t dash = text.find('-');
  if (dash == std::string_view::npos) return {{0, number(text)}};
  return {{number(text.substr(0, dash)) - 1, number(text.substr(dash + 1))}};
}

}  // namespace

void preprocess(const PreprocessArguments& arguments) {
  using Clock = std::chrono::steady_clock;
  ProgressBar bar;
  Clock::time_point start;
  const auto on_agreed = [&] {
    print_message("all roles are connected, and agree on what is to be dealt");
    start = Clock::now();
    bar.show(0);
  };
  party::Participant participant({.session = arguments.session,
                                  .role = arguments.role,
                                  .key = arguments.key,
                                  .listen = arguments.listen,
                                  .on_progress = [&](double done) { bar.show(done); },
                                  .on_notice = print_message},
                                 {.on_agreed = on_agreed});
  const runtime::Roster& roster = participant.roster();
  const Plan plan = Plan::load(arguments.plan);
  require(training::is_step(plan) || !arguments.training.is_given,
          "{} is not a training step; leave out the options for training", arguments.plan);
  party::Preprocessing work(participant.session(), participant.self(), plan,
                            {arguments.batch, arguments.runs, arguments.material,
                             steps_in(arguments.steps), schedule_of(arguments.training)});

  const std::string runs = fmt::format("{} run{}", arguments.runs, arguments.runs == 1 ? "" : "s");
  print_message(
      fmt::format("this is the {} {}, in a session of {}\n  {} material for {} {} {}\n"
                  "  plan SHA-256 {}\n  {}",
                  committee::name_of(committee::kind_of(roster, participant.self())),
                  arguments.role, in_words(roster.names()), roster.settings().protocol, runs,
                  arguments.steps.empty() ? "at a batch of" : "of steps", work.need().value,
                  plan.sha256(), roster.trust_statement()));
  print_message("waiting for the other roles");
  participant.preprocess(work);

  bar.erase();
  print_message(fmt::format("done: {:.2f} s, peak memory {}; {}",
                            std::chrono::duration<double>(Clock::now() - start).count(),
                            in_bytes(peak_rss_bytes()),
                            roster.is_holder(participant.self())
                                ? fmt::format("wrote {} to {} ({})", runs, arguments.material,
                                              in_bytes(work.stored_bytes()))
                                : fmt::format("dealt {} and kept nothing", runs)));
}

}  // namespace tercet::command
