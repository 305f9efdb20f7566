#pragma once

// The `Spelling` of each door: how its users would type an option with this canonical name. The
// last key of any of the option's request fields serves as its name too.

#include <optional>
#include <string>
#include <string_view>

namespace stillframe::options {

/// "--max-model-len", or "--mm-processor-kwargs.max_pixels" for an option with no flag of its own.
std::string spell_as_flag(std::string_view option);

/// "media_io_kwargs.video.num_frames", or "the server's --max-model-len" if no request can set it.
std::string spell_as_field(std::string_view option);

/// The same for a request to watch, which has all of its fields at its top level: "fps".
std::string spell_as_watch_field(std::string_view option);

/// For Python: "max_model_len", or "mm_processor_kwargs.max_pixels".
std::string spell_as_keyword(std::string_view option);

/// The request field that sets the option, if there is one.
std::optional<std::string> field_of(std::string_view option);

/// The name with two dashes before it, and dashes for underscores.
std::string flag_of(std::string_view name);

}  // namespace stillframe::options
