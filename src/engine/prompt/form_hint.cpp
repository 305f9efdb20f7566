#include "engine/prompt/form_hint.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "checkpoint/json.h"

namespace stillframe {
namespace {

/// Calls `visit` with each run of letters and digits, in lower case.
void for_each_word(std::string_view text, const auto& visit) {
  std::string word;
  for (const unsigned char letter : text) {
    if (std::isalnum(letter) || letter >= 0x80) {
      word += static_cast<char>(std::tolower(letter));
    } else if (!word.empty()) {
      visit(std::exchange(word, {}));
    }
  }
  if (!word.empty()) visit(word);
}

/// Whether every word of `names` is in what the user or the system has written.
bool are_mentioned(const std::vector<std::string>& names, std::span<const Message> messages) {
  std::unordered_set<std::string> missing;
  for (const std::string& name : names) {
    for_each_word(name, [&](const std::string& word) { missing.insert(word); });
  }
  for (const Message& message : messages) {
    if (message.role != "user" && message.role != "system") continue;
    for (const MessagePart& part : message.content) {
      const auto* text = std::get_if<std::string>(&part);
      if (text) for_each_word(*text, [&](const std::string& word) { missing.erase(word); });
    }
  }
  return missing.empty();
}

void add_property_names(const nlohmann::ordered_json& value, std::vector<std::string>& names) {
  if (!value.is_structured()) return;
  if (const auto properties = value.find("properties"); properties != value.end()) {
    for (const auto& [name, schema] : properties->items()) names.push_back(name);
  }
  for (const auto& inner : value) add_property_names(inner, names);
}

}  // namespace

std::string form_hint(const StructuredOutputs& form, std::span<const Message> messages) {
  if (!form.choice.empty() && !are_mentioned(form.choice, messages)) {
    // Small models choose far better after "Answer yes or no." than after a list or quotes.
    const auto others = std::span(form.choice).first(form.choice.size() - 1);
    return fmt::format("Answer {}{}{}.", fmt::join(others, ", "), others.empty() ? "" : " or ",
                       form.choice.back());
  }
  if (!form.json) return {};
  const auto schema = parse_ordered_json(*form.json, "the schema");
  std::vector<std::string> names{"JSON"};
  add_property_names(schema, names);
  if (are_mentioned(names, messages)) return {};
  if (form.json == StructuredOutputs::kAnyJsonObject) return "Answer with a JSON object.";
  return "Answer in JSON that follows this schema: " + schema.dump();
}

}  // namespace stillframe
