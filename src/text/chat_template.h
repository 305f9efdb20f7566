#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "text/marked_text.h"

namespace stillframe {

/// A model's Jinja chat template, which turns a conversation into a prompt, as
/// `apply_chat_template` does in transformers.
class ChatTemplate {
 public:
  struct Part {
    std::string type;  ///< "text", "image" or "video".
    /// The text. For media, the placeholder to use if the template expects string content.
    MarkedText text{};
  };
  struct Message {
    std::string role;
    std::variant<MarkedText, std::vector<Part>> content;
    /// An object with its other keys, such as "tool_calls". May be null.
    std::shared_ptr<const nlohmann::ordered_json> extras{};
  };
  /// Template variables that come from the model, such as bos_token. They are markup.
  using Variables = std::map<std::string, std::string>;

  /// Template variables that come from a request (`chat_template_kwargs`). They are plain text.
  using Arguments = std::map<std::string, std::variant<bool, std::int64_t, std::string>>;

  /// `origin` names the template in errors.
  ChatTemplate(std::string_view source, std::string origin, const Variables& variables = {});

  /// If the template expects a message's content as a string, the parts are joined with line
  /// breaks, as in vLLM. Fails if the template would drop any text of the conversation. `tools` is
  /// a list in the shape of OpenAI's API.
  MarkedText render(std::span<const Message> messages, bool add_generation_prompt = true,
                    const Arguments& arguments = {},
                    const nlohmann::ordered_json* tools = nullptr) const;

  /// Whether the template's source has this text anywhere.
  bool mentions(std::string_view text) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace stillframe
