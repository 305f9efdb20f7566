#pragma once

#include <chrono>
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
#include "service/outcome.h"

namespace stillframe::batch {

/// What a result was made from, beyond its line's key. Each is a digest in hexadecimal, and is
/// empty in a result of format version 1.
struct Provenance {
  std::string model;  ///< Covers the model's files, and the settings that the key does not.
  std::string media;  ///< Covers the content that the line's URLs led to.

  bool operator==(const Provenance&) const = default;
};

/// The results of a batch, which are also its record of progress. Each is on disk as soon as it is
/// known, with the key of its input line, and they are put in the input's order at the end.
class OutputFile {
 public:
  /// Finds the successes that the file already has for these lines, which must outlive this. It
  /// changes nothing yet, and refuses a file that holds something other than results.
  OutputFile(const std::filesystem::path& path, std::span<const InputLine> lines);

  /// Where results go that no longer answer any line.
  std::filesystem::path aside_path() const { return path_.string() + ".old"; }

  // Any thread may call these.

  /// Nothing if the line has no result.
  std::optional<Provenance> provenance_of(const InputLine& line) const;
  /// Whether a file was changed, replaced or moved after the earlier results were last written.
  bool is_newer(const std::filesystem::path& file) const;
  /// Keeps the line's earlier result, and will record this with it.
  void confirm(const InputLine& line, const Provenance& provenance);
  /// Marks the line's earlier result as stale.
  void reject(const InputLine& line);
  void add(const InputLine& line, const std::optional<std::string>& custom_id,
           const service::Outcome& outcome, const Provenance& provenance);

  /// Moves every result that is not kept to `aside_path`. Returns whether there were any.
  bool clear_others();
  void put_in_order();

 private:
  struct Place {
    std::int64_t offset;
    std::int64_t length;  ///< Without the line break.
  };

  struct Result {
    Place place;
    Provenance provenance;
    bool is_recorded = true;  ///< Whether the line on disk already states `provenance`.
  };

  void read_earlier_results();

  std::filesystem::path path_;
  std::span<const InputLine> lines_;
  std::chrono::nanoseconds written_at_{};
  std::vector<Place> others_;
  mutable std::mutex mutex_;
  std::unique_ptr<WritableFile> file_;
  std::int64_t size_ = 0;
  std::unordered_map<std::string, Result> results_;  // By key.
};

}  // namespace stillframe::batch
