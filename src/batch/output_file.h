#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/writable_file.h"
#include "batch/input_file.h"
#include "service/service.h"

namespace stillframe::batch {

/// The results of a batch, which are also its record of progress. Each is on disk as soon as it is
/// known, with the key of its input line, and they are put in the input's order at the end.
class OutputFile {
 public:
  /// Finds the successes that the file already has for these lines, which must outlive this. It
  /// changes nothing yet.
  OutputFile(const std::filesystem::path& path, std::span<const InputLine> lines);

  bool has(const InputLine& line) const;

  /// Leaves just those in the file. Returns where it moved anything else of value.
  std::optional<std::filesystem::path> clear_others();

  /// Any thread may call it.
  void add(const InputLine& line, const std::optional<std::string>& custom_id,
           const service::Outcome& outcome);

  void put_in_order();

 private:
  struct Place {
    std::int64_t offset;
    std::int64_t length;  ///< Without the line break.
  };

  void read_earlier_results();

  std::filesystem::path path_;
  std::span<const InputLine> lines_;
  std::vector<Place> others_;
  mutable std::mutex mutex_;
  std::unique_ptr<WritableFile> file_;
  std::int64_t size_ = 0;
  std::unordered_map<std::string, Place> places_;  // By key.
};

}  // namespace stillframe::batch
