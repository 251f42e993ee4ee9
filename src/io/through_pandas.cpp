#include "io/through_pandas.h"

#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "base/files.h"
#include "base/require.h"
#include "base/text.h"

namespace tercet::io {
namespace {

/// If it fails, its last line says why. The index keeps a row of missing values from looking empty.
constexpr const char* converter = R"(
import csv, sys, warnings
warnings.simplefilter("ignore")
sys.stdout.reconfigure(encoding="utf-8", newline="")
path, sheet = sys.argv[1:]
try:
    import pandas as pd
    with open(path, "rb") as file:
        is_workbook = path.lower().endswith(".xlsx")
        if is_workbook:
            sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False)
            names = [name for name in sheets if sheets[name].size and sheet in ("", name)]
            if len(names) != 1:
                raise ValueError(f"add :sheet=NAME to its name, with one of {list(sheets)}")
            frame = sheets[names[0]]
        else:
            frame = pd.read_parquet(file, dtype_backend="pyarrow").reset_index()
    frame = frame.astype(object).where(frame.notna(), "")
    frame.to_csv(sys.stdout, header=not is_workbook, index=False, quoting=csv.QUOTE_NONNUMERIC)
except ImportError:
    print("\nit needs pandas, pyarrow and openpyxl; install them, or save it as CSV", end="")
    sys.exit(1)
except Exception as error:
    print("\n" + " ".join(str(error).split()), end="")
    sys.exit(1)
)";

}  // namespace

bool needs_pandas(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".parquet" || extension == ".pq" || extension == ".xlsx";
}

std::string csv_from_pandas(const std::filesystem::path& path, const std::string& sheet) {
  const char* chosen = std::getenv("TERCET_PYTHON");
  // With -P, no module is taken from the current folder.
  const std::array<const char*, 7> words{chosen != nullptr ? chosen : "python3",
                                         "-P",
                                         "-c",
                                         converter,
                                         path.c_str(),
                                         sheet.c_str(),
                                         nullptr};
  std::array<int, 2> ends{};
  ensure(pipe2(ends.data(), O_CLOEXEC) == 0, "a pipe cannot be made");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writing.number(), STDOUT_FILENO);
  pid_t child = 0;
  const int cause = posix_spawnp(&child, words[0], &actions, nullptr,
                                 const_cast<char* const*>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(cause == 0,
          "it needs Python, and {} cannot be started: {}; set TERCET_PYTHON, or save it as CSV",
          words[0], as_clause(std::strerror(cause)));
  writing = Descriptor();

  std::string text;
  std::array<char, 1 << 16> block{};
  for (ssize_t count = 0; (count = read(reading.number(), block.data(), block.size())) != 0;) {
    ensure(count > 0 || errno == EINTR, "a pipe cannot be read");
    if (count > 0) text.append(block.data(), count);
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) return text;
  const bool has_said_why = WIFEXITED(status) && WEXITSTATUS(status) == 1 && !text.empty();
  refuse("{}", has_said_why ? printable(text.substr(text.rfind('\n') + 1), 400)
                            : fmt::format("{} failed; it must be Python 3.11 or newer", words[0]));
}

}  // namespace tercet::io
