// Answers one JSON request a line with one JSON line, for the Python tests beside it.
//
//   {"tokenizer": path, "texts": [text]}  ->  {"tokens": [[id]]}
//   {"tokenizer": path}                   ->  {"bytes": [[byte]], "special": [id]}
//   {"decode": [[byte]]}                  ->  {"text": text}
//   {"template", "messages", "variables", "add_generation_prompt"}  ->  {"text": text}
//
// A request with a tokenizer may also have "config", the path of a tokenizer_config.json.
// Texts are markup unless the request has "plain": true. A refusal is {"error": message}.

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "stillframe/error.h"
#include "text/chat_template.h"
#include "text/tokenizer.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

using Json = nlohmann::json;

Json encode(const Tokenizer& tokenizer, const Json& request) {
  const auto mark = request.value("plain", false) ? MarkedText::plain : MarkedText::markup;
  Json tokens = Json::array();
  for (const Json& text : request.at("texts")) {
    tokens.push_back(tokenizer.encode(mark(text.get<std::string>())));
  }
  return {{"tokens", tokens}};
}

Json list_vocabulary(const Tokenizer& tokenizer) {
  Json answer;
  for (TokenId token = 0; token < tokenizer.size(); ++token) {
    const std::string_view bytes = tokenizer.bytes(token);
    answer["bytes"].push_back(std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
    if (tokenizer.is_special(token)) answer["special"].push_back(token);
  }
  return answer;
}

Json decode(const Json& chunks) {
  Utf8Stream stream;
  std::string text;
  for (const Json& chunk : chunks) {
    const auto bytes = chunk.get<std::vector<std::uint8_t>>();
    text += stream.push(std::string(bytes.begin(), bytes.end()));
  }
  return {{"text", text + stream.flush()}};
}

ChatTemplate::Message to_message(const Json& message) {
  const Json& content = message.at("content");
  if (content.is_string()) {
    return {message.at("role"), MarkedText::plain(content.get<std::string>())};
  }
  std::vector<ChatTemplate::Part> parts;
  for (const Json& part : content) {
    parts.push_back({part.at("type"), MarkedText::plain(part.value("text", ""))});
  }
  return {message.at("role"), parts};
}

Json render(const Json& request) {
  std::vector<ChatTemplate::Message> messages;
  for (const Json& message : request.at("messages")) messages.push_back(to_message(message));
  const ChatTemplate chat(request.at("template").get<std::string>(), "test",
                          request.at("variables").get<ChatTemplate::Variables>());
  return {{"text", chat.render(messages, request.at("add_generation_prompt")).str()}};
}

Json answer(const Json& request) {
  try {
    if (request.contains("template")) return render(request);
    if (request.contains("decode")) return decode(request.at("decode"));
    std::optional<std::filesystem::path> config;
    if (request.contains("config")) config = request.at("config").get<std::string>();
    const Tokenizer tokenizer(request.at("tokenizer").get<std::string>(), config);
    return request.contains("texts") ? encode(tokenizer, request) : list_vocabulary(tokenizer);
  } catch (const Error& error) {
    return {{"error", error.what()}};
  }
}

}  // namespace
}  // namespace stillframe

int main() try {
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << stillframe::answer(nlohmann::json::parse(line)) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
