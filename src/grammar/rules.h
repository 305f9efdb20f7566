#pragma once

#include <xgrammar/grammar.h>

#include <vector>

#include "grammar/answer_syntax.h"
#include "stillframe/error.h"

namespace stillframe {

/// The grammar of a whole answer, before it is compiled for a tokenizer.
xgrammar::Grammar rules_of(const AnswerSyntax& syntax, std::vector<Diagnostic>& warnings);

/// What a grammar was made from, for its errors. XGrammar's do not say what they are about.
struct GrammarSource {
  std::string_view part;  ///< Of the request.
  std::string_view name;

  static GrammarSource of(const AnswerSyntax& syntax);
  /// Throws the exception that is being handled again, as a fault in this source.
  [[noreturn]] void blame() const;
};

}  // namespace stillframe
