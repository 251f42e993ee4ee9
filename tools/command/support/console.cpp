#include "support/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "base/text.h"

namespace tercet::command {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view erase_line = "\r\033[K";

/// A run goes on even if nobody reads its messages any more.
void write_to_standard_error(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Failure::other, "out of memory; use a smaller batch, or a machine with more"};
  } catch (const std::exception& error) {
    return {Failure::other, error.what()};
  }
}

void print_message(std::string_view message) {
  std::string text = "tercet: ";
  for (std::size_t start = 0; start <= message.size();) {
    const std::size_t end = std::min(message.find('\n', start), message.size());
    text += printable(message.substr(start), end - start) + '\n';
    start = end + 1;
  }
  write_to_standard_error(text);
}

bool is_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string in_bytes(std::int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::array units = {"kB", "MB", "GB", "TB"};
  double size = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; size >= 999.95 && unit + 1 < units.size(); ++unit) size /= 1000;
  return fmt::format("{:.1f} {}", size, units[unit]);
}

std::string cost_summary(const Statistics& statistics) {
  double seconds = 0;
  std::int64_t rounds = 0;
  std::int64_t bytes = 0;
  for (const PhaseCost* phase : {&statistics.input, &statistics.compute, &statistics.output}) {
    seconds += phase->seconds;
    rounds += phase->rounds;
    for (const auto& [role, sent] : phase->bytes_sent) bytes += sent;
  }
  return fmt::format("{:.3f} s, {} round{}, {} sent", seconds, rounds, rounds == 1 ? "" : "s",
                     in_bytes(bytes));
}

ProgressBar::ProgressBar() : enabled_(is_terminal(STDERR_FILENO)) {}

void ProgressBar::show(double done) {
  if (!enabled_) return;
  const Clock::time_point now = Clock::now();
  if (start_ == Clock::time_point()) {
    start_ = now;
    next_drawing_ = now + 300ms;
  }
  if (now < next_drawing_) return;
  next_drawing_ = now + 100ms;

  constexpr int width = 30;
  done = std::clamp(done, 0.0, 1.0);
  const double seconds = std::chrono::duration<double>(now - start_).count();
  std::string line = fmt::format("{}computing [{:<{}}] {:3.0f}%  {:.0f} s", erase_line,
                                 std::string(static_cast<std::size_t>(done * width), '#'), width,
                                 done * 100, seconds);
  if (seconds > 2 && done > 0.02 && done < 1) {
    line += fmt::format(", about {:.0f} s left", seconds * (1 - done) / done);
  }
  write_to_standard_error(line);
  visible_ = true;
}

void ProgressBar::erase() {
  if (visible_) write_to_standard_error(erase_line);
  visible_ = false;
}

}  // namespace tercet::command
