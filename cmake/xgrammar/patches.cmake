# Replaces a piece of text wherever it stands in one of XGrammar's files, and fails if a new release
# no longer has it.
function(replace_in file old new)
  file(READ ${file} text)
  string(FIND "${text}" "${old}" place)
  if(place EQUAL -1)
    message(FATAL_ERROR "${file} does not hold: ${old}")
  endif()
  string(REPLACE "${old}" "${new}" text "${text}")
  file(WRITE ${file} "${text}")
endfunction()

function(insert_after file anchor addition)
  replace_in(${file} "${anchor}" "${anchor} ${addition}")
endfunction()

function(patch_xgrammar cpp)
  # A short grammar can keep XGrammar busy for hours, and it has no way to be interrupted. So its
  # innermost steps call src/grammar/work_limit.cpp, which throws once they have taken too long.
  insert_after(${cpp}/support/logging.h "namespace xgrammar {" "void CountWork();")
  insert_after(${cpp}/earley_parser.cc
    "EarleyParser::Predict(\n    const ParserState& state, bool debug_print\n) {" "CountWork();")
  insert_after(${cpp}/fsm.cc
    "  void AddEdge(int from, int to, int32_t min, int32_t max) {" "CountWork();")
  insert_after(${cpp}/fsm.cc "  result->clear();" "CountWork();")
  insert_after(${cpp}/grammar_builder.cc
    "AddGrammarExpr(const GrammarExpr& grammar_expr) {" "CountWork();")
  insert_after(${cpp}/json_schema_converter.cc "    chain.push_back(next_ref->uri);" "CountWork();")
  insert_after(${cpp}/json_schema_converter.cc
    "  const std::string cache_key = RefCacheKey(spec.uri);" "CountWork();")
  # That file also throws at each warning, and warnings are logged from a destructor.
  replace_in(${cpp}/support/logging.h "~LogMessage() { LogMessageImpl"
    "~LogMessage() noexcept(false) { LogMessageImpl")

  # Deeply nested groups or quantifiers would overflow the stack, even in their tree's destructor.
  insert_after(${cpp}/fsm_builder.cc "  std::vector<RegexStackEntry> stack;"
    "int open_groups = 0, last_repeated = -1;")
  insert_after(${cpp}/fsm_builder.cc "      RegexStackEntry atom = std::move(stack.back());" [[
    if (atom.span_begin == last_repeated) XGRAMMAR_LOG(FATAL) << "a pattern repeats a quantifier";
    last_repeated = atom.span_begin;]])
  replace_in(${cpp}/fsm_builder.cc "    // Handle groups and alternation." [[
    open_groups += (current_char == '(') - (current_char == ')');
    if (open_groups > 100) XGRAMMAR_LOG(FATAL) << "a pattern may nest 100 groups at most";]])
  # Each rule in a sequence gets a copy of the rest of it, which can add up to gigabytes.
  insert_after(${cpp}/grammar_functor.cc "void BuildRuleLookaheadInfo() {" "int64_t copied = 0;")
  insert_after(${cpp}/grammar_functor.cc "if (info.non_last_occurrence_count == 0) {" [[
    copied += sequence_expr.size() - j;
    if (copied > 2000000) XGRAMMAR_LOG(FATAL) << "it has too many parts in a row";]])

  set(converter ${cpp}/json_schema_converter.cc)
  # An additional property could repeat a listed one, by writing a letter of its name as an escape.
  replace_in(${converter}
    [[choices.push_back(Sequence({ByteString("\\"), RuleRef(kBasicEscape), RuleRef(kBasicStringSub)}));]]
    "")
  # A string with a minLength or maxLength could hold a raw tab, which JSON forbids.
  replace_in(${converter} [[{'\\', '\\'}, {'\r', '\r'}, {'\n', '\n'}}, true);]]
    [[{'\\', '\\'}, {0, 0x1f}}, true);]])
  # An escape could be half of a surrogate pair, which strict parsers such as Pydantic's refuse.
  replace_in(${converter}
    "{ByteString(\"u\"),\n       hexadecimal_character,\n       hexadecimal_character,"
    [[{ByteString("u"), RegexExpression(
        R"([0-9a-cefA-CEF][0-9a-fA-F]|[dD]([0-7]|[89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F]))"),]])
  # A pattern that is not ASCII, or has no automaton, took a path on which "." matches the closing
  # quote. The automata handle UTF-8, so the first kind can have one, and the second is refused.
  # The test for ASCII becomes "true", and the refusal goes in front of a comment.
  replace_in(${converter} "character >= 0x20 && character <= 0x7e" "true")
  replace_in(${converter} "  // Keep regex conversion independent." [[
    if (json_string) XGRAMMAR_LOG(FATAL) << "the pattern " << regex << " is not supported";
    // Keep regex conversion independent.]])
endfunction()
