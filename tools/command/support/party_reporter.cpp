#include "support/party_reporter.h"

#include <fmt/core.h>

#include "base/text.h"
#include "committee/session_file.h"
#include "support/console.h"
#include "support/input_files.h"
#include "support/model_plan.h"
#include "support/report.h"

namespace tercet::command {
namespace {

std::string range_words(const runtime::Roster& roster) {
  const Settings& settings = roster.settings();
  if (!settings.guard) return ", WITHOUT the guard";
  if (roster.widens()) return ", or wider if a value needs it, which all roles then learn";
  if (settings.range == ValueRange::automatic) return "";
  return fmt::format(", the {} range", runtime::name_of(settings.range));
}

class Human final : public PartyReporter {
 public:
  void introduce(const runtime::Roster& roster, RoleId self, const Plan& plan) override {
    const Settings& settings = roster.settings();
    role_ = roster.names()[self.index];
    print_message(fmt::format(
        "this is the {} {}, in a session of {}\n"
        "  {} in {}, {} fractional bits, {} rounding{}{}\n"
        "  plan SHA-256 {}\n{}  {}",
        committee::name_of(committee::kind_of(roster, self)), role_, in_words(roster.names()),
        settings.protocol, roster.without_guard().ring().name(), settings.frac_bits,
        committee::name_of(settings.rounding),
        settings.max_abs > 0 ? fmt::format(", compared values up to {}", settings.max_abs) : "",
        range_words(roster), plan.sha256(), describe_flow(plan) + describe_columns(plan),
        roster.trust_statement()));
    if (!roster.protocol().is_private()) {
      print_message(
          "WARNING: the protocol \"plain\" PROTECTS NOTHING. The other roles will see this role's "
          "inputs in the clear.");
    }
    print_message("waiting for the other roles");
  }

  void notice(const std::string& text) override {
    bar_.erase();
    print_message(text);
  }

  void agreed() override {
    print_message("all roles are connected, and agree on the plan and the settings");
    bar_.show(0);
  }

  void progress(double done) override { bar_.show(done); }

  void succeeded(const RoleCosts& costs, const std::vector<std::string>& outputs) override {
    bar_.erase();
    print_message(fmt::format("done: {}{}", cost_summary(statistics_of({{role_, costs}})),
                              outputs.empty() ? "" : "; wrote " + in_words(outputs)));
  }

  void failed(const Error& error) override {
    bar_.erase();
    print_message(error.what());
  }

 private:
  std::string role_;
  ProgressBar bar_;
};

class Launcher final : public PartyReporter {
 public:
  explicit Launcher(int pipe) : pipe_(pipe) {}

  // The launcher made the session, so neither its terms nor its connections are news.
  void introduce(const runtime::Roster& /*roster*/, RoleId /*self*/,
                 const Plan& /*plan*/) override {}
  void notice(const std::string& /*text*/) override {}

  void agreed() override { report_agreed(pipe_); }

  void progress(double done) override {
    constexpr double step = 0.005;  // each report wakes the launcher, on the roles' cores
    if (done < reported_ + step) return;
    reported_ = done;
    report_progress(pipe_, done);
  }

  void succeeded(const RoleCosts& costs, const std::vector<std::string>& /*outputs*/) override {
    report_success(pipe_, costs);
  }

  void failed(const Error& error) override { report_failure(pipe_, error); }

 private:
  int pipe_;
  double reported_ = 0;
};

}  // namespace

std::unique_ptr<PartyReporter> human_audience() { return std::make_unique<Human>(); }

std::unique_ptr<PartyReporter> launcher_audience(int pipe) {
  return std::make_unique<Launcher>(pipe);
}

}  // namespace tercet::command
