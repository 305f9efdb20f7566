#pragma once

// Each PNG that we save carries a digest of its own name and bytes. That distinguishes it from a
// user's file, or one that the user has edited or renamed, so that we only ever delete our own
// output.

#include <string>
#include <string_view>

namespace stillframe {

/// Returns the PNG file with the digest added as its last text chunk.
std::string stamp_png(std::string_view png, std::string_view name);

bool has_valid_stamp(std::string_view png, std::string_view name);

}  // namespace stillframe
