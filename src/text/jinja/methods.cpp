#include <algorithm>
#include <utility>

#include "base/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/letter_case.h"
#include "text/jinja/python_strings.h"
#include "text/jinja/work.h"

namespace stillframe::jinja {
namespace {

std::optional<std::string_view> optional_string(const Value& value) {
  if (value.is<None>()) return std::nullopt;
  return value.text().str();
}

std::string_view strip(std::string_view text, CharacterSet unwanted) {
  return lstrip(rstrip(text, unwanted), unwanted);
}

template <auto Strip>
Value stripped(const List& arguments) {
  const MarkedText& text = arguments[0].text();
  return {marked_part(text, Strip(text.str(), optional_string(arguments[1]))),
          arguments[0].subtype()};
}

template <auto ChangeCase>
Value recased(const List& arguments) {
  return {ChangeCase(arguments[0].text()), arguments[0].subtype()};
}

Value split_text(const List& arguments) {
  List parts;
  for (MarkedText& part :
       split(arguments[0].text(), optional_string(arguments[1]), arguments[2].integer())) {
    parts.emplace_back(std::move(part), arguments[0].subtype());
  }
  return parts;
}

/// On a safe string, `replace` and `join` would HTML-escape their arguments, which we do not do.
const MarkedText& ordinary_text(const Value& string) {
  if (string.subtype() == Subtype::kSafe) fail("this method of a safe string is not supported");
  return string.text();
}

Value replace(const List& arguments) {
  const auto kept =
      split(ordinary_text(arguments[0]), arguments[1].text().str(), arguments[3].integer());
  return join(kept, arguments[2].text());
}

Value join_with(const List& arguments) {
  std::vector<MarkedText> parts;
  for (const Value& item : arguments[1].items()) parts.push_back(item.text());
  return join(parts, ordinary_text(arguments[0]));
}

/// `startswith` and `endswith` take one string or a tuple of them.
List alternatives(const Value& value) { return value.is<List>() ? value.items() : List{value}; }

Value starts_with(const List& arguments) {
  return std::ranges::any_of(alternatives(arguments[1]), [&](const Value& prefix) {
    count_work(prefix.text().str().size());
    return arguments[0].text().str().starts_with(prefix.text().str());
  });
}

Value ends_with(const List& arguments) {
  return std::ranges::any_of(alternatives(arguments[1]), [&](const Value& suffix) {
    count_work(suffix.text().str().size());
    return arguments[0].text().str().ends_with(suffix.text().str());
  });
}

Value get(const List& arguments) {
  const Value* found = find(arguments[0].dict(), arguments[1].text().str());
  return found != nullptr ? *found : arguments[2];
}

Value dict_items(const List& arguments) {
  List pairs;
  for (const auto& [key, value] : arguments[0].dict())
    pairs.emplace_back(List{key, value}, Subtype::kTuple);
  return pairs;
}

Value keys(const List& arguments) {
  List result;
  for (const auto& [key, value] : arguments[0].dict()) result.emplace_back(key);
  return result;
}

Value values(const List& arguments) {
  List result;
  for (const auto& [key, value] : arguments[0].dict()) result.push_back(value);
  return result;
}

}  // namespace

const Builtins& methods() {
  static const Builtins table{
      "method",
      {
          {"capitalize", {{{"self"}}, recased<capitalize>}},
          {"endswith", {{{"self"}, {"suffix"}}, ends_with}},
          {"get", {{{"self"}, {"key"}, {"default", None{}}}, get}},
          {"items", {{{"self"}}, dict_items}},
          {"join", {{{"self"}, {"iterable"}}, join_with}},
          {"keys", {{{"self"}}, keys}},
          {"lower", {{{"self"}}, recased<lower>}},
          {"lstrip", {{{"self"}, {"chars", None{}}}, stripped<lstrip>}},
          {"replace", {{{"self"}, {"old"}, {"new"}, {"count", Integer{-1}}}, replace}},
          {"rstrip", {{{"self"}, {"chars", None{}}}, stripped<rstrip>}},
          {"split", {{{"self"}, {"sep", None{}}, {"maxsplit", Integer{-1}}}, split_text}},
          {"startswith", {{{"self"}, {"prefix"}}, starts_with}},
          {"strip", {{{"self"}, {"chars", None{}}}, stripped<strip>}},
          {"upper", {{{"self"}}, recased<upper>}},
          {"values", {{{"self"}}, values}},
      }};
  return table;
}

}  // namespace stillframe::jinja
