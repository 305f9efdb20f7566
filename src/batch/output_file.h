#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/writable_file.h"
#include "openai/json.h"

namespace stillframe::batch {

/// What a result was made from, beyond its line's key. Each is a digest in hexadecimal, and is
/// empty in a result of format version 1.
struct Provenance {
  std::string model;  ///< Covers the model's files, and the settings that the key does not.
  std::string media;  ///< Covers the content that the line's URLs led to.

  bool operator==(const Provenance&) const = default;
};

/// How a line of results is told from other JSON, which must not be written over.
struct ResultShape {
  std::string_view start;  ///< The first bytes of each line.
  const char* input_key;   ///< Two keys that each line has.
  const char* output_key;
  std::string_view whose;  ///< For an error.
};

/// The results of a batch or of `ask --each`, which are also its record of progress. Each is on
/// disk as soon as it is known, with the key of its input, and they are put in the input's order at
/// the end.
class OutputFile {
 public:
  /// Finds the successes that the file already has for the inputs with these keys. It
  /// changes nothing yet, and refuses a file that holds something other than results.
  OutputFile(const std::filesystem::path& path, std::vector<std::string> keys,
             const ResultShape& shape);

  /// Where results go that no longer answer any input.
  std::filesystem::path aside_path() const { return path_.string() + ".old"; }

  // Any thread may call these.

  /// Nothing if the input has no result.
  std::optional<Provenance> provenance_of(const std::string& key) const;
  /// Whether a file was changed, replaced or moved after the earlier results were last written.
  bool is_newer(const std::filesystem::path& file) const;
  /// Keeps the input's earlier result, and will record this with it.
  void confirm(const std::string& key, const Provenance& provenance);
  /// Marks the input's earlier result as stale.
  void reject(const std::string& key);
  /// A result whose "error" is not null is tried again by the next run.
  void add(const std::string& key, openai::Json result, const Provenance& provenance);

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

  void read_earlier_results(const ResultShape& shape);

  std::filesystem::path path_;
  std::vector<std::string> keys_;
  std::chrono::nanoseconds written_at_{};
  std::vector<Place> others_;
  mutable std::mutex mutex_;
  std::unique_ptr<WritableFile> file_;
  std::int64_t size_ = 0;
  std::unordered_map<std::string, Result> results_;  // By key.
};

}  // namespace stillframe::batch
