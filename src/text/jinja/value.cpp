#include "text/jinja/value.h"

#include <algorithm>

#include "text/jinja/limits.h"
#include "text/jinja/python_strings.h"
#include "text/jinja/work.h"

namespace stillframe::jinja {
namespace {

bool have_equal_entries(const Dict& left, const Dict& right) {
  return left.size() == right.size() && std::ranges::all_of(left, [&](const auto& entry) {
           const Value* counterpart = find(right, entry.first.str());
           return counterpart != nullptr && *counterpart == entry.second;
         });
}

}  // namespace

Value::Value() : Value(Undefined{}) {}

Integer Value::integer() const {
  if (const auto* flag = get_if<bool>()) return *flag ? 1 : 0;
  if (const auto* number = get_if<Integer>()) return *number;
  fail("expected an integer, got {}", describe());
}

const MarkedText& Value::text() const {
  if (const auto* string = get_if<MarkedText>()) return *string;
  fail("expected a string, got {}", describe());
}

const Dict& Value::dict() const {
  if (const auto* entries = get_if<Dict>()) return *entries;
  fail("expected a dict, got {}", describe());
}

bool Value::is_number() const { return is<Integer>() || is<bool>(); }

bool Value::is_true() const {
  if (is_number()) return integer() != 0;
  if (const auto* number = get_if<Float>()) return number->text != "0.0";
  if (is<MarkedText>()) return !text().empty();
  if (is<Dict>()) return !dict().empty();
  if (const auto* list = get_if<List>()) return subtype_ == Subtype::kIterator || !list->empty();
  return is<Namespace>() || is<Closure>();
}

List Value::items() const {
  if (const auto* list = get_if<List>()) {
    count_work(list->size() * kStepWork);
    return *list;
  }
  List visited;
  if (is<Dict>()) {
    for (const auto& [key, value] : dict()) visited.emplace_back(key);
  } else if (is<MarkedText>()) {
    check_weight(length() * kValueWeight);
    for (const std::string_view character : characters(text().str())) {
      visited.emplace_back(marked_part(text(), character));
    }
  } else if (!is<Undefined>()) {
    fail("cannot iterate over {}", describe());
  }
  return visited;
}

Integer Value::length() const {
  if (const auto* list = get_if<List>()) return std::ssize(*list);
  if (is<Dict>()) return std::ssize(dict());
  if (is<MarkedText>()) return count_characters(text().str());
  if (!is<Undefined>()) fail("{} has no length", describe());
  return 0;
}

std::string Value::describe() const {
  if (const auto* missing = get_if<Undefined>()) {
    return missing->name.empty() ? "an undefined value"
                                 : fmt::format("the undefined {:?}", missing->name);
  }
  if (is<None>()) return "none";
  if (is<bool>()) return "a boolean";
  if (is<Integer>()) return "an integer";
  if (is<Float>()) return "a floating-point number";
  if (is<MarkedText>()) return "a string";
  if (subtype_ == Subtype::kTuple) return "a tuple";
  if (subtype_ == Subtype::kIterator) return "an iterator";
  if (is<List>()) return "a list";
  if (is<Closure>()) return "a macro";
  return is<Dict>() ? "a dict" : "a namespace";
}

bool Value::operator==(const Value& other) const {
  count_work(kStepWork);
  if (is_number() && other.is_number()) return integer() == other.integer();
  if (content_->held.index() != other.content_->held.index()) return false;
  if (content_ == other.content_) return true;
  if (is<MarkedText>()) return std::is_eq(compare(text().str(), other.text().str()));
  if (is<List>()) {
    return subtype_ == other.subtype_ && subtype_ != Subtype::kIterator &&
           *get_if<List>() == *other.get_if<List>();
  }
  if (is<Dict>()) return have_equal_entries(dict(), other.dict());
  return is<Undefined>() || is<None>();
}

void Value::measure() {
  weight_ = kValueWeight;
  std::size_t work = kValueWork;  // The items' own contents were counted when they were made.
  const auto hold = [&](const Value& part) {
    check_storable(part);
    depth_ = std::max(depth_, part.depth_ + 1);
    weight_ += part.weight_;
    work += kStepWork;
  };
  if (const auto* list = get_if<List>()) {
    std::ranges::for_each(*list, hold);
  } else if (is<Dict>()) {
    for (const auto& [key, value] : dict()) {
      weight_ += std::ssize(key.str());
      work += kStepWork + key.str().size();
      hold(value);
    }
  } else if (is<MarkedText>()) {
    weight_ += std::ssize(text().str());
    work += text().str().size();
  } else if (const auto* missing = get_if<Undefined>()) {
    work += missing->name.size();
  }
  if (depth_ > kMaxDepth) fail("a value is nested more than {} deep", kMaxDepth);
  check_weight(weight_);
  count_work(work);
}

const Value* find(const Dict& dict, std::string_view key) {
  for (const auto& [candidate, value] : dict) {
    if (std::is_eq(compare(candidate.str(), key))) return &value;
  }
  return nullptr;
}

void check_storable(const Value& value) {
  if (value.is<Namespace>() || value.is<Closure>()) {
    fail("{} inside another value is not supported", value.describe());
  }
}

}  // namespace stillframe::jinja
