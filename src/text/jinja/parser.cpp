#include "text/jinja/parser.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/error.h"
#include "text/jinja/expression_parser.h"
#include "text/jinja/token_stream.h"

namespace stillframe::jinja {
namespace {

/// Whether `break` and `continue` have a loop to act on.
enum class Place { kOutsideLoop, kInsideLoop };

class StatementParser {
 public:
  StatementParser(std::string_view source, std::string_view origin) : tokens_(source, origin) {}

  /// Reads up to one of `closing_tags`, or to the end of the template.
  Block block(Place place, std::initializer_list<std::string_view> closing_tags) {
    const TokenStream::Nesting nesting(tokens_);
    const auto is_next = [&](std::string_view tag) { return sees_tag(tag); };
    Block statements;
    while (tokens_.peek().kind != Token::Kind::kEnd &&
           std::ranges::none_of(closing_tags, is_next)) {
      statements.push_back(statement(place));
    }
    return statements;
  }

 private:
  Statement statement(Place place) {
    if (tokens_.peek().kind == Token::Kind::kText) return {text()};
    if (tokens_.accept("{{")) return {Print{expression_before("}}")}};
    if (accept_tag("if")) return {rest_of_if(place)};
    if (accept_tag("for")) return {rest_of_for(place)};
    if (accept_tag("set")) return {rest_of_set()};
    if (accept_tag("macro")) return {rest_of_macro()};
    if (accept_tag("generation")) return {Generation{body_before("endgeneration")}};
    if (accept_tag("break")) return {rest_of_jump(Flow::kBreak, place)};
    if (accept_tag("continue")) return {rest_of_jump(Flow::kContinue, place)};

    tokens_.require("{%");
    const std::string& tag = tokens_.require_name();
    const bool closes_a_block = tag.starts_with("end") || tag == "else" || tag == "elif";
    tokens_.refuse(
        fmt::format("the tag {:?} is {}", tag, closes_a_block ? "out of place" : "not supported"));
  }

  Print text() {
    const Token& token = tokens_.take();
    return {{.kind = Expression::Kind::kLiteral,
             .line = token.line,
             .literal = MarkedText::markup(token.text)}};
  }

  If rest_of_if(Place place) {
    If choice;
    do {
      choice.branches.push_back({expression_before("%}"), block(place, {"elif", "else", "endif"})});
    } while (accept_tag("elif"));
    choice.otherwise = else_before("endif", place);
    return choice;
  }

  For rest_of_for(Place place) {
    For loop{};
    do {
      loop.names.push_back(tokens_.require_name());
    } while (tokens_.accept(","));
    tokens_.require("in");
    loop.items = parse_unconditional_expression(tokens_);
    if (tokens_.accept("if")) loop.condition = parse_expression(tokens_);
    tokens_.require("%}");
    loop.body = block(Place::kInsideLoop, {"else", "endfor"});
    loop.if_empty = else_before("endfor", place);
    return loop;
  }

  Set rest_of_set() {
    Set assignment;
    assignment.name = tokens_.require_name();
    if (tokens_.accept(".")) assignment.attribute = tokens_.require_name();
    if (tokens_.accept("=")) {
      assignment.value = expression_before("%}");
    } else {
      assignment.value = body_before("endset");
    }
    return assignment;
  }

  Macro rest_of_macro() {
    Macro macro;
    macro.name = tokens_.require_name();
    tokens_.require("(");
    while (!tokens_.accept(")")) {
      if (!macro.parameters.empty()) tokens_.require(",");
      macro.parameters.push_back({tokens_.require_name()});
      if (tokens_.accept("=")) macro.parameters.back().default_value = parse_expression(tokens_);
    }
    macro.body = body_before("endmacro");
    return macro;
  }

  Flow rest_of_jump(Flow flow, Place place) {
    if (place != Place::kInsideLoop) tokens_.refuse("break or continue is outside a loop");
    tokens_.require("%}");
    return flow;
  }

  Expression expression_before(std::string_view closing) {
    Expression expression = parse_expression(tokens_);
    tokens_.require(closing);
    return expression;
  }

  /// Reads from the end of an opening tag to the end of its closing tag.
  Block body_before(std::string_view closing_tag, Place place = Place::kOutsideLoop) {
    tokens_.require("%}");
    Block body = block(place, {closing_tag});
    require_closing_tag(closing_tag);
    return body;
  }

  Block else_before(std::string_view closing_tag, Place place) {
    if (accept_tag("else")) return body_before(closing_tag, place);
    require_closing_tag(closing_tag);
    return {};
  }

  bool sees_tag(std::string_view tag) const { return tokens_.sees("{%") && tokens_.sees(tag, 1); }

  bool accept_tag(std::string_view tag) {
    return sees_tag(tag) && tokens_.accept("{%") && tokens_.accept(tag);
  }

  void require_closing_tag(std::string_view tag) {
    if (!accept_tag(tag)) tokens_.refuse_instead_of(fmt::format("{:?}", tag));
    tokens_.require("%}");
  }

  TokenStream tokens_;
};

}  // namespace

Block parse(std::string_view source, std::string_view origin) {
  return StatementParser(source, origin).block(Place::kOutsideLoop, {});
}

}  // namespace stillframe::jinja
