#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "text/marked_text.h"

namespace stillframe {

/// A model's Jinja template, which turns a conversation into its prompt.
class ChatTemplate {
 public:
  struct Part {
    std::string type;  ///< "text", "image" or "video".
    /// Of a "text" part. For media, its placeholder, in case the template expects a string.
    MarkedText text{};
  };
  struct Message {
    std::string role;
    std::variant<MarkedText, std::vector<Part>> content;
  };
  /// Strings that the template may use by name, such as bos_token.
  using Variables = std::map<std::string, std::string>;

  /// What one conversation adds to those. It stays plain text.
  using Arguments = std::map<std::string, std::variant<bool, std::int64_t, std::string>>;

  /// `origin` names the template in errors.
  ChatTemplate(std::string_view source, std::string origin, const Variables& variables = {});

  /// Where the template expects a message's content as a string, it is given the parts joined by
  /// line breaks, as in vLLM. Refuses a conversation whose text the template would leave out.
  MarkedText render(std::span<const Message> messages, bool add_generation_prompt = true,
                    const Arguments& arguments = {}) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace stillframe
