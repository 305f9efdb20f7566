#include "text/jinja/expression_parser.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <initializer_list>
#include <utility>

#include "text/jinja/limits.h"

namespace stillframe::jinja {
namespace {

using Kind = Expression::Kind;

/// A recursive descent parser. Its methods are in order of precedence, lowest first.
class ExpressionParser {
 public:
  explicit ExpressionParser(TokenStream& tokens) : tokens_(tokens) {}

  Expression conditional() {
    const TokenStream::Nesting nesting(tokens_);
    Expression value = disjunction();
    while (tokens_.accept("if")) {
      value = node(Kind::kConditional, {}, std::move(value), disjunction());
      attach(value, tokens_.accept("else") ? conditional() : literal(Undefined{}));
    }
    return value;
  }

  Expression disjunction() { return chain(Kind::kOr, {"or"}, &ExpressionParser::conjunction); }

 private:
  Expression conjunction() { return chain(Kind::kAnd, {"and"}, &ExpressionParser::negation); }

  Expression negation() {
    if (!tokens_.accept("not")) return comparison();
    const TokenStream::Nesting nesting(tokens_);
    return node(Kind::kNot, {}, negation());
  }

  Expression comparison() {
    Expression left = sum();
    if (!sees_comparison()) return left;
    const bool is_negated = tokens_.accept("not");
    const std::string& symbol = tokens_.take().text;
    Expression result = node(Kind::kOperator, symbol, std::move(left), sum());
    if (sees_comparison()) tokens_.refuse("chained comparisons are not supported");
    return is_negated ? node(Kind::kNot, {}, std::move(result)) : result;
  }

  Expression sum() { return chain(Kind::kOperator, {"+", "-"}, &ExpressionParser::concatenation); }

  Expression concatenation() { return chain(Kind::kOperator, {"~"}, &ExpressionParser::product); }

  Expression product() {
    return chain(Kind::kOperator, {"*", "/", "//", "%", "**"}, &ExpressionParser::filtered);
  }

  Expression filtered() {
    Expression value = signed_value();
    while (sees_any({"|", "is"})) {
      if (tokens_.take().text == "is") {
        value = rest_of_test(std::move(value));
      } else {
        value = node(Kind::kFilter, tokens_.require_name(), std::move(value));
        if (tokens_.sees("(")) attach_arguments(value);
      }
    }
    return value;
  }

  Expression rest_of_test(Expression subject) {
    const bool is_negated = tokens_.accept("not");
    Expression test = node(Kind::kTest, tokens_.require_name(), std::move(subject));
    // One argument needs no parentheses: `role is equalto "user"`.
    const bool sees_value = tokens_.peek().kind != Token::Kind::kSymbol || sees_any({"[", "{"});
    if (tokens_.sees("(")) {
      attach_arguments(test);
    } else if (sees_value && !sees_any({"and", "or", "else"})) {
      attach(test, accessed());
    }
    return is_negated ? node(Kind::kNot, {}, std::move(test)) : test;
  }

  Expression signed_value() {
    if (!sees_any({"-", "+"})) return accessed();
    const TokenStream::Nesting nesting(tokens_);
    const std::string& sign = tokens_.take().text;
    return node(Kind::kOperator, sign, literal(Integer{0}), signed_value());
  }

  Expression accessed() {
    Expression value = primary();
    while (sees_any({".", "["})) {
      value = tokens_.take().text == "." ? member(std::move(value)) : subscript(std::move(value));
    }
    return value;
  }

  Expression member(Expression object) {
    const std::string& name = tokens_.require_name();
    if (!tokens_.sees("(")) {
      return node(Kind::kItem, {}, std::move(object), literal(MarkedText::markup(name)));
    }
    Expression call = node(Kind::kMethod, name, std::move(object));
    attach_arguments(call);
    return call;
  }

  Expression subscript(Expression container) {
    const auto bound = [&] { return sees_any({":", "]"}) ? literal(None{}) : conditional(); };
    Expression access = node(Kind::kItem, {}, std::move(container));
    attach(access, tokens_.sees(":") ? literal(None{}) : conditional());
    if (tokens_.accept(":")) {
      access.kind = Kind::kSlice;
      attach(access, bound());
      attach(access, tokens_.accept(":") ? bound() : literal(None{}));
    }
    tokens_.require("]");
    return access;
  }

  Expression primary() {
    if (tokens_.peek().kind == Token::Kind::kName) return named();
    if (tokens_.peek().kind == Token::Kind::kString) return string();
    if (tokens_.peek().kind == Token::Kind::kInteger) return integer();
    if (tokens_.accept("(")) return parenthesized();
    if (tokens_.accept("[")) return rest_of_list(node(Kind::kList, {}), "]");
    if (tokens_.accept("{")) return dict();
    tokens_.refuse_instead_of("a value");
  }

  Expression named() {
    if (tokens_.accept("true") || tokens_.accept("True")) return literal(true);
    if (tokens_.accept("false") || tokens_.accept("False")) return literal(false);
    if (tokens_.accept("none") || tokens_.accept("None")) return literal(None{});
    const std::string& name = tokens_.require_name();
    if (!tokens_.sees("(")) return node(Kind::kVariable, name);
    Expression call = node(Kind::kFunction, name);
    attach_arguments(call);
    return call;
  }

  /// Adjacent literals are one string.
  Expression string() {
    std::string text;
    while (tokens_.peek().kind == Token::Kind::kString) text += tokens_.take().text;
    return literal(MarkedText::markup(text));
  }

  Expression integer() {
    const std::string_view digits = tokens_.take().text;
    Integer number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error != std::errc{} || end != digits.end()) {
      tokens_.refuse(fmt::format("the number {} is not supported", digits));
    }
    return literal(number);
  }

  Expression parenthesized() {
    if (tokens_.accept(")")) return node(Kind::kTuple, {});
    Expression first = conditional();
    if (tokens_.accept(",")) return rest_of_list(node(Kind::kTuple, {}, std::move(first)), ")");
    tokens_.require(")");
    return first;
  }

  Expression rest_of_list(Expression list, std::string_view closing) {
    for_each_until(closing, [&] { attach(list, conditional()); });
    return list;
  }

  Expression dict() {
    Expression entries = node(Kind::kDict, {});
    for_each_until("}", [&] {
      attach(entries, conditional());
      tokens_.require(":");
      attach(entries, conditional());
    });
    return entries;
  }

  void attach_arguments(Expression& call) {
    tokens_.require("(");
    for_each_until(")", [&] {
      std::string keyword;
      if (tokens_.sees("=", 1)) {
        keyword = tokens_.require_name();
        tokens_.require("=");
      }
      attach(call, conditional());
      call.operands.back().keyword = std::move(keyword);
    });
  }

  /// Reads a comma-separated list and its closing bracket.
  void for_each_until(std::string_view closing, const std::function<void()>& read_item) {
    while (!tokens_.accept(closing)) {
      read_item();
      if (!tokens_.sees(closing)) tokens_.require(",");
    }
  }

  /// Parses a left-associative chain of operands separated by any of `symbols`.
  Expression chain(Kind kind, std::initializer_list<std::string_view> symbols,
                   Expression (ExpressionParser::*operand)()) {
    Expression left = (this->*operand)();
    while (sees_any(symbols)) {
      const std::string& symbol = tokens_.take().text;
      left = node(kind, symbol, std::move(left));
      attach(left, (this->*operand)());
    }
    return left;
  }

  bool sees_any(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return tokens_.sees(word); });
  }

  bool sees_comparison() const {
    return sees_any({"==", "!=", "<", "<=", ">", ">=", "in"}) ||
           (tokens_.sees("not") && tokens_.sees("in", 1));
  }

  template <class... Operands>
  Expression node(Kind kind, const std::string& name, Operands... operands) const {
    Expression result{.kind = kind, .line = tokens_.peek().line, .name = name};
    (attach(result, std::move(operands)), ...);
    return result;
  }

  Expression literal(Value value) const {
    return {.kind = Kind::kLiteral, .line = tokens_.peek().line, .literal = std::move(value)};
  }

  /// The depth is checked here too, because `a + b + c ...` makes a deep tree without recursing.
  void attach(Expression& parent, Expression operand) const {
    parent.height = std::max(parent.height, operand.height + 1);
    if (parent.height > kMaxDepth) {
      tokens_.refuse(fmt::format("an expression is nested more than {} deep", kMaxDepth));
    }
    parent.operands.push_back(std::move(operand));
  }

  TokenStream& tokens_;
};

}  // namespace

Expression parse_expression(TokenStream& tokens) { return ExpressionParser(tokens).conditional(); }

Expression parse_unconditional_expression(TokenStream& tokens) {
  return ExpressionParser(tokens).disjunction();
}

}  // namespace stillframe::jinja
