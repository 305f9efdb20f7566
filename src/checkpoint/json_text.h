#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stillframe {

/// A view of one value in a valid JSON text, exactly as it was written. `parse_json` sorts the keys
/// of an object, which a schema cannot bear: a model writes its properties in their order.
class JsonText {
 public:
  JsonText() = default;
  explicit JsonText(std::string_view text);

  /// Empty for a value that does not exist.
  std::string_view str() const { return text_; }

  /// The value under `key`, if this is an object that has it. Of several, the last holds.
  JsonText operator[](std::string_view key) const;
  /// The items, if this is a list.
  std::vector<JsonText> items() const;

 private:
  /// The items of a list, or the keys and values of an object in turn.
  std::vector<JsonText> children() const;

  std::string_view text_;
};

/// The length of the JSON string at the start of `text`, or `text.size()` if it is unterminated.
std::size_t json_string_length(std::string_view text);

}  // namespace stillframe
