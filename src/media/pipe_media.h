#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "media/media_source.h"
#include "stillframe/error.h"

namespace stillframe {

struct PipeOptions {
  /// Of a video, only this many seconds of this track are needed.
  std::optional<double> end{};
  std::optional<int> track{};
  /// Is told once what a pipe that stays open is being read for.
  std::function<void(const Diagnostic&)> on_wait{};
};

/// The user's own file, named by its path. If it is a pipe, this waits until it ends, or until what
/// has arrived can be played up to `options.end`. The video then counts as ending there.
std::shared_ptr<const MediaSource> open_media(const std::filesystem::path& path,
                                              const PipeOptions& options = {});

}  // namespace stillframe
