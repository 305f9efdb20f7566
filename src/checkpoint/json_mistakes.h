#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace stillframe {

/// If the parse error at `offset` looks like a common mistake (single quotes, a trailing comma,
/// shell quoting), returns a hint. The parser itself reports nearly all of those as "invalid
/// literal".
std::optional<std::string_view> name_json_mistake(std::string_view text, std::size_t offset);

}  // namespace stillframe
