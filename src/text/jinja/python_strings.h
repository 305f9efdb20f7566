#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "text/marked_text.h"

// Python's string methods. They index by character, not by byte, and each character keeps its mark.
// All of them charge their work to the `WorkLimit`.
namespace stillframe::jinja {

/// The characters to strip. nullopt means white space.
using CharacterSet = std::optional<std::string_view>;

std::string_view lstrip(std::string_view text, CharacterSet unwanted = {});
std::string_view rstrip(std::string_view text, CharacterSet unwanted = {});

/// The substring of `text`, with its marks, that `view` points into.
MarkedText marked_part(const MarkedText& text, std::string_view view);

/// `bytes` as markup if `original` is all markup, and as plain text otherwise.
MarkedText marked_like(const MarkedText& original, std::string_view bytes);

std::vector<std::string_view> characters(std::string_view text);
std::int64_t count_characters(std::string_view text);

std::strong_ordering compare(std::string_view left, std::string_view right);
/// The offset of the first `wanted`, or npos.
std::size_t search(std::string_view text, std::string_view wanted);

/// Splits at `separator`, or without one at runs of white space. A negative `max_splits` is no
/// limit.
std::vector<MarkedText> split(const MarkedText& text, std::optional<std::string_view> separator,
                              std::int64_t max_splits);
MarkedText join(const std::vector<MarkedText>& parts, const MarkedText& separator = {});

}  // namespace stillframe::jinja
