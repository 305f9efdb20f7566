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
  /// Of its text and the settings, and different for each repeat of a text. It stays the same when
  /// other lines are added, mended or moved.
  std::string key;
  bool mentions_uuid = false;
};

/// The requests of a batch, one to a line. Only their places are kept in memory.
class InputFile {
 public:
  /// `settings` stands for all outside the file that shapes an answer. A line beyond `longest_line`
  /// bytes is listed unread, to be refused in its turn.
  InputFile(const std::filesystem::path& path, const Digest& settings, std::int64_t longest_line);

  /// Without the blank ones.
  const std::vector<InputLine>& lines() const { return lines_; }
  std::string read(const InputLine& line) const;

 private:
  File file_;
  std::vector<InputLine> lines_;
};

}  // namespace stillframe::batch
