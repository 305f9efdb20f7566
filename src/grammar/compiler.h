#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/numbers.h"
#include "grammar/answer_syntax.h"
#include "grammar/token_mask.h"
#include "stillframe/error.h"
#include "text/tokenizer.h"

namespace stillframe {

/// Follows one answer through its grammar. Its calls can take long, so they belong on the request's
/// thread. They fail once the grammar has proved too slow or too large.
class GrammarMatcher {
 public:
  virtual ~GrammarMatcher() = default;

  /// The tokens that continue the answer. Those that would end it are not among them.
  virtual void fill(TokenMask& mask) = 0;
  /// Whether the answer may end here.
  virtual bool is_complete() const = 0;
  /// Takes a token that `fill` allowed.
  virtual void accept(TokenId token) = 0;
  /// Takes back the last tokens that it accepted.
  virtual void roll_back(int tokens) = 0;
};

/// A compiled grammar, which any number of answers may share. It must not outlive its compiler.
class Grammar {
 public:
  virtual ~Grammar() = default;

  virtual std::unique_ptr<GrammarMatcher> start() const = 0;
  /// About the little that is let through without being enforced.
  virtual const std::vector<Diagnostic>& warnings() const = 0;
};

/// Compiles grammars for one tokenizer, and caches them. Any thread may use it. Only a slow
/// grammar waits for another's (see `GrammarWorkLimit`).
///
/// XGrammar works out which tokens each of a grammar's states allows when an answer first reaches
/// that state. So compiling takes milliseconds whatever the vocabulary, and a grammar grows with
/// use.
class GrammarCompiler {
 public:
  static constexpr std::int64_t kCacheBytes = 16 * kMebibyte;

  GrammarCompiler(Tokenizer tokenizer, std::span<const TokenId> stop_tokens);
  ~GrammarCompiler();

  /// Null if the answer needs none. An error's `part` is "structured_outputs" or "tools".
  std::shared_ptr<const Grammar> compile(const AnswerSyntax& syntax) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stillframe
