#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "media/media_source.h"
#include "stillframe/error.h"

namespace stillframe {

struct PipeOptions {
  /// If set, only the first `end` seconds of the video's `track` are needed.
  std::optional<double> end{};
  std::optional<int> track{};
  /// Called once if the pipe stays open for two seconds, to tell the user what we are waiting for.
  std::function<void(const Diagnostic&)> on_wait{};
};

/// Opens a path that the local user gave. If it is a pipe, this blocks until the pipe ends, or
/// until enough has arrived to play up to `options.end`. In that case the video is treated as
/// ending there.
std::shared_ptr<const MediaSource> open_media(const std::filesystem::path& path,
                                              const PipeOptions& options = {},
                                              const std::stop_token& stop = {});

}  // namespace stillframe
