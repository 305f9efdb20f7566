#include <algorithm>
#include <compare>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/letter_case.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/python_strings.h"

namespace stillframe::jinja {
namespace {

Value stringified(const Value& value) { return value.is<MarkedText>() ? value : to_text(value); }
Value as_iterator(List items) { return {std::move(items), Subtype::kIterator}; }

/// Filters such as `lower` convert their value to a string, and call the string method.
Value as_string_method(std::string_view method, List arguments) {
  arguments[0] = stringified(arguments[0]);
  return methods().call(method, {std::move(arguments)});
}

Value capitalized(const List& arguments) { return as_string_method("capitalize", arguments); }
Value lowered(const List& arguments) { return as_string_method("lower", arguments); }
Value uppered(const List& arguments) { return as_string_method("upper", arguments); }
Value trimmed(const List& arguments) { return as_string_method("strip", arguments); }

Value replaced(const List& arguments) {
  return as_string_method("replace", {to_text(arguments[0]), to_text(arguments[1]),
                                      to_text(arguments[2]), arguments[3]});
}

Value string(const List& arguments) { return stringified(arguments[0]); }
Value safe(const List& arguments) { return {to_text(arguments[0]), Subtype::kSafe}; }
Value list(const List& arguments) { return arguments[0].items(); }
Value length(const List& arguments) { return arguments[0].length(); }
Value first(const List& arguments) { return item_of(arguments[0].items(), Integer{0}); }
Value last(const List& arguments) { return item_of(arguments[0].items(), Integer{-1}); }

Value items(const List& arguments) {
  if (arguments[0].is<Undefined>()) return as_iterator({});
  return as_iterator(methods().call("items", {arguments}).items());
}

std::strong_ordering sorting_order(const Value& left, const Value& right) {
  if (left.is_number()) return left.integer() <=> right.integer();
  return compare(left.text().str(), right.text().str());
}

Value sorted_items(const List& arguments) {
  const bool is_case_sensitive = arguments[1].is_true();
  const std::string& by = arguments[2].text().str();
  const bool is_reversed = arguments[3].is_true();
  if (by != "key" && by != "value") fail("dictsort sorts by key or by value, not by {:?}", by);

  const auto precedes = [&](const Value& left, const Value& right) {
    return is_reversed ? std::is_gt(sorting_order(left, right))
                       : std::is_lt(sorting_order(left, right));
  };
  // Equal items keep their order in a multimap, as they do in Python's sort.
  std::multimap<Value, Value, decltype(precedes)> sorted(precedes);
  for (const auto& [key, value] : arguments[0].dict()) {
    const Value rank = by == "key" ? key : value;
    sorted.emplace(rank.is<MarkedText>() && !is_case_sensitive ? lower(rank.text()) : rank,
                   Value(List{key, value}, Subtype::kTuple));
  }
  List pairs;
  for (const auto& [rank, pair] : sorted) pairs.push_back(pair);
  return pairs;
}

Value reversed(const List& arguments) {
  if (arguments[0].is<MarkedText>()) return slice_of(arguments[0], None{}, None{}, Integer{-1});
  List items = arguments[0].items();
  std::ranges::reverse(items);
  // An iterator cannot be walked backwards, so Jinja makes a list of it.
  return arguments[0].subtype() == Subtype::kIterator ? items : as_iterator(items);
}

Value or_default(const List& arguments) {
  const Value& value = arguments[0];
  const bool also_if_false = arguments[2].is_true();
  return value.is<Undefined>() || (also_if_false && !value.is_true()) ? arguments[1] : value;
}

Value joined(const List& arguments) {
  std::vector<MarkedText> parts;
  for (const Value& item : arguments[0].items()) parts.push_back(to_text(item));
  return join(parts, to_text(arguments[1]));
}

/// `tojson` as transformers overrides it. Unlike Jinja's, it does not escape HTML.
Value json(const List& arguments) {
  if (arguments[1].is_true()) fail("tojson with ensure_ascii is not supported");
  if (arguments[2].is<None>()) return to_json(arguments[0], std::nullopt);
  return to_json(arguments[0], arguments[2].integer());
}

/// Looks up a dotted path such as "function.name". If the path is None, returns the item itself.
Value attribute_of(Value item, const Value& path) {
  if (path.is<None>()) return item;
  for (const MarkedText& key : split(path.text(), ".", -1)) item = item_of(item, key);
  return item;
}

Value mapped(const List& arguments) {
  const Value& filter = arguments[1];
  List results;
  for (const Value& item : arguments[0].items()) {
    results.push_back(filter.is<None>() ? attribute_of(item, arguments[2])
                                        : filters().call(filter.text().str(), {List{item}}));
  }
  return as_iterator(std::move(results));
}

/// Without a test, a value passes if it is true.
bool passes(const Value& value, const Value& test, const Value& operand) {
  if (test.is<None>()) return value.is_true();
  List arguments{value};
  if (!operand.is<Undefined>()) arguments.push_back(operand);
  return tests().call(test.text().str(), {std::move(arguments)}).is_true();
}

template <bool Wanted>
Value select_by_attribute(const List& arguments) {
  List kept;
  for (const Value& item : arguments[0].items()) {
    const Value attribute = attribute_of(item, arguments[1]);
    if (passes(attribute, arguments[2], arguments[3]) == Wanted) kept.push_back(item);
  }
  return as_iterator(std::move(kept));
}

template <bool Wanted>
Value select(const List& arguments) {
  return select_by_attribute<Wanted>({arguments[0], None{}, arguments[1], arguments[2]});
}

}  // namespace

const Builtins& filters() {
  static const Builtin::Parameter value{"value"};
  static const Builtin::Parameter test{"test", None{}};
  static const Builtin::Parameter operand{"operand", Undefined{}};
  static const Builtins table{
      "filter",
      {
          {"capitalize", {{value}, capitalized}},
          {"count", {{value}, length}},
          {"default", {{value, {"default_value", MarkedText{}}, {"boolean", false}}, or_default}},
          {"dictsort",
           {{value,
             {"case_sensitive", false},
             {"by", MarkedText::markup("key")},
             {"reverse", false}},
            sorted_items}},
          {"first", {{value}, first}},
          {"items", {{value}, items}},
          {"join", {{value, {"d", MarkedText{}}}, joined}},
          {"last", {{value}, last}},
          {"length", {{value}, length}},
          {"list", {{value}, list}},
          {"lower", {{value}, lowered}},
          {"map", {{value, {"filter", None{}}, {"attribute", None{}}}, mapped}},
          {"reject", {{value, test, operand}, select<false>}},
          {"rejectattr", {{value, {"attribute"}, test, operand}, select_by_attribute<false>}},
          {"replace", {{value, {"old"}, {"new"}, {"count", Integer{-1}}}, replaced}},
          {"reverse", {{value}, reversed}},
          {"safe", {{value}, safe}},
          {"select", {{value, test, operand}, select<true>}},
          {"selectattr", {{value, {"attribute"}, test, operand}, select_by_attribute<true>}},
          {"string", {{value}, string}},
          {"tojson", {{value, {"ensure_ascii", false}, {"indent", None{}}}, json}},
          {"trim", {{value, {"chars", None{}}}, trimmed}},
          {"upper", {{value}, uppered}},
      }};
  return table;
}

}  // namespace stillframe::jinja
