#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/answer_key.h"
#include "tercet/model.h"
#include "tercet/settings.h"

// `tercet cost` and `tercet bench`. Each throws `Error` if it fails. An empty text or list is an
// option that was not given, and the protocol in `settings` is ignored.

namespace tercet::measure {

struct CostArguments {
  /// A model if its name ends in .onnx, and otherwise a plan.
  std::string file;
  ModelOptions options;
  std::vector<std::string> dimensions;
  std::optional<std::int64_t> batch;
  std::vector<std::string> protocols;
  Settings settings;
  std::string link = "lan";
  std::optional<double> round_trip_milliseconds;
  std::optional<double> megabits_per_second;
  bool totals_only = false;
  bool by_layer = false;
  std::string json;
};
void cost(const CostArguments& arguments);

struct BenchArguments {
  std::vector<std::string> workloads;
  std::string model;
  std::vector<std::string> inputs;
  std::vector<std::string> columns;
  std::vector<std::string> protocols;
  Settings settings;
  std::vector<std::string> links;
  int repeats = 3;
  bool floor = false;
  double tolerance = default_tolerance;
  std::string json;
  std::string chart;
};
void bench(const BenchArguments& arguments);

}  // namespace tercet::measure
