#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace stillframe {

/// How far one long task has come.
struct Progress {
  enum class Stage { kDownload, kLoad, kDecode, kEncode, kPrefill };

  Stage stage;
  std::string_view subject;  ///< A file or model name; may be empty.
  /// Counts bytes to download and load, pictures to decode and encode, and tokens to prefill.
  std::int64_t done;
  std::int64_t total;
};

/// It is called on the thread that waits for the task, and may be empty.
using ProgressCallback = std::function<void(const Progress&)>;

}  // namespace stillframe
