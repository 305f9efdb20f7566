#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/digest.h"
#include "base/file.h"

namespace stillframe::batch {

struct InputLine {
  int number;  ///< From 1, as an editor counts.
  std::int64_t offset;
  std::int64_t length;
  /// A digest of the line's text and the settings, with a count of its repeats. It stays the same
  /// when other lines are added, edited or moved.
  std::string key;
  bool mentions_uuid = false;
};

/// The requests of a batch, one to a line. Only their offsets are kept in memory.
class InputFile {
 public:
  /// `settings` is a digest of the options that shape an answer. A line of more than `longest_line`
  /// bytes is listed but not read, and is refused when it is run.
  InputFile(const std::filesystem::path& path, const Digest& settings, std::int64_t longest_line);

  /// Blank lines are left out.
  const std::vector<InputLine>& lines() const { return lines_; }
  std::string read(const InputLine& line) const;

 private:
  File file_;
  std::vector<InputLine> lines_;
};

}  // namespace stillframe::batch
