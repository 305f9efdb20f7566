#include "text/tokenizer.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/errors.h"
#include "support/temp_folder.h"
#include "text/repeat.h"

namespace stillframe {
namespace {

using testing::ElementsAre;

enum : TokenId { kA, kB, kSpace, kLess, kGreater, kAa, kAb, kSpaceAb, kSpecial, kOrdinary };

constexpr std::string_view kFile = R"({
  "added_tokens": [
    {"id": 8, "content": "<a>", "special": true,
     "single_word": false, "lstrip": false, "rstrip": false, "normalized": false},
    {"id": 9, "content": "<b>", "special": false,
     "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}
  ],
  "normalizer": null,
  "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
    {"type": "Split", "pattern": {"Regex": " ?\\S+"}, "behavior": "Isolated", "invert": false},
    {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}
  ]},
  "decoder": {"type": "ByteLevel"},
  "model": {
    "type": "BPE",
    "vocab": {"a": 0, "b": 1, "Ġ": 2, "<": 3, ">": 4, "aa": 5, "ab": 6, "Ġab": 7},
    "merges": ["a b", ["a", "a"], "Ġ ab"]
  }
})";

Tokenizer load(std::string_view content = kFile) {
  const TempFolder folder;
  return Tokenizer(folder.write("tokenizer.json", content));
}

Tokenizer load_edited(std::string_view before, std::string_view after) {
  return load(std::string(kFile).replace(kFile.find(before), before.size(), after));
}

std::vector<TokenId> encode_plain(const Tokenizer& tokenizer, std::string_view text) {
  return tokenizer.encode(MarkedText::plain(text));
}

TEST(Tokenizer, MergesByRankAndThenFromTheLeft) {
  EXPECT_THAT(encode_plain(load(), "aab aaa ab"), ElementsAre(kA, kAb, kSpace, kAa, kA, kSpaceAb));
}

TEST(Tokenizer, ASpecialTokenCountsOnlyInMarkup) {
  const Tokenizer tokenizer = load();
  EXPECT_THAT(tokenizer.encode(MarkedText::markup("<a>")), ElementsAre(kSpecial));
  EXPECT_THAT(encode_plain(tokenizer, "<a><b>"), ElementsAre(kLess, kA, kGreater, kOrdinary));

  MarkedText completed_by_user = MarkedText::markup("<a");
  completed_by_user += MarkedText::plain(">");
  EXPECT_THAT(tokenizer.encode(completed_by_user), ElementsAre(kLess, kA, kGreater));
}

TEST(Tokenizer, ANormalizedSpecialTokenCountsOnlyInMarkupToo) {
  MarkedText text = MarkedText::markup("<a>");
  text += MarkedText::plain("<a>");
  EXPECT_THAT(load_edited(R"("normalized": false)", R"("normalized": true)").encode(text),
              ElementsAre(kSpecial, kLess, kA, kGreater));
}

TEST(Tokenizer, MergesDoNotLeadToASpecialToken) {
  const Tokenizer tokenizer =
      load_edited(R"("id": 8, "content": "<a>")", R"("id": 6, "content": "ab")");
  EXPECT_THAT(encode_plain(tokenizer, "ab"), ElementsAre(kA, kB));
}

TEST(Tokenizer, AWordMaySpanMarkupAndPlainText) {
  MarkedText text = MarkedText::markup(" ");
  text += MarkedText::plain("ab");
  EXPECT_THAT(load().encode(text), ElementsAre(kSpaceAb));
}

TEST(Tokenizer, DescribesItsTokens) {
  const Tokenizer tokenizer = load();
  EXPECT_EQ(tokenizer.size(), kOrdinary + 1);
  EXPECT_EQ(tokenizer.bytes(kSpaceAb), " ab");
  EXPECT_EQ(tokenizer.bytes(-1), "");
  EXPECT_EQ(tokenizer.bytes(tokenizer.size()), "");
  EXPECT_TRUE(tokenizer.is_special(kSpecial));
  EXPECT_FALSE(tokenizer.is_special(kOrdinary));
  EXPECT_EQ(tokenizer.added_token("<b>"), kOrdinary);
  EXPECT_EQ(tokenizer.added_token("ab"), std::nullopt);
}

// A quadratic search for the next merge would take hours.
TEST(Tokenizer, EncodesAWordOfAMillionLetters) {
  EXPECT_EQ(encode_plain(load(), std::string(1'000'000, 'a')), std::vector<TokenId>(500'000, kAa));
}

// This pattern reads the rest of a run from each of its letters.
TEST(Tokenizer, RefusesATextOnWhichThePatternIsQuadratic) {
  const Tokenizer tokenizer = load_edited(R"( ?\\S+)", "a+b|.");
  EXPECT_EQ(encode_plain(tokenizer, std::string(500, 'a')).size(), 500U);
  EXPECT_THAT([&] { encode_plain(tokenizer, std::string(20'000, 'a')); },
              fails_with("backtracks too much"));
}

TEST(Tokenizer, RefusesInvalidUtf8) {
  EXPECT_THAT([] { encode_plain(load(), "ab\xFF"); }, fails_with("not valid UTF-8 at byte 2"));
}

TEST(Tokenizer, ReadsAFileWithAByteOrderMarkAndCrlf) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : kFile) saved += c == '\n' ? "\r\n" : std::string{c};
  EXPECT_THAT(encode_plain(load(saved), " ab"), ElementsAre(kSpaceAb));
}

TEST(Tokenizer, NamesWhatIsUnsupportedOrBroken) {
  struct Edit {
    std::string before;
    std::string after;
    std::string cause;
  };
  const std::vector<Edit> edits{
      {R"("BPE")", R"("Unigram")", R"(model.type = "Unigram" is not supported)"},
      {R"("BPE")", R"("BPE", "byte_fallback": true)", "along with model.byte_fallback"},
      {"null", R"({"type": "NFKC"})", R"(normalizer.type = "NFKC")"},
      {R"("Split")", R"("Metaspace")", R"(pre_tokenizer.type = "Metaspace")"},
      {R"("ByteLevel", "add)", R"("Whitespace", "add)", R"("Whitespace")"},
      {"Isolated", "Removed", R"(pre_tokenizer.behavior = "Removed")"},
      {R"("ByteLevel"})", R"("WordPiece"})", R"(decoder.type = "WordPiece")"},
      {R"("content": "<a>")", R"("content": "")", "added token 8 is empty"},
      {R"(\\S+)", R"(\\h+)", R"(\h in a pattern)"},
      {R"(\\S+)", "(", "missing closing parenthesis"},
      {R"("b": 1)", R"("b": -1)", R"(the id of "b")"},
      {R"("b": 1)", R"("b": 4000000000)", R"(the id of "b")"},
      {R"("b": 1)", R"("b": {})", R"(the id of "b")"},
      {R"("a b")", R"("b a")", R"(a merge needs "ba")"},
      {R"("a b")", R"("ab")", "model.merges[0] is not a pair"},
      {R"(["a", "a"])", R"(["a"])", "model.merges[1] is not a pair"},
      {R"(["a", "a"])", R"(["a", ["a"]])", "model.merges[1] is not a pair"},
      {R"("vocab")", R"("words")", "model.vocab has no tokens"},
      {R"("merges")", R"("rules")", "model.merges is not a list"},
      {R"("model")", R"("other")", "'model' not found"},
      {"null", std::string(100'000, '['), "limit of 64 levels"},
      {"null", "[0" + repeat(",0", 1 << 19) + "]", "limit of 524288 values"},
      {R"("a b",)", repeat(R"("a b",)", 1 << 21), "model.merges holds more than the limit"},
  };
  for (const Edit& edit : edits) {
    EXPECT_THAT([&] { load_edited(edit.before, edit.after); },
                fails_with("tokenizer.json: ", edit.cause));
  }
}

TEST(Tokenizer, RefusesAFileThatIsCutOffAnywhere) {
  for (std::size_t size = 0; size < kFile.size(); ++size) {
    EXPECT_THAT([&] { load(kFile.substr(0, size)); }, fails_with("tokenizer.json: not valid JSON"));
  }
}

RC_GTEST_PROP(Tokenizer, TheTokensSpellTheTextAndNoneIsSpecial, ()) {
  static const Tokenizer tokenizer = load();
  const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab <>")));
  std::string spelled;
  for (const TokenId token : encode_plain(tokenizer, text)) {
    RC_ASSERT_FALSE(tokenizer.is_special(token));
    spelled += tokenizer.bytes(token);
  }
  RC_ASSERT(spelled == text);
}

}  // namespace
}  // namespace stillframe
