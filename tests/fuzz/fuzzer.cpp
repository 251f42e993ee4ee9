// libFuzzer's entry points. TERCET_FUZZ names the target, whose seeds go into the folder that is
// the last argument. tools/fuzz.sh runs it.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/files.h"
#include "fuzz/targets.h"
#include "tercet/error.h"

namespace {

const tercet::fuzz::Target& target() {
  const char* name = std::getenv("TERCET_FUZZ");
  static const tercet::fuzz::Target& chosen =
      tercet::fuzz::targets().at(name != nullptr ? name : "");
  return chosen;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  const std::filesystem::path folder = (*words)[*count - 1];
  if (!std::filesystem::is_directory(folder)) return 0;
  for (int number = 0; const std::string& seed : target().seeds())
    tercet::write_file(folder / ("seed" + std::to_string(number++)), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    target().parse({reinterpret_cast<const char*>(data), size});
  } catch (const tercet::Error& error) {
    if (error.failure() == tercet::Failure::other) throw;  // an internal error, and no refusal
  }
  return 0;
}
