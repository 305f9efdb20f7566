#include "checkpoint/gguf/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <unordered_map>

namespace stillframe::gguf {
namespace {

using nlohmann::json;

constexpr const char* kTokens = "tokenizer.ggml.tokens";
constexpr std::string_view kWordStart = "▁";

enum TokenType { kNormal = 1, kUnknown = 2, kControl = 3, kUserDefined = 4, kUnused = 5 };

struct Vocabulary {
  std::vector<std::string> tokens;
  std::vector<int> types;

  explicit Vocabulary(const Config& metadata)
      : tokens(metadata.get<std::vector<std::string>>(kTokens)),
        types(metadata.get<std::vector<int>>("tokenizer.ggml.token_type")) {
    if (types.size() != tokens.size())
      metadata.reject("tokenizer.ggml.token_type", "must have one for each token");
    // A conversion from SentencePiece's file alone leaves Gemma's markers as ordinary tokens.
    constexpr std::array<std::string_view, 4> kMarkers{"<start_of_turn>", "<end_of_turn>",
                                                       "<start_of_image>", "<end_of_image>"};
    for (std::size_t id = 0; id < tokens.size(); ++id) {
      if (types[id] == kNormal && std::ranges::count(kMarkers, tokens[id]) > 0)
        types[id] = kControl;
    }
  }

  /// The converter writes SentencePiece's added runs of spaces as spaces.
  void restore_word_starts() {
    for (std::string& token : tokens) {
      for (std::size_t at = 0; (at = token.find(' ', at)) != std::string::npos;)
        token.replace(at, 1, kWordStart);
    }
  }
};

/// GGUF names the pattern that splits a text into words, and leaves it to the reader to know it.
void add_byte_level_stages(const Config& metadata, json& file) {
  constexpr const char* kKey = "tokenizer.ggml.pre";
  const auto name = metadata.get<std::string>(kKey);
  json first = {{"type", "Digits"}, {"individual_digits", true}};
  if (name == "qwen2" || name == "qwen35") {
    const std::string pattern = fmt::format(
        R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?[{0}]+|\p{{N}}| ?[^\s{0}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
        name == "qwen2" ? R"(\p{L})" : R"(\p{L}\p{M})");
    first = {{"type", "Split"},
             {"pattern", {{"Regex", pattern}}},
             {"behavior", "Isolated"},
             {"invert", false}};
    file["normalizer"] = {{"type", "NFC"}};
  } else if (name != "smollm") {
    metadata.reject(kKey, fmt::format("is {:?}, which is not supported", name));
  }
  const json bytes = {
      {"type", "ByteLevel"}, {"add_prefix_space", false}, {"use_regex", name == "smollm"}};
  file["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", {first, bytes}}};
  file["decoder"] = bytes;
}

void add_sentencepiece_stages(const Config& metadata, json& file) {
  if (metadata.get("tokenizer.ggml.add_space_prefix", true))
    metadata.reject("tokenizer.ggml.add_space_prefix", "must be false");
  const auto replace = [](std::string_view from, std::string_view to) {
    return json{{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
  };
  file["normalizer"] = replace(" ", kWordStart);
  file["decoder"] = {
      {"type", "Sequence"},
      {"decoders", {replace(kWordStart, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}}}};
  file["model"]["byte_fallback"] = true;
}

/// SentencePiece joins the two neighbours that make the piece with the highest score. So each way
/// to cut a piece in two is a merge, ranked by that score. Added pieces come first.
json merges_from_scores(const Config& metadata, const Vocabulary& vocabulary) {
  auto scores = metadata.get<std::vector<float>>("tokenizer.ggml.scores");
  if (scores.size() != vocabulary.tokens.size())
    metadata.reject("tokenizer.ggml.scores", "must have one for each token");
  std::unordered_map<std::string_view, int> pieces;
  for (int id = 0; id < std::ssize(scores); ++id) {
    if (vocabulary.types[id] == kUserDefined) scores[id] = 0;
    if (vocabulary.types[id] != kUnused) pieces.emplace(vocabulary.tokens[id], id);
  }
  struct Merge {
    float score;
    std::string_view left;
    std::string_view right;
  };
  constexpr std::size_t kLongestPiece =
      256;  // In bytes. Cutting a longer one would take quadratic time.
  std::vector<Merge> merges;
  for (int id = 0; id < std::ssize(scores); ++id) {
    const std::string_view piece = vocabulary.tokens[id];
    if (vocabulary.types[id] == kUnused || vocabulary.types[id] == kControl ||
        piece.size() > kLongestPiece)
      continue;
    for (std::size_t cut = 1; cut < piece.size(); ++cut) {
      const Merge merge{scores[id], piece.substr(0, cut), piece.substr(cut)};
      if (pieces.contains(merge.left) && pieces.contains(merge.right)) merges.push_back(merge);
    }
  }
  std::ranges::sort(merges, std::greater(), [](const Merge& merge) {
    return std::tuple(merge.score, merge.left.size(), merge.right.size(), merge.left, merge.right);
  });
  json pairs = json::array();
  for (const Merge& merge : merges) pairs.push_back(json::array({merge.left, merge.right}));
  return pairs;
}

std::optional<std::string> named_token(const Config& metadata, std::string_view name) {
  const std::string key = fmt::format("tokenizer.ggml.{}_token_id", name);
  const std::optional<int> id = metadata.find<int>(key);
  if (!id) return std::nullopt;
  const json* const tokens = metadata.raw(kTokens);
  if (tokens == nullptr || *id < 0 || *id >= std::ssize(*tokens))
    metadata.reject(key, "is not a token");
  return tokens->at(*id);
}

}  // namespace

json tokenizer_json(const Config& metadata) {
  Vocabulary vocabulary(metadata);
  const auto kind = metadata.get<std::string>("tokenizer.ggml.model");
  json file = {{"model", {{"type", "BPE"}}}, {"added_tokens", json::array()}};
  if (kind == "gpt2") {
    add_byte_level_stages(metadata, file);
  } else if (kind == "llama" || kind == "gemma4") {
    vocabulary.restore_word_starts();
    add_sentencepiece_stages(metadata, file);
  } else {
    metadata.reject("tokenizer.ggml.model", fmt::format("is {:?}, which is not supported", kind));
  }
  file["model"]["merges"] =
      kind == "llama" ? merges_from_scores(metadata, vocabulary)
                      : json(metadata.get<std::vector<std::string>>("tokenizer.ggml.merges", {}));

  json& ids = file["model"]["vocab"] = json::object();
  for (int id = 0; id < std::ssize(vocabulary.tokens); ++id) {
    const std::string& token = vocabulary.tokens[id];
    // As in llama.cpp, each of Gemma's runs of line breaks is matched whole.
    const bool is_line_breaks =
        kind != "gpt2" && !token.empty() && token.find_first_not_of('\n') == std::string::npos;
    const int type = is_line_breaks ? kUserDefined : vocabulary.types[id];
    if (type == kUnused) continue;
    ids[token] = id;
    if (type != kUnknown && type != kControl && type != kUserDefined) continue;
    // The converter makes Gemma 4's markers plain, so that llama.cpp prints them. A user must not
    // be able to type one.
    const bool is_special =
        type != kUserDefined || token.starts_with("<|") || token.ends_with("|>");
    file["added_tokens"].push_back(
        {{"id", id}, {"content", token}, {"special", is_special}, {"normalized", false}});
  }
  if (const auto bos = named_token(metadata, "bos");
      bos && metadata.get("tokenizer.ggml.add_bos_token", kind != "gpt2")) {
    file["post_processor"] = {
        {"type", "TemplateProcessing"},
        {"single", {{{"SpecialToken", {{"id", *bos}}}}, {{"Sequence", {{"id", "A"}}}}}},
        {"special_tokens", {{*bos, {{"ids", {ids[*bos]}}}}}}};
  }
  return file;
}

json tokenizer_config_json(const Config& metadata) {
  json file = json::object();
  for (const char* name : {"bos", "eos"}) {
    if (const auto token = named_token(metadata, name))
      file[fmt::format("{}_token", name)] = *token;
  }
  if (const auto text = metadata.find<std::string>("tokenizer.chat_template"))
    file["chat_template"] = *text;
  return file;
}

json generation_config_json(const Config& metadata) {
  // GGUF has room for one token that ends an answer, so the others are known by their text.
  const std::array named{named_token(metadata, "eos"), named_token(metadata, "eot")};
  const std::vector<std::string> endings{"<|endoftext|>", "<|im_end|>", "<end_of_utterance>",
                                         "<end_of_turn>", "<turn|>",    "<|tool_response>",
                                         "<eos>"};
  const Vocabulary vocabulary(metadata);
  json file = {{"eos_token_id", json::array()}};
  for (int id = 0; id < std::ssize(vocabulary.tokens); ++id) {
    const bool is_added = vocabulary.types[id] == kControl || vocabulary.types[id] == kUserDefined;
    const std::string& token = vocabulary.tokens[id];
    if (std::ranges::count(named, std::optional(token)) > 0 ||
        (is_added && std::ranges::count(endings, token) > 0))
      file["eos_token_id"].push_back(id);
  }
  for (const auto& [key, name] :
       {std::pair{"temp", "temperature"}, {"top_k", "top_k"}, {"top_p", "top_p"}}) {
    if (const json* value = metadata.raw(fmt::format("general.sampling.{}", key)))
      file[name] = *value;
  }
  return file;
}

}  // namespace stillframe::gguf
