#include "engine/prompt/form_hint.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

/// The properties of every object in a schema.
struct Properties {
  std::vector<std::string> names;  ///< Each once, in the schema's order.
  std::unordered_set<std::string> seen;
  std::string descriptions;  ///< A line for each that has one.

  void collect(const nlohmann::ordered_json& schema) {
    if (!schema.is_structured()) return;
    if (const auto found = schema.find("properties"); found != schema.end()) {
      for (const auto& [name, property] : found->items()) {
        if (seen.insert(name).second) names.push_back(name);
        const auto text = property.find("description");
        if (text == property.end() || !text->is_string()) continue;
        descriptions += fmt::format("{}: {}\n", name, text->get<std::string>());
      }
    }
    for (const auto& inner : schema) collect(inner);
  }
};

/// "a, b or c"
std::string list_of(std::span<const std::string> words, std::string_view conjunction) {
  if (words.size() == 1) return words.front();
  return fmt::format("{} {} {}", fmt::join(words.first(words.size() - 1), ", "), conjunction,
                     words.back());
}

}  // namespace

std::string form_hint(const StructuredOutputs& form, std::span<const Message> messages,
                      bool reads_schemas) {
  if (!form.choice.empty() && !are_mentioned(form.choice, messages)) {
    // Small models choose far better after "Answer yes or no." than after a list or quotes.
    return fmt::format("Answer {}.", list_of(form.choice, "or"));
  }
  if (!form.json) return {};
  const auto schema = parse_ordered_json(*form.json, "the schema");
  Properties properties;
  properties.collect(schema);
  if (are_mentioned({"JSON"}, messages) && are_mentioned(properties.names, messages)) return {};
  if (form.json == StructuredOutputs::kAnyJsonObject) return "Answer with a JSON object.";
  if (reads_schemas || properties.names.empty()) {
    return "Answer in JSON that follows this schema: " + schema.dump();
  }
  return fmt::format("{}Answer in JSON with the key{} {}.", properties.descriptions,
                     properties.names.size() == 1 ? "" : "s", list_of(properties.names, "and"));
}

}  // namespace stillframe
