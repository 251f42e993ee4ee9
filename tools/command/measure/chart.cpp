#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "measure/bench_report.h"
#include "measure/table.h"
#include "protocols/registry.h"
#include "support/console.h"

namespace tercet::measure {
namespace {

// In pixels.
constexpr int margin = 20;
constexpr int letter_width = 8;
constexpr int protocol_width = 76;
constexpr int top = 96;
constexpr int bar_pitch = 18;
constexpr int bar_height = 14;
constexpr int group_gap = 18;
constexpr int label_width = 130;

/// Okabe and Ito's colours, which stay apart for the colour-blind, in the order of the protocols.
constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#999999"};

const char* colour_of(const std::string& protocol) {
  const auto place = &protocols::protocol_named(protocol) - protocols::all_protocols().data();
  return colours[static_cast<std::size_t>(place) % colours.size()];
}

/// Anything but printable ASCII becomes "?", since a file's name need not be valid in XML.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '&' || letter == '<' || letter == '>') {
      result += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      result += letter >= ' ' && letter <= '~' ? letter : '?';
    }
  }
  return result;
}

std::string text_at(int x, int y, std::string_view style, std::string_view text) {
  return fmt::format("<text x=\"{}\" y=\"{}\" {}>{}</text>\n", x, y, style, escaped(text));
}

/// The values that `key` takes, in the order in which they first appear.
template <class Key>
std::vector<std::string> distinct(std::span<const Result> results, Key key) {
  std::vector<std::string> values;
  for (const Result& result : results) {
    if (std::ranges::count(values, key(result)) == 0) values.push_back(key(result));
  }
  return values;
}

int place_of(const std::vector<std::string>& values, const std::string& value) {
  return static_cast<int>(std::ranges::find(values, value) - values.begin());
}

class Chart {
 public:
  explicit Chart(std::span<const Result> results)
      : results_(results),
        titles_(distinct(results, [](const Result& one) { return one.title; })),
        links_(distinct(results, [](const Result& one) { return describe(one.link); })),
        protocols_(distinct(results, [](const Result& one) { return one.settings.protocol; })),
        longest_bar_(links_.size() == 1 ? 400 : 170) {
    const std::size_t letters = std::ranges::max(titles_, {}, &std::string::size).size();
    left_ = margin + letter_width * static_cast<int>(letters) + protocol_width;
  }

  std::string svg() const {
    const int width = column_at(static_cast<int>(links_.size())) + margin;
    const int height = group_at(static_cast<int>(titles_.size()));
    std::string text = fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" "
        "viewBox=\"0 0 {0} {1}\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" "
        "fill=\"#222\">\n<title>Online time by workload, link and protocol</title>\n"
        "<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n",
        width, height);
    text += headings(width);
    for (const Result& result : results_) text += bar(result);
    return text + "</svg>\n";
  }

 private:
  int column_at(int link) const { return left_ + link * (longest_bar_ + label_width); }
  int group_at(int title) const {
    return top + title * (static_cast<int>(protocols_.size()) * bar_pitch + group_gap);
  }

  std::string headings(int width) const {
    constexpr std::string_view bold = R"(font-weight="bold")";
    std::string text = text_at(margin, 30, R"(font-size="16" font-weight="bold")",
                               "Online time and bytes sent, with live dealing");
    text += text_at(margin, 49, R"(fill="#666")",
                    "Shorter is better. Each group of bars has its own linear scale.");
    for (const std::string& link : links_) {
      text += text_at(column_at(place_of(links_, link)), top - group_gap, bold, link);
    }
    for (const std::string& title : titles_) {
      const int y = group_at(place_of(titles_, title));
      text += fmt::format("<path d=\"M{} {}H{}\" stroke=\"#ddd\"/>\n", margin,
                          y - group_gap / 2 - 2, width - margin);
      text += text_at(margin, y + bar_height - 3, bold, title);
      for (const std::string& protocol : protocols_) {
        text += text_at(left_ - 8, y + place_of(protocols_, protocol) * bar_pitch + bar_height - 3,
                        R"(text-anchor="end" fill="#666")", protocol);
      }
    }
    return text;
  }

  std::string bar(const Result& result) const {
    double slowest = 1e-9;
    for (const Result& other : results_) {
      if (other.title != result.title || other.link.name != result.link.name) continue;
      slowest = std::max(slowest, median(other.online_seconds));
    }
    const double seconds = median(result.online_seconds);
    const int length = std::max(static_cast<int>(longest_bar_ * seconds / slowest), 1);
    const int x = column_at(place_of(links_, describe(result.link)));
    const int y = group_at(place_of(titles_, result.title)) +
                  place_of(protocols_, result.settings.protocol) * bar_pitch;
    const std::string label =
        result.accuracy.is_correct()
            ? fmt::format("{}, {}", in_time(seconds), command::in_bytes(result.bytes))
            : "wrong result";
    return fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" fill=\"{}\"/>\n", x, y,
                       length, bar_height, colour_of(result.settings.protocol)) +
           text_at(x + length + 6, y + bar_height - 3, R"(font-size="11")", label);
  }

  std::span<const Result> results_;
  std::vector<std::string> titles_, links_, protocols_;
  int longest_bar_;
  int left_ = 0;
};

}  // namespace

std::string chart_of(std::span<const Result> results) { return Chart(results).svg(); }

}  // namespace tercet::measure
