#include "text/content_format.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include "base/error.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

using Message = ChatTemplate::Message;
using Messages = std::vector<Message>;
using Parts = std::vector<ChatTemplate::Part>;

// A marker is one character from Unicode's two private use planes. It survives `trim` and changes
// of case, but is escaped when a list is printed, so it is not found if the format is wrong.
constexpr char32_t kFirstMarker = 0xF0000;
constexpr std::size_t kMarkerCount = 0x20000;

bool is_text(const ChatTemplate::Part& part) { return part.type == "text"; }

bool has_only_text_parts(const Message& message) {
  const auto* parts = std::get_if<Parts>(&message.content);
  return parts != nullptr && std::ranges::all_of(*parts, is_text);
}

bool has_any_text(const Message& message) {
  const auto* parts = std::get_if<Parts>(&message.content);
  if (parts == nullptr) return !std::get<MarkedText>(message.content).empty();
  return std::ranges::any_of(*parts,
                             [](const auto& part) { return is_text(part) && !part.text.empty(); });
}

void join_parts(Message& message) {
  const auto* parts = std::get_if<Parts>(&message.content);
  if (parts == nullptr) return;
  MarkedText joined;
  for (const ChatTemplate::Part& part : *parts) {
    if (&part != &parts->front()) joined += MarkedText::plain("\n");
    joined += part.text;
  }
  message.content = std::move(joined);
}

/// Returns, for each marker, the index of its message.
std::vector<std::size_t> replace_texts_with_markers(Messages& messages) {
  std::vector<std::size_t> owners;
  for (std::size_t index = 0; index < messages.size(); ++index) {
    const auto replace = [&](MarkedText& text) {
      text = MarkedText::plain(to_utf8(kFirstMarker + owners.size() % kMarkerCount));
      owners.push_back(index);
    };
    if (auto* parts = std::get_if<Parts>(&messages[index].content)) {
      for (ChatTemplate::Part& part : *parts) {
        if (is_text(part)) replace(part.text);
      }
    } else {
      replace(std::get<MarkedText>(messages[index].content));
    }
  }
  return owners;
}

std::vector<bool> markers_in(std::string_view prompt) {
  std::vector<bool> is_present(kMarkerCount);
  for (std::size_t at = 0; at < prompt.size();) {
    const Utf8Character character = first_character(prompt.substr(at));
    // A part that was dumped whole by `tojson` keeps its marker, but does not count as printed.
    if (character.code_point >= kFirstMarker && !prompt.substr(0, at).ends_with(R"("text": ")")) {
      is_present[character.code_point - kFirstMarker] = true;
    }
    at += character.length;
  }
  return is_present;
}

/// The indices of the messages whose text the template drops, or nullopt if rendering fails.
std::optional<std::vector<std::size_t>> find_omissions(Messages messages,
                                                       const RenderMessages& render) {
  const std::vector<std::size_t> owners = replace_texts_with_markers(messages);
  std::vector<bool> is_printed;
  try {
    is_printed = markers_in(render(messages).str());
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<std::size_t> omissions;
  for (std::size_t marker = 0; marker < owners.size(); ++marker) {
    if (!is_printed[marker % kMarkerCount]) omissions.push_back(owners[marker]);
  }
  omissions.erase(std::unique(omissions.begin(), omissions.end()), omissions.end());
  return omissions;
}

/// Which roles get their parts joined into a string. These are tried in order until no text is
/// lost.
constexpr std::array<bool (*)(std::string_view), 4> kRolesToJoin{
    [](std::string_view) { return false; },
    [](std::string_view role) { return role == "system"; },
    [](std::string_view role) { return role != "user"; },
    [](std::string_view) { return true; },
};

}  // namespace

ContentFormat detect_content_format(const RenderMessages& render) {
  const auto is_printed = [&](const Message& message) {
    const auto omissions = find_omissions({message}, render);
    return omissions && omissions->empty();
  };
  const MarkedText text = MarkedText::plain("Hello");
  if (is_printed({"user", Parts{{"text", text}}})) return ContentFormat::kParts;
  return is_printed({"user", text}) ? ContentFormat::kString : ContentFormat::kUnknown;
}

Messages fit_to_template(std::span<const Message> messages, ContentFormat format,
                         const RenderMessages& render) {
  Messages candidate(messages.begin(), messages.end());
  if (format == ContentFormat::kString) std::ranges::for_each(candidate, join_parts);

  // If every probe fails, this is returned, and the real rendering reports the template's own
  // error.
  Messages best = candidate;
  std::optional<std::vector<std::size_t>> fewest;
  for (const auto joins : kRolesToJoin) {
    bool is_new = joins == kRolesToJoin.front();
    for (Message& message : candidate) {
      if (!joins(message.role) || !has_only_text_parts(message)) continue;
      join_parts(message);
      is_new = true;
    }
    auto omissions = is_new ? find_omissions(candidate, render) : std::nullopt;
    if (!omissions || (fewest && omissions->size() >= fewest->size())) continue;
    if (omissions->empty()) return candidate;
    best = candidate;
    fewest = std::move(omissions);
  }
  if (!fewest || format == ContentFormat::kUnknown) return best;
  for (const std::size_t index : *fewest) {
    if (!has_any_text(messages[index])) continue;
    fail(
        "the chat template leaves out the text of message {}, whose role is {:?}; move the text "
        "to another message, or use another template",
        index + 1, messages[index].role);
  }
  return best;
}

}  // namespace stillframe
