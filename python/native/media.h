#pragma once

#include <memory>
#include <stop_token>

#include "media/media_source.h"

namespace stillframe::python {

/// Ends all the requests of one call, and the reading of their files.
struct Cancellation : std::stop_source {};

/// Python's handle to an image or video.
struct Media {
  std::shared_ptr<const MediaSource> media;
};

}  // namespace stillframe::python
