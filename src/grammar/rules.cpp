#include "grammar/rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "checkpoint/json.h"
#include "grammar/schema.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

using Rules = xgrammar::Grammar;

constexpr GrammarSource kTools{"tools", "the tools' parameters"};

/// A string of EBNF.
std::string literal_of(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte >= ' ' && letter != '"' && letter != '\\';
    literal += is_plain ? std::string(1, letter) : fmt::format("\\u{:04x}", byte);
  }
  return literal + '"';
}

Rules exactly(std::string_view text) { return Rules::FromEBNF("root ::= " + literal_of(text)); }

Rules or_nothing(const Rules& rules) { return Rules::Union({exactly(""), rules}); }

Rules any_text_without(std::string_view marker) {
  return Rules::FromEBNF(fmt::format("root ::= TagDispatch(excludes=({}))", literal_of(marker)));
}

/// The JSON is on one line, with one space after each colon and comma. A model then has no white
/// space to run away in, and spends no tokens on it.
Rules json_of(std::string_view schema, std::vector<Diagnostic>& warnings) {
  return Rules::FromJSONSchema(enforceable_schema(schema, warnings), /*any_whitespace=*/false);
}

std::string checked(std::string source) {
  if (std::ssize(source) > kMaxOrderedJsonBytes) {
    fail({.kind = ErrorKind::kTooLarge,
          .cause = "it is larger than the limit of " + format_bytes(kMaxOrderedJsonBytes)});
  }
  if (find_invalid_utf8(source) != std::string::npos) fail("it is not valid UTF-8");
  if (source.find('\0') != std::string::npos) fail("it holds a zero byte");
  return source;
}

Rules text_of(const StructuredOutputs& form, std::vector<Diagnostic>& warnings) {
  if (form.json) return json_of(*form.json, warnings);
  if (form.regex) return Rules::FromRegex(checked(*form.regex));
  if (form.grammar) {
    const std::string source = checked(*form.grammar);
    return source.find("::=") == std::string::npos ? Rules::FromLark(source)
                                                   : Rules::FromEBNF(source);
  }
  std::vector<std::string> choices(form.choice.size());
  std::ranges::transform(form.choice, choices.begin(), literal_of);
  return Rules::FromEBNF(checked(fmt::format("root ::= {}", fmt::join(choices, " | "))));
}

Rules arguments_of(const Tool& tool, bool must_call, std::vector<Diagnostic>& warnings) {
  if (tool.parameters.empty()) return exactly("{}");
  try {
    auto schema = parse_ordered_json(tool.parameters, "its text");
    if (!schema.is_object()) fail("it must be an object");
    if (schema.empty()) return exactly("{}");
    if (!schema.contains("$ref") && schema.emplace("type", "object").first.value() != "object") {
      fail("its \"type\" must be \"object\"");
    }
    return json_of(schema.dump(), warnings);
  } catch (const std::runtime_error& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    if (own && own->kind() == ErrorKind::kTooLarge) throw;
    if (tool.strict || must_call) fail("in {}, {}", tool.name, error.what());
    warnings.push_back({.cause = fmt::format("the parameters of {} are not enforced: {}", tool.name,
                                             error.what())});
    return json_of(StructuredOutputs::kAnyJsonObject, warnings);
  }
}

Rules calls_of(const AnswerSyntax& syntax, std::vector<Diagnostic>& warnings) try {
  std::vector<Rules> calls;
  calls.reserve(syntax.tools.size());
  for (const Tool& tool : syntax.tools) {
    const std::string opening =
        fmt::format("{}{}{}", ToolFormat::kBeforeName, tool.name, ToolFormat::kBeforeArguments);
    calls.push_back(Rules::Concat(
        {exactly(opening), arguments_of(tool, syntax.must_call(), warnings), exactly("}")}));
  }
  // XGrammar has no function that repeats a grammar, so this rule is added to the text of one.
  const auto [marker, before, between, after] = syntax.tool_format;
  const std::string more = fmt::format("({} root)*", literal_of(between));
  return Rules::FromEBNF(
      fmt::format("{}\ntool_calls ::= {} {} root {} {}", Rules::Union(calls).ToString(),
                  literal_of(marker), literal_of(before),
                  syntax.tool_choice.allows_parallel_calls ? more : "", literal_of(after)),
      "tool_calls");
} catch (const std::runtime_error&) {
  kTools.blame();
}

Rules body_of(const AnswerSyntax& syntax, std::vector<Diagnostic>& warnings) {
  if (syntax.tools.empty()) return text_of(syntax.text, warnings);
  Rules calls = calls_of(syntax, warnings);
  if (syntax.must_call()) return calls;
  if (!syntax.text.empty()) return Rules::Union({calls, text_of(syntax.text, warnings)});
  return Rules::Concat({any_text_without(syntax.tool_format.marker), or_nothing(calls)});
}

}  // namespace

Rules rules_of(const AnswerSyntax& syntax, std::vector<Diagnostic>& warnings) {
  std::vector<Rules> parts;
  if (syntax.starts_with_space()) parts.push_back(exactly(" "));
  if (syntax.reasoning != AnswerSyntax::Reasoning::kNone) {
    const auto [start, end, after] = syntax.reasoning_format;
    Rules rest = Rules::Concat({any_text_without(end), exactly(end)});
    if (!after.empty()) rest = Rules::Concat({rest, exactly(after)});
    parts.push_back(syntax.reasoning == AnswerSyntax::Reasoning::kOpen
                        ? rest
                        : or_nothing(Rules::Concat({exactly(start), rest})));
  }
  parts.push_back(body_of(syntax, warnings));
  return parts.size() == 1 ? parts.front() : Rules::Concat(parts);
}

GrammarSource GrammarSource::of(const AnswerSyntax& syntax) {
  const StructuredOutputs& form = syntax.text;
  if (form.empty()) return kTools;
  return {"structured_outputs", form.json      ? "the schema"
                                : form.regex   ? "the regular expression"
                                : form.grammar ? "the grammar"
                                               : "the list of choices"};
}

void GrammarSource::blame() const {
  Diagnostic refusal;
  try {
    throw;
  } catch (const Error& error) {
    refusal = error.diagnostic();
  } catch (const std::runtime_error& error) {
    refusal.cause = fmt::format("{:.300}", error.what());
  }
  if (refusal.part.empty()) {
    refusal.cause = fmt::format("{} cannot be enforced: {}", name, refusal.cause);
    refusal.part = part;
  }
  fail(std::move(refusal));
}

}  // namespace stillframe
