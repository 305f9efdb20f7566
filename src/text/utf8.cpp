#include "text/utf8.h"

#include <utf8proc.h>

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/error.h"

namespace stillframe {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

/// Whether `byte` can start a character of several bytes.
bool is_lead(std::uint8_t byte) { return byte >= 0xC2 && byte <= 0xF4; }

bool is_continuation(std::uint8_t byte) { return (byte & 0xC0) == 0x80; }

/// The second byte is what rules out overlong forms, surrogates and values above U+10FFFF.
bool can_follow_lead(std::uint8_t lead, std::uint8_t byte) {
  if (lead == 0xE0) return byte >= 0xA0;
  if (lead == 0xED) return byte < 0xA0;
  if (lead == 0xF0) return byte >= 0x90;
  if (lead == 0xF4) return byte < 0x90;
  return true;
}

/// The length of the unfinished character at the end of `bytes`, or 0.
std::size_t unfinished_length(std::string_view bytes) {
  for (std::size_t length = 1; length <= 3 && length <= bytes.size(); ++length) {
    const std::string_view tail = bytes.substr(bytes.size() - length);
    if (!is_lead(tail.front())) continue;
    const Utf8Character character = first_character(tail);
    return !character.is_valid && character.length == length ? length : 0;
  }
  return 0;
}

/// The C0 and C1 controls, the line and paragraph separators, and the bidi embeddings, overrides
/// and isolates. The bidi marks, which ordinary Arabic and Hebrew text uses, are allowed.
bool is_control(char32_t code_point) {
  const auto within = [&](char32_t first, char32_t last) {
    return first <= code_point && code_point <= last;
  };
  return within(0, 0x1F) || within(0x7F, 0x9F) || within(0x2028, 0x202E) || within(0x2066, 0x2069);
}

}  // namespace

// utf8proc_iterate is not used because it does not report the length of an invalid sequence.
Utf8Character first_character(std::string_view bytes) {
  expect(!bytes.empty(), "a byte to decode");
  const std::uint8_t lead = bytes.front();
  if (lead < 0x80) return {lead, 1, true};
  if (!is_lead(lead)) return {kReplacement, 1, false};

  const std::size_t length = std::countl_one(lead);
  char32_t code_point = lead & (0x7F >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const bool continues =
        i < bytes.size() && is_continuation(bytes[i]) && (i > 1 || can_follow_lead(lead, bytes[i]));
    if (!continues) return {kReplacement, i, false};
    code_point = code_point << 6 | (bytes[i] & 0x3F);
  }
  return {code_point, length, true};
}

std::string to_utf8(char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), bytes.data());
  return {bytes.begin(), bytes.begin() + length};
}

std::size_t find_invalid_utf8(std::string_view bytes) {
  for (std::size_t offset = 0; offset < bytes.size();) {
    const Utf8Character character = first_character(bytes.substr(offset));
    if (!character.is_valid) return offset;
    offset += character.length;
  }
  return std::string::npos;
}

std::string to_valid_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Utf8Character character = first_character(bytes);
    text += to_utf8(character.code_point);
    bytes.remove_prefix(character.length);
  }
  return text;
}

std::string printable(std::string_view bytes, std::u32string_view kept) {
  std::string text;
  while (!bytes.empty()) {
    const auto [code_point, length, is_valid] = first_character(bytes);
    const bool is_escaped = is_control(code_point) && kept.find(code_point) == kept.npos;
    text += is_escaped ? fmt::format("\\u{:04x}", std::uint32_t{code_point}) : to_utf8(code_point);
    bytes.remove_prefix(length);
  }
  return text;
}

std::string Utf8Stream::push(std::string_view bytes) {
  pending_ += bytes;
  const std::size_t ready = pending_.size() - unfinished_length(pending_);
  std::string text = to_valid_utf8(std::string_view(pending_).substr(0, ready));
  pending_.erase(0, ready);
  return text;
}

std::string Utf8Stream::flush() { return to_valid_utf8(std::exchange(pending_, {})); }

}  // namespace stillframe
