// The input is a tokenizer.json, a zero byte and a text. The text also goes through a sound
// tokenizer, which has every byte and must give it back.

#include <algorithm>
#include <string>

#include "support.h"
#include "text/nfc.h"
#include "text/tokenizer.h"
#include "text/utf8.h"

namespace stillframe::fuzz {
namespace {

/// Entries of a vocabulary for all 256 bytes, each with its own value as its id.
std::string byte_vocabulary() {
  std::string entries;
  int next_stand_in = 0x100;
  for (int byte = 0; byte < 0x100; ++byte) {
    const bool is_visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    entries += fmt::format(R"("\u{:04x}": {},)", is_visible ? byte : next_stand_in++, byte);
  }
  return entries;
}

const Tokenizer& sound_tokenizer() {
  static const Tokenizer tokenizer(
      file_of(R"({
    "added_tokens": [
      {"id": 260, "content": "<s>", "special": true,
       "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}],
    "normalizer": {"type": "NFC"},
    "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
      {"type": "Digits", "individual_digits": true},
      {"type": "ByteLevel", "add_prefix_space": false}]},
    "model": {"type": "BPE", "merges": ["a a", "aa a", "Ġ a", "< s", "<s >"], "vocab": {)" +
              byte_vocabulary() + R"("aa": 256, "aaa": 257, "Ġa": 258, "<s": 259, "<s>": 260}}})"));
  return tokenizer;
}

std::vector<TokenId> encode_plain(const Tokenizer& tokenizer, std::string_view text) {
  std::vector<TokenId> tokens = tokenizer.encode(MarkedText::plain(text));
  for (const TokenId token : tokens) {
    expect(token >= 0 && token < tokenizer.size(), "tokens from the vocabulary");
    expect(!tokenizer.is_special(token), "no special token from a user's text");
  }
  return tokens;
}

void check_round_trip(std::string_view text) {
  const Tokenizer& tokenizer = sound_tokenizer();
  Utf8Stream stream;
  std::string decoded;
  for (const TokenId token : encode_plain(tokenizer, text)) {
    decoded += stream.push(tokenizer.bytes(token));
  }
  expect(stream.flush().empty() && decoded == to_nfc(text), "the text back from its tokens");
  expect(to_nfc(decoded) == decoded, "a normal form that stays as it is");
}

/// A model may write any bytes, and end a token anywhere.
void check_streaming(std::string_view bytes) {
  Utf8Stream stream;
  std::string streamed;
  for (const char& byte : bytes) streamed += stream.push({&byte, 1});
  streamed += stream.flush();
  expect(streamed == to_valid_utf8(bytes), "the same text in pieces as in one");
  expect(find_invalid_utf8(streamed) == std::string::npos, "valid text from any bytes");
}

void check_file(std::string_view content, std::string_view text) {
  const std::string path = file_of(content);
  std::optional<Tokenizer> tokenizer;
  try {
    tokenizer.emplace(path);
    encode_plain(*tokenizer, text);
    tokenizer->encode(MarkedText::markup(text));
  } catch (const Error& error) {
    check_refusal(error, tokenizer ? "the text cannot be split" : path);
  }
}

}  // namespace

void test_input(std::string_view input) {
  const auto [content, bytes] = split_input(input);
  const std::string text = to_valid_utf8(bytes);
  check_streaming(bytes);
  check_round_trip(text);
  check_file(content, text);
}

}  // namespace stillframe::fuzz
