#pragma once

#include <xgrammar/grammar.h>

#include <vector>

#include "grammar/answer_syntax.h"
#include "stillframe/error.h"

namespace stillframe {

/// The grammar of a whole answer, before it is compiled for a tokenizer.
xgrammar::Grammar rules_of(const AnswerSyntax& syntax, std::vector<Diagnostic>& warnings);

/// Throws the exception that is being handled again, as a fault in the form that the request asked
/// for. XGrammar throws several types, and its messages do not say what they are about.
[[noreturn]] void refuse_form(const AnswerSyntax& syntax);

}  // namespace stillframe
