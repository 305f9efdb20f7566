#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "text/marked_text.h"

namespace stillframe::jinja {

class Value;
struct Macro;

/// What a missing variable or item evaluates to. It prints as nothing and is false.
struct Undefined {
  std::string name{};
};
struct None {};
using Integer = std::int64_t;
/// A number from JSON that is no `Integer`, as JSON writes it. A template can only print it.
struct Float {
  std::string text;
};
using List = std::vector<Value>;
/// In order of insertion.
using Dict = std::vector<std::pair<MarkedText, Value>>;
using Scope = std::map<std::string, Value, std::less<>>;
/// Jinja's `namespace()`. It is the only mutable value, so loops use it to pass results out.
struct Namespace {
  std::shared_ptr<Scope> attributes;
};

/// A macro, with the scope that it was defined in.
struct Closure {
  const Macro* macro;
  std::size_t scope;  ///< An index into the evaluator's stack.
};

/// Python types that are stored as a List or a string, but behave slightly differently.
enum class Subtype {
  kPlain,
  kTuple,
  kIterator,  ///< The generator that `select` or `map` returns. It is truthy even if it is empty.
  kSafe,      ///< The Markup that `safe` returns. A string that is added to it is HTML-escaped.
};

template <class T, class... Options>
concept OneOf = (std::same_as<T, Options> || ...);

/// A Python value as a template sees it. Copies share their content.
class Value {
 public:
  Value();
  /// Implicit, but from these exact types only, so that no pointer or size turns into a bool.
  template <
      OneOf<Undefined, None, bool, Integer, Float, MarkedText, List, Dict, Namespace, Closure> T>
  Value(T content, Subtype subtype = Subtype::kPlain);

  Subtype subtype() const { return subtype_; }

  template <class T>
  const T* get_if() const;
  template <class T>
  bool is() const {
    return get_if<T>() != nullptr;
  }

  // These fail on a value of another type. As in Python, a bool is also an integer.
  Integer integer() const;
  const MarkedText& text() const;
  const Dict& dict() const;

  bool is_number() const;
  bool is_true() const;
  /// What a loop visits: the items of a list, the keys of a dict or the characters of a string.
  List items() const;
  /// The number of `items()`.
  Integer length() const;
  /// For errors: "a list", "the undefined 'name'".
  std::string describe() const;

  /// Python's `==`. It ignores whether text is markup or plain.
  bool operator==(const Value& other) const;

 private:
  struct Content;
  /// Computes the depth and the weight, and fails if either is over its limit (see limits.h).
  void measure();

  std::shared_ptr<const Content> content_;
  Subtype subtype_;
  int depth_ = 0;
  /// Roughly the bytes that it takes to print the value, counting shared parts each time.
  std::int64_t weight_ = 0;
};

struct Value::Content {
  std::variant<Undefined, None, bool, Integer, Float, MarkedText, List, Dict, Namespace, Closure>
      held;
};

template <
    OneOf<Undefined, None, bool, Integer, Float, MarkedText, List, Dict, Namespace, Closure> T>
Value::Value(T content, Subtype subtype)
    : content_(std::make_shared<Content>(Content{std::move(content)})), subtype_(subtype) {
  measure();
}

template <class T>
const T* Value::get_if() const {
  return std::get_if<T>(&content_->held);
}

/// The value under `key`, or null.
const Value* find(const Dict& dict, std::string_view key);

/// Fails if `value` may not be stored inside another value. A namespace could form a reference
/// cycle, and a macro could outlive its scope.
void check_storable(const Value& value);

}  // namespace stillframe::jinja
