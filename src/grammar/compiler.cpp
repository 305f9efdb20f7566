#include "grammar/compiler.h"

#include <xgrammar/xgrammar.h>

#include <algorithm>
#include <mutex>

#include "base/digest.h"
#include "base/error.h"
#include "base/lru_cache.h"
#include "grammar/rules.h"
#include "grammar/utf8_guard.h"
#include "grammar/work_limit.h"

namespace stillframe {
namespace {

/// What each token earns back, so that an answer cannot take nearly the whole limit for every
/// token.
constexpr GrammarWorkLimit::Duration kWorkPerToken = std::chrono::milliseconds(100);

using CacheKey = decltype(Digest::bytes);

CacheKey key_of(const AnswerSyntax& syntax) {
  Hasher hasher;
  hasher.add(syntax.reasoning).add(syntax.starts_with_space()).add(syntax.must_call());
  hasher.add(syntax.tool_choice.allows_parallel_calls).add_text(syntax.tool_format.marker);
  for (const auto* source : {&syntax.text.json, &syntax.text.regex, &syntax.text.grammar}) {
    hasher.add(source->has_value()).add_text(source->value_or(""));
  }
  hasher.add(syntax.text.choice.size());
  for (const std::string& choice : syntax.text.choice) hasher.add_text(choice);
  for (const Tool& tool : syntax.tools) {
    hasher.add_text(tool.name).add_text(tool.parameters).add(tool.strict);
  }
  return hasher.finish().bytes;
}

/// XGrammar never allows a token that has no text. That keeps special tokens out of an answer, and
/// leaves it to the caller to allow the tokens that end one.
xgrammar::TokenizerInfo index_of(const Tokenizer& tokenizer, std::span<const TokenId> stop_tokens) {
  std::vector<std::string> texts(tokenizer.size());
  for (TokenId token = 0; token < tokenizer.size(); ++token) {
    const std::string_view text = tokenizer.bytes(token);
    const bool is_markup = tokenizer.is_special(token) && !is_answer_marker(text);
    if (!is_markup && std::ranges::count(stop_tokens, token) == 0) texts[token] = text;
  }
  return {texts, xgrammar::VocabType::RAW, std::nullopt, std::vector<TokenId>()};
}

struct Vocabulary {
  xgrammar::TokenizerInfo index;
  PartialTokens partial_tokens;
};

class CompiledGrammar;
using GrammarCache = LruCache<CacheKey, std::shared_ptr<const CompiledGrammar>>;

xgrammar::CompiledGrammar compile_rules(const AnswerSyntax& syntax, const Vocabulary& vocabulary,
                                        std::vector<Diagnostic>& warnings) {
  const GrammarWorkLimit limit;
  xgrammar::GrammarCompiler compiler(vocabulary.index, /*max_threads=*/1,
                                     /*cache_enabled=*/false,
                                     /*max_memory_bytes=*/-1,
                                     /*enable_dynamic_compilation=*/true);
  return compiler.CompileGrammar(rules_of(syntax, warnings));
}

class CompiledGrammar final : public Grammar, public std::enable_shared_from_this<CompiledGrammar> {
 public:
  CompiledGrammar(const AnswerSyntax& syntax, const Vocabulary& vocabulary, GrammarCache& cache)
      : key_(key_of(syntax)),
        source_(GrammarSource::of(syntax)),
        vocabulary_(vocabulary),
        cache_(cache),
        compiled_(compile_rules(syntax, vocabulary, warnings_)) {}

  std::unique_ptr<GrammarMatcher> start() const override;
  const std::vector<Diagnostic>& warnings() const override { return warnings_; }

  const Vocabulary& vocabulary() const { return vocabulary_; }
  const GrammarSource& source() const { return source_; }
  const xgrammar::CompiledGrammar& compiled() const { return compiled_; }

  /// Puts it in the cache at its present size. One that has outgrown the cache leaves it, and
  /// fails.
  void record_size() const {
    const auto bytes = static_cast<std::int64_t>(compiled_.MemorySizeBytes());
    cache_.put(key_, shared_from_this(), bytes);
    if (bytes <= GrammarCompiler::kCacheBytes) return;
    fail({.kind = ErrorKind::kTooLarge,
          .cause = "it takes more than the limit of " + format_bytes(GrammarCompiler::kCacheBytes),
          .remedies = {{"make it smaller"}}});
  }

 private:
  CacheKey key_;
  GrammarSource source_;
  const Vocabulary& vocabulary_;
  GrammarCache& cache_;
  std::vector<Diagnostic> warnings_;  // Filled while `compiled_` is made, so it comes first.
  xgrammar::CompiledGrammar compiled_;
};

class Matcher final : public GrammarMatcher {
 public:
  explicit Matcher(std::shared_ptr<const CompiledGrammar> grammar)
      : grammar_(std::move(grammar)), utf8_(grammar_->vocabulary().partial_tokens) {
    within_limits([&] { matcher_.emplace(grammar_->compiled()); });
  }

  void fill(TokenMask& mask) override {
    work_left_ =
        std::min<GrammarWorkLimit::Duration>(work_left_ + kWorkPerToken, GrammarWorkLimit::kMost);
    within_limits([&] {
      mask.overwrite([&](std::span<std::uint32_t> words) {
        std::int64_t size = std::ssize(words);
        DLTensor tensor{words.data(), {kDLCPU, 0}, 1, xgrammar::GetBitmaskDLType(),
                        &size,        nullptr,     0};
        matcher_->FillNextTokenBitmask(&tensor);
      });
      utf8_.narrow(mask);
      if (!mask.allows_any() && !is_complete()) fail("no text can complete it");
    });
  }

  bool is_complete() const override { return matcher_->IsCompleted(); }

  void accept(TokenId token) override {
    utf8_.accept(token);
    within_limits([&] { expect(matcher_->AcceptToken(token), "a token that the mask allowed"); });
  }

  void roll_back(int tokens) override {
    utf8_.roll_back(tokens);
    matcher_->Rollback(tokens);
  }

 private:
  void within_limits(const auto& work) try {
    const GrammarWorkLimit limit(work_left_);
    work();
    work_left_ -= limit.spent();
    // Only work adds to the grammar's size.
    work_since_sized_ += limit.spent();
    if (work_since_sized_ < std::chrono::milliseconds(1)) return;
    work_since_sized_ = {};
    grammar_->record_size();
  } catch (const std::runtime_error&) {
    grammar_->source().blame();
  }

  std::shared_ptr<const CompiledGrammar> grammar_;
  Utf8Guard utf8_;
  std::optional<xgrammar::GrammarMatcher> matcher_;
  GrammarWorkLimit::Duration work_left_ = GrammarWorkLimit::kMost;
  GrammarWorkLimit::Duration work_since_sized_{};
};

std::unique_ptr<GrammarMatcher> CompiledGrammar::start() const {
  return std::make_unique<Matcher>(shared_from_this());
}

}  // namespace

struct GrammarCompiler::State {
  Tokenizer tokenizer;
  std::vector<TokenId> stop_tokens;
  std::once_flag is_indexed{};
  std::optional<Vocabulary> vocabulary{};  // Made when the first grammar needs it.
  GrammarCache cache{kCacheBytes};
};

GrammarCompiler::GrammarCompiler(Tokenizer tokenizer, std::span<const TokenId> stop_tokens)
    : state_(new State{std::move(tokenizer), {stop_tokens.begin(), stop_tokens.end()}}) {}

GrammarCompiler::~GrammarCompiler() = default;

std::shared_ptr<const Grammar> GrammarCompiler::compile(const AnswerSyntax& syntax) const {
  if (!syntax.needs_grammar()) return nullptr;
  State& state = *state_;
  if (auto cached = state.cache.find(key_of(syntax))) return *std::move(cached);
  std::call_once(state.is_indexed, [&] {
    state.vocabulary = {index_of(state.tokenizer, state.stop_tokens),
                        PartialTokens(state.tokenizer)};
  });
  try {
    const auto grammar = std::make_shared<CompiledGrammar>(syntax, *state.vocabulary, state.cache);
    // Many a grammar that is too slow or has no answer shows it here, before any other work.
    TokenMask first_mask(state.tokenizer.size());
    grammar->start()->fill(first_mask);
    grammar->record_size();
    return grammar;
  } catch (const std::runtime_error&) {
    GrammarSource::of(syntax).blame();
  }
}

}  // namespace stillframe
