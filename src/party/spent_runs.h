#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace tercet::party {

/// This user's own count of the runs that a holder has spent of one dealing. It is kept apart from
/// the material, so that a copy of that cannot bring a run back. docs/preprocessing.md says where.
class SpentRuns {
 public:
  /// Makes the folder. Refuses one that cannot be written.
  SpentRuns(const std::string& dealing, const std::string& holder);

  /// 0 if there is no record. Refuses a damaged one, since it might be too low.
  std::int64_t count() const;

  /// Durably counts `run` and all before it. Refuses a run that has been counted meanwhile.
  void spend(std::int64_t run) const;

 private:
  std::filesystem::path path_;
};

}  // namespace tercet::party
