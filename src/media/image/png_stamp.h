#pragma once

// A saved picture carries a digest of its own name and bytes. That tells it from a user's file, and
// from one that the user has since edited or renamed.

#include <string>
#include <string_view>

namespace stillframe {

/// Adds a text chunk at the end of a PNG file.
std::string stamp_png(std::string_view png, std::string_view name);

bool has_valid_stamp(std::string_view png, std::string_view name);

}  // namespace stillframe
