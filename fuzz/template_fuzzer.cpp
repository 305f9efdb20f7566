// The input is a chat template, a zero byte and what the user wrote.

#include <string>
#include <vector>

#include "support.h"
#include "text/chat_template.h"
#include "text/utf8.h"

namespace stillframe::fuzz {
namespace {

/// Stands for a special token that the user types. It has no case, and nothing escapes it.
constexpr std::string_view kUsersSign = "☃";

/// Whether the template could write the sign itself, whole or by an escape.
bool could_write_sign(std::string_view source) {
  return source.find(kUsersSign) != std::string_view::npos ||
         source.find("2603") != std::string_view::npos;
}

MarkedText render(std::string_view source, const std::string& text) {
  using Parts = std::vector<ChatTemplate::Part>;
  const MarkedText plain = MarkedText::plain(text);
  const std::vector<ChatTemplate::Message> messages{
      {"system", plain}, {"user", Parts{{"image"}, {"text", plain}, {"video"}}}, {text, Parts{}}};
  return ChatTemplate(source, "chat", {{"bos_token", "<s>"}})
      .render(messages, true, {{"word", text}, {"count", 3}, {"flag", false}});
}

}  // namespace

void test_input(std::string_view input) {
  const auto [source, bytes] = split_input(input);
  try {
    const MarkedText prompt = render(source, to_valid_utf8(bytes).append(kUsersSign));
    expect(find_invalid_utf8(prompt.str()) == std::string::npos, "a prompt of valid UTF-8");
    expect(could_write_sign(source) || prompt.find_markup(kUsersSign) == std::string::npos,
           "no markup from a user's text");
  } catch (const Error& error) {
    const bool is_omission = std::string_view(error.what()).starts_with("the chat template leaves");
    check_refusal(error, is_omission ? "the chat template" : "chat: ");
  }
}

}  // namespace stillframe::fuzz
