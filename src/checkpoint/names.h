#pragma once

#include <string_view>

// Names from a user, a checkpoint or a server are checked here before they become paths.
namespace stillframe {

/// A relative path on one line that cannot lead out of the folder it is joined to.
bool is_inner_path(std::string_view path);

/// One short file name of letters, digits, '-', '_' and '.', which starts and ends with no '-' or
/// '.'.
bool is_plain_name(std::string_view name);

/// "name" or "owner/name", as the hub allows them.
bool is_hub_name(std::string_view name);

/// Exactly `digits` lower-case hexadecimal digits.
bool is_hex(std::string_view text, std::size_t digits);

inline bool is_commit(std::string_view revision) { return is_hex(revision, 40); }

}  // namespace stillframe
