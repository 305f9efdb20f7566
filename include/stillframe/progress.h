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
  std::int64_t done;         ///< Bytes, bytes, pictures, pictures or tokens, by stage.
  std::int64_t total;
};

/// Called on the thread that started the task. May be empty.
using ProgressCallback = std::function<void(const Progress&)>;

}  // namespace stillframe
