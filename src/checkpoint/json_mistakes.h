#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace stillframe {

/// What the writer of `text` did wrong, if a JSON parser's stopping at `offset` shows one of the
/// usual mistakes. The parser's own words for nearly all of them are "invalid literal".
std::optional<std::string_view> name_json_mistake(std::string_view text, std::size_t offset);

}  // namespace stillframe
