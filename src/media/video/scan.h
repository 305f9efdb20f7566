#pragma once

#include "media/probe.h"
#include "media/source.h"

namespace stillframe {

/// Describes a video from its packets and its first frame. A header's frame count and length may be
/// missing or wrong.
MediaInfo scan_video(const Source& source);

}  // namespace stillframe
