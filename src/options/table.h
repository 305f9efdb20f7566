#pragma once

// The table of options. Each function returns the entries for one struct, bound to that struct's
// fields, so the struct must outlive them.

#include <string_view>

#include "options/request_fields.h"
#include "options/settings.h"

namespace stillframe::options {

/// The group of the options that only a watch has.
inline constexpr std::string_view kWatchGroup = "Watching";

Table options_of(MediaOptions&);
Table options_of(FrameListTiming&);
Table options_of(SamplingOptions&);
Table options_of(WatchOptions&);
Table options_of(EngineOptions&);
/// All that `configure` sets but for the media options, in the order in which it sets them.
Table options_besides_media(Settings& settings);

/// Every entry, bound to default values that must not be changed.
const Table& all_options();
/// Null if this door takes no option of that name.
const Option* find_option(std::string_view name, Door door);

}  // namespace stillframe::options
