#include "text/jinja/operators.h"

#include <algorithm>
#include <array>
#include <compare>
#include <limits>

#include "base/error.h"
#include "text/jinja/limits.h"
#include "text/jinja/printing.h"
#include "text/jinja/python_strings.h"
#include "text/jinja/work.h"

namespace stillframe::jinja {
namespace {

[[noreturn]] void fail_on_types(std::string_view symbol, const Value& left, const Value& right) {
  fail("'{}' between {} and {} is not supported", symbol, left.describe(), right.describe());
}

/// Python's floor division and modulo, where the remainder has the sign of the divisor.
Integer divide(std::string_view symbol, Integer dividend, Integer divisor) {
  if (divisor == 0) fail("division by zero");
  if (divisor == -1 && dividend == std::numeric_limits<Integer>::min()) fail("integer overflow");
  const Integer remainder = dividend % divisor;
  const bool was_rounded_up = remainder != 0 && (remainder < 0) != (divisor < 0);
  if (symbol == "%") return was_rounded_up ? remainder + divisor : remainder;
  return dividend / divisor - (was_rounded_up ? 1 : 0);
}

Integer calculate(std::string_view symbol, Integer left, Integer right) {
  if (symbol == "//" || symbol == "%") return divide(symbol, left, right);
  Integer result = 0;
  bool overflows = false;
  if (symbol == "+") {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (symbol == "-") {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (symbol == "*") {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else {
    fail("the operator '{}' is not supported", symbol);
  }
  if (overflows) fail("integer overflow");
  return result;
}

std::strong_ordering order_of(std::string_view symbol, const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return left.integer() <=> right.integer();
  if (!left.is<MarkedText>() || !right.is<MarkedText>()) fail_on_types(symbol, left, right);
  return compare(left.text().str(), right.text().str());
}

bool contains(const Value& container, const Value& wanted) {
  if (container.is<MarkedText>()) {
    return search(container.text().str(), wanted.text().str()) != std::string::npos;
  }
  const List items = container.items();
  return std::ranges::find(items, wanted) != items.end();
}

MarkedText html_escaped(const Value& string) {
  if (string.subtype() == Subtype::kSafe) return string.text();
  constexpr std::string_view kSigns = "&<>'\"";
  constexpr std::array kEntities{"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
  MarkedText escaped;
  for (const std::string_view view : characters(string.text().str())) {
    const MarkedText character = marked_part(string.text(), view);
    const std::size_t sign = kSigns.find(view);
    escaped += sign == std::string_view::npos ? character : marked_like(character, kEntities[sign]);
  }
  return escaped;
}

Value concatenate(const Value& left, const Value& right) {
  if (left.is<MarkedText>() && right.is<MarkedText>()) {
    if (left.subtype() == Subtype::kSafe || right.subtype() == Subtype::kSafe) {
      return {join({html_escaped(left), html_escaped(right)}), Subtype::kSafe};
    }
    return join({left.text(), right.text()});
  }
  if (!left.is<List>() || !right.is<List>() || left.subtype() != right.subtype()) {
    fail_on_types("+", left, right);
  }
  List items = left.items();
  std::ranges::copy(*right.get_if<List>(), std::back_inserter(items));
  return {std::move(items), left.subtype()};
}

MarkedText repeat(const MarkedText& text, Integer count) {
  MarkedText repeated;
  for (; count > 0; --count) {
    count_work(kStepWork + text.str().size());
    repeated += text;
    check_weight(std::ssize(repeated.str()));
  }
  return repeated;
}

Value named_item(const Value& container, const std::string& name) {
  if (container.is<Dict>()) {
    if (const Value* found = find(container.dict(), name)) return *found;
  } else if (const auto* space = container.get_if<Namespace>()) {
    count_work(name.size());
    if (space->attributes->contains(name)) return space->attributes->at(name);
  }
  return Undefined{name};
}

/// Undefined beyond either end. A negative index counts from the last item.
Value numbered_item(const Value& sequence, Integer index) {
  const Integer size = sequence.length();
  if (index < 0) index += size;
  if (index < 0 || index >= size) return {};
  if (const auto* list = sequence.get_if<List>()) return (*list)[index];
  return {marked_part(sequence.text(), characters(sequence.text().str())[index]),
          sequence.subtype()};
}

bool is_sequence(const Value& value) {
  return (value.is<List>() && value.subtype() != Subtype::kIterator) || value.is<MarkedText>();
}

std::vector<Integer> slice_indices(Integer size, const Value& start, const Value& stop,
                                   const Value& step) {
  // Clamping the step does not change which items are picked, and prevents an overflow.
  const Integer stride = step.is<None>() ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (stride == 0) fail("the step of a slice is zero");

  const Integer lowest = stride > 0 ? 0 : -1;
  const Integer highest = lowest + size;
  const auto resolve = [&](const Value& bound, Integer fallback) {
    if (bound.is<None>()) return fallback;
    const Integer index = bound.integer();
    return std::clamp(index < 0 ? index + size : index, lowest, highest);
  };
  const Integer first = resolve(start, stride > 0 ? lowest : highest);
  const Integer end = resolve(stop, stride > 0 ? highest : lowest);

  std::vector<Integer> indices;
  for (Integer i = first; stride > 0 ? i < end : i > end; i += stride) indices.push_back(i);
  return indices;
}

}  // namespace

Value apply_operator(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==") return left == right;
  if (symbol == "!=") return left != right;
  if (symbol == "<") return std::is_lt(order_of(symbol, left, right));
  if (symbol == "<=") return std::is_lteq(order_of(symbol, left, right));
  if (symbol == ">") return std::is_gt(order_of(symbol, left, right));
  if (symbol == ">=") return std::is_gteq(order_of(symbol, left, right));
  if (symbol == "in") return contains(right, left);
  if (symbol == "~") return join({to_text(left), to_text(right)});
  if (left.is_number() && right.is_number()) {
    return calculate(symbol, left.integer(), right.integer());
  }
  if (symbol == "+") return concatenate(left, right);
  if (symbol == "*" && left.is<MarkedText>() && right.is_number()) {
    return {repeat(left.text(), right.integer()), left.subtype()};
  }
  fail_on_types(symbol, left, right);
}

Value item_of(const Value& container, const Value& key) {
  if (container.is<Undefined>()) fail("cannot look inside {}", container.describe());
  if (key.is<MarkedText>()) return named_item(container, key.text().str());
  return key.is_number() && is_sequence(container) ? numbered_item(container, key.integer())
                                                   : Value();
}

Value slice_of(const Value& sequence, const Value& start, const Value& stop, const Value& step) {
  if (!is_sequence(sequence)) fail("cannot slice {}", sequence.describe());
  const std::vector<Integer> indices = slice_indices(sequence.length(), start, stop, step);
  if (const auto* list = sequence.get_if<List>()) {
    List picked;
    for (const Integer i : indices) picked.push_back((*list)[i]);
    return {std::move(picked), sequence.subtype()};
  }
  const std::vector<std::string_view> views = characters(sequence.text().str());
  MarkedText picked;
  for (const Integer i : indices) picked += marked_part(sequence.text(), views[i]);
  return {std::move(picked), sequence.subtype()};
}

}  // namespace stillframe::jinja
