#pragma once

#include <span>
#include <string_view>

#include "media/video/index.h"

namespace stillframe {

/// Gives the index its edits, and hides the frames that none of them shows. Refuses edits that go
/// back in the recording, in a message that starts with `name`.
void apply_edits(std::string_view name, std::span<const Edit> edits, VideoIndex& index);

/// When the edited movie reaches a time of the recording, both in ticks. Without edits it is the
/// same time.
double edited_time(std::span<const Edit> edits, double media_time);

}  // namespace stillframe
