#include "onnx/file/import_limits.h"

#include "base/require.h"

namespace tercet::onnx {
namespace {

constexpr std::int64_t most_known = 1 << 28, known_for_a_byte = 8;
constexpr std::int64_t most_listed = 1 << 25;
constexpr std::int64_t most_steps = 1 << 14;

ImportLimits*& alive() {
  thread_local ImportLimits* allowance = nullptr;
  return allowance;
}

void count(std::int64_t& total, std::int64_t more, std::int64_t most,
           fmt::format_string<std::int64_t&> refusal) {
  total += more;
  if (total > most) throw Excess(fmt::format(refusal, most));
}

}  // namespace

ImportLimits::ImportLimits(std::int64_t model_bytes) : bytes_(model_bytes) {
  ensure(alive() == nullptr, "an ONNX import began inside another");
  alive() = this;
}

ImportLimits::~ImportLimits() { alive() = nullptr; }

ImportLimits& ImportLimits::current() {
  ensure(alive() != nullptr, "an ONNX value was made outside an import");
  return *alive();
}

void ImportLimits::add_data_file(const std::filesystem::path& canonical, std::int64_t bytes) {
  if (data_files_.insert(canonical).second) bytes_ += bytes;
}

void ImportLimits::count_known(std::int64_t elements) {
  count(known_, elements, most_known + known_for_a_byte * bytes_,
        "its stored tensors and what follows from them have more than {} numbers, which is the "
        "limit for files of its size; export it with constant folding, or with smaller sizes");
}

void ImportLimits::count_listed(std::int64_t elements) {
  count(listed_, elements, most_listed + bytes_,
        "its plan would list more than {} constants and indices, which is the limit for files of "
        "its size; export it with smaller sizes");
}

void ImportLimits::count_steps(std::int64_t steps) {
  count(steps_, steps, most_steps,
        "its recurrent layers have more than {} steps in all; give it shorter sequences");
}

}  // namespace tercet::onnx
