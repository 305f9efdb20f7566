#pragma once

#include <string_view>

// Names from a user, a checkpoint or a server are checked here before they are used in a path, to
// prevent path traversal.
namespace stillframe {

/// Whether `path` is relative and has no empty, "." or ".." component and no control character, so
/// that it stays inside the folder it is appended to.
bool is_inner_path(std::string_view path);

/// Whether `name` is 1 to 96 letters, digits, '-', '_' and '.', with no '-' or '.' at either end.
bool is_plain_name(std::string_view name);

/// Whether `name` is a valid hub repository id: "name" or "owner/name".
bool is_hub_name(std::string_view name);

/// Whether `text` is exactly `digits` lower-case hexadecimal digits.
bool is_hex(std::string_view text, std::size_t digits);

inline bool is_commit(std::string_view revision) { return is_hex(revision, 40); }

}  // namespace stillframe
