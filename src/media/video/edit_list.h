#pragma once

#include <span>
#include <string_view>

#include "media/video/index.h"

namespace stillframe {

/// Applies an MP4 edit list: stores it in the index, and hides the frames that no edit shows. Fails
/// if an edit goes backwards in the recording, with an error that starts with `name`.
void apply_edits(std::string_view name, std::span<const Edit> edits, VideoIndex& index);

/// Maps a time in the recording to the time in the edited movie, both in ticks. With no edits they
/// are equal.
double edited_time(std::span<const Edit> edits, double media_time);

}  // namespace stillframe
