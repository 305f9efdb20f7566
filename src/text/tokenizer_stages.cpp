#include "text/tokenizer_stages.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "text/nfc.h"
#include "text/tokenizer_file.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

using Json = nlohmann::json;

/// GPT-2's pattern, which the ByteLevel pre-tokenizer applies if `use_regex` is set.
constexpr std::string_view kByteLevelPattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::string::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

/// An absent member reads as null.
const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

void require_one_of(std::initializer_list<Json> supported, const Json& section,
                    std::string_view section_name, std::string_view key) {
  const Json& value = member(section, key);
  if (std::ranges::find(supported, value) != supported.end()) return;
  fail("{}.{} = {} is not supported", section_name, key,
       value.is_structured() ? value.type_name() : value.dump());
}

const std::string& as_string(const Json& value) { return value.get_ref<const std::string&>(); }

TokenId as_token_id(std::uint64_t id, std::string_view spelling) {
  if (id >= kTokenLimit) fail("the id of {:?} is not between 0 and {}", spelling, kTokenLimit - 1);
  return static_cast<TokenId>(id);
}

/// The inverse of GPT-2's `bytes_to_unicode`, which writes a printable Latin-1 byte as itself and
/// the others as U+0100 and up. Returns nullopt if a character is not in that alphabet.
std::optional<std::string> decode_byte_level(std::string_view spelling) {
  static const auto alphabet = [] {
    std::array<std::optional<char>, 512> bytes{};
    int next_stand_in = 0x100;
    for (int byte = 0; byte < 0x100; ++byte) {
      const bool is_visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      bytes[is_visible ? byte : next_stand_in++] = static_cast<char>(byte);
    }
    return bytes;
  }();
  std::string bytes;
  while (!spelling.empty()) {
    const Utf8Character letter = first_character(spelling);
    if (letter.code_point >= alphabet.size() || !alphabet[letter.code_point]) return std::nullopt;
    bytes += *alphabet[letter.code_point];
    spelling.remove_prefix(letter.length);
  }
  return bytes;
}

/// Parses a byte-fallback token such as "<0x0A>".
std::optional<std::uint8_t> fallback_byte(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || spelling.back() != '>') return {};
  std::uint8_t byte = 0;
  const char* const end = &spelling.back();
  return std::from_chars(end - 2, end, byte, 16).ptr == end ? std::optional(byte) : std::nullopt;
}

void set_entry(TokenId token, std::string bytes, std::string spelling, TokenizerStages& stages) {
  if (token >= std::ssize(stages.vocabulary)) stages.vocabulary.resize(token + 1);
  stages.vocabulary[token] = {std::move(bytes), std::move(spelling)};
}

AddedToken read_added_token(const Json& entry, std::uint64_t id) {
  const std::string& content = as_string(entry.at("content"));
  const bool special = entry.value("special", false);
  return {.id = as_token_id(id, content),
          .content = content,
          .special = special,
          .single_word = entry.value("single_word", false),
          .lstrip = entry.value("lstrip", false),
          .rstrip = entry.value("rstrip", false),
          .normalized = entry.value("normalized", !special)};
}

/// The added tokens of tokenizer_config.json, which in transformers override tokenizer.json's.
std::vector<AddedToken> read_configured_tokens(const Json& config) {
  for (const char* key : {"add_prefix_space", "split_special_tokens"}) {
    if (member(config, key) == true) fail("{} = true is not supported", key);
  }
  std::vector<AddedToken> tokens;
  for (const auto& [digits, entry] : member(config, "added_tokens_decoder").items()) {
    std::uint64_t id = 0;
    const char* const end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, id);
    if (error != std::errc{} || stop != end)
      fail("added_tokens_decoder has {:?} for an id", digits);
    tokens.push_back(read_added_token(entry, id));
  }
  return tokens;
}

void read_added_tokens(const Json& entries, std::span<const AddedToken> configured,
                       TokenizerStages& stages) {
  std::map<TokenId, AddedToken> by_id;
  for (const Json& entry : entries) {
    const AddedToken token = read_added_token(entry, entry.at("id").get<std::uint64_t>());
    by_id.insert_or_assign(token.id, token);
  }
  for (const AddedToken& token : configured) {
    if (const auto own = by_id.find(token.id);
        own != by_id.end() && own->second.content != token.content) {
      fail("added token {} is {:?} here, but {:?} in tokenizer_config.json", token.id,
           own->second.content, token.content);
    }
    by_id.insert_or_assign(token.id, token);
  }
  for (const auto& [id, token] : by_id) {
    const std::string& content = token.content;
    if (token.normalized) {
      stages.normalized_tokens.add(stages.normalize(content), token);
    } else {
      stages.raw_tokens.add(content, token);
    }
    stages.added_ids[content] = id;
    if (token.special) stages.special_ids.insert(id);
    set_entry(id, stages.is_sentencepiece ? replace_all(content, kSpaceMark, " ") : content,
              content, stages);
  }
}

Splitter read_splitter(const Json& step) {
  require_one_of({"Digits", "Split"}, step, "pre_tokenizer", "type");
  if (step.at("type") == "Digits") {
    return Splitter(step.at("individual_digits").get<bool>() ? R"(\p{N})" : R"(\p{N}+)");
  }
  require_one_of({"Isolated"}, step, "pre_tokenizer", "behavior");
  require_one_of({false}, step, "pre_tokenizer", "invert");
  require_one_of({nullptr}, step.at("pattern"), "pre_tokenizer.pattern", "String");
  return Splitter(as_string(step.at("pattern").at("Regex")));
}

std::vector<Splitter> read_pre_tokenizer(const Json& section) {
  const std::span<const Json> steps =
      member(section, "type") == "Sequence"
          ? std::span(section.at("pretokenizers").get_ref<const Json::array_t&>())
          : std::span(&section, 1);
  if (steps.empty()) fail("pre_tokenizer.pretokenizers is empty");
  require_one_of({"ByteLevel"}, steps.back(), "the last pre_tokenizer", "type");
  std::vector<Splitter> splitters;
  for (const Json& step : steps.first(steps.size() - 1)) splitters.push_back(read_splitter(step));
  require_one_of({false}, steps.back(), "pre_tokenizer", "add_prefix_space");
  if (steps.back().value("use_regex", true)) splitters.emplace_back(kByteLevelPattern);
  return splitters;
}

/// Maps a token's spelling to its id. The keys point into the parsed file.
using TokenIds = std::unordered_map<std::string_view, TokenId>;

void add_byte_level_token(const std::string& spelling, TokenId token, bool ignores_merges,
                          TokenizerStages& stages) {
  const std::optional<std::string> bytes = decode_byte_level(spelling);
  set_entry(token, bytes.value_or(spelling), spelling, stages);
  if (bytes && bytes->size() == 1) stages.encoder.add_byte(bytes->front(), token);
  if (bytes && ignores_merges) stages.encoder.add_whole_word(*bytes, token);
}

void add_sentencepiece_token(const std::string& spelling, TokenId token, TokenizerStages& stages) {
  if (const auto byte = fallback_byte(spelling)) {
    set_entry(token, {static_cast<char>(*byte)}, spelling, stages);
    return stages.encoder.add_byte(*byte, token);
  }
  set_entry(token, replace_all(spelling, kSpaceMark, " "), spelling, stages);
  if (spelling.empty()) return;
  const Utf8Character letter = first_character(spelling);
  if (letter.length == spelling.size()) stages.encoder.add_character(letter.code_point, token);
}

TokenIds read_vocabulary(const TokenizerFile& file, TokenizerStages& stages) {
  if (file.vocabulary.empty()) fail("model.vocab has no tokens");
  const bool ignores_merges = file.settings.at("model").value("ignore_merges", false);
  TokenIds ids(file.vocabulary.size());
  for (const auto& [spelling, id] : file.vocabulary) {
    const TokenId token = as_token_id(id, spelling);
    ids.emplace(spelling, token);
    // Some vocabularies also list the special tokens. BPE must not produce them from a user's text.
    if (stages.special_ids.contains(token)) continue;

    if (stages.is_sentencepiece) {
      add_sentencepiece_token(spelling, token, stages);
    } else {
      add_byte_level_token(spelling, token, ignores_merges, stages);
    }
  }
  return ids;
}

void read_merges(const TokenizerFile& file, const TokenIds& ids, TokenizerStages& stages) {
  if (!member(file.settings.at("model"), "merges").is_array()) fail("model.merges is not a list");
  const auto token_of = [&](std::string_view spelling) {
    const auto found = ids.find(spelling);
    if (found == ids.end()) fail("a merge needs {:?}, which model.vocab lacks", spelling);
    return found->second;
  };
  for (const auto& [left, right] : file.merges) {
    const TokenId merged = token_of(left + right);
    if (stages.special_ids.contains(merged)) continue;
    stages.encoder.add_merge(token_of(left), token_of(right), merged);
  }
}

/// The special tokens that a TemplateProcessing post-processor puts before the text.
std::vector<TokenId> read_bos_tokens(const Json& post_processor) {
  require_one_of({nullptr, "ByteLevel", "TemplateProcessing"}, post_processor, "post_processor",
                 "type");
  std::vector<TokenId> bos_tokens;
  for (const Json& piece : member(post_processor, "single")) {
    if (!piece.contains("SpecialToken")) break;
    const std::string& name = as_string(piece.at("SpecialToken").at("id"));
    for (const Json& id : post_processor.at("special_tokens").at(name).at("ids")) {
      bos_tokens.push_back(as_token_id(id.get<std::uint64_t>(), name));
    }
  }
  return bos_tokens;
}

void read_byte_level_stages(const Json& settings, TokenizerStages& stages) {
  require_one_of({nullptr}, settings.at("model"), "model", "unk_token");
  require_one_of({nullptr, "NFC"}, member(settings, "normalizer"), "normalizer", "type");
  require_one_of({nullptr, "ByteLevel"}, member(settings, "decoder"), "decoder", "type");
  stages.normalizes_to_nfc = member(member(settings, "normalizer"), "type") == "NFC";
  stages.pre_tokenizer = read_pre_tokenizer(member(settings, "pre_tokenizer"));
}

/// `unk_token` is not checked here: with a token for every byte, it is never used.
void read_byte_fallback_stages(const Json& settings, TokenizerStages& stages) {
  const auto replacing = [](std::string_view from, std::string_view to) {
    return Json{{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
  };
  const auto require = [&](std::string_view key, std::initializer_list<Json> supported) {
    if (std::ranges::find(supported, member(settings, key)) != supported.end()) return;
    fail("this {} is not supported along with model.byte_fallback", key);
  };
  require_one_of({nullptr, false}, settings.at("model"), "model", "ignore_merges");
  require("normalizer", {replacing(" ", kSpaceMark)});
  // The normalizer has replaced every space by then, so this pre-tokenizer does nothing.
  const Json at_spaces{{"type", "Split"},
                       {"pattern", {{"String", " "}}},
                       {"behavior", "MergedWithPrevious"},
                       {"invert", false}};
  require("pre_tokenizer", {Json(), at_spaces});
  const Json decoder{
      {"type", "Sequence"},
      {"decoders",
       Json::array({replacing(kSpaceMark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}})}};
  require("decoder", {decoder});
  stages.is_sentencepiece = true;
}

// `truncation` and `padding` are ignored. They are left over from the last call before the file was
// saved, and transformers resets them too.
TokenizerStages read_stages(const TokenizerFile& file, std::span<const AddedToken> configured) {
  const Json& settings = file.settings;
  const Json& model = settings.at("model");
  require_one_of({"BPE"}, model, "model", "type");
  require_one_of({nullptr, 0}, model, "model", "dropout");
  require_one_of({nullptr, ""}, model, "model", "continuing_subword_prefix");
  require_one_of({nullptr, ""}, model, "model", "end_of_word_suffix");

  TokenizerStages stages;
  if (member(model, "byte_fallback") == true) {
    read_byte_fallback_stages(settings, stages);
  } else {
    read_byte_level_stages(settings, stages);
  }
  stages.bos_tokens = read_bos_tokens(member(settings, "post_processor"));
  read_added_tokens(member(settings, "added_tokens"), configured, stages);
  read_merges(file, read_vocabulary(file, stages), stages);
  if (stages.is_sentencepiece && !stages.encoder.has_all_bytes()) {
    fail("model.byte_fallback needs a token for each byte, from <0x00> to <0xFF>");
  }
  return stages;
}

/// Parses the file and calls `read` on it, adding the path to any error.
template <class Read>
auto read_named_file(const std::filesystem::path& path, Read read) {
  const std::string content = read_file(path);
  try {
    return read(parse_tokenizer_file(content));
  } catch (const Json::exception& error) {
    fail("{}: not a valid tokenizer: {}", path.string(), error.what());
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace

std::string TokenizerStages::normalize(std::string_view text) const {
  if (is_sentencepiece) return replace_all(text, " ", kSpaceMark);
  return normalizes_to_nfc ? to_nfc(text) : std::string(text);
}

TokenizerStages read_tokenizer_stages(const std::filesystem::path& tokenizer_json,
                                      const std::optional<std::filesystem::path>& config_json) {
  std::vector<AddedToken> configured;
  if (config_json) {
    configured = read_named_file(*config_json, [](const TokenizerFile& file) {
      return read_configured_tokens(file.settings);
    });
  }
  return read_named_file(tokenizer_json,
                         [&](const TokenizerFile& file) { return read_stages(file, configured); });
}

}  // namespace stillframe
