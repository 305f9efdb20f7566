#include <algorithm>

#include "base/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/printing.h"

namespace stillframe::jinja {
namespace {

/// The limit of Jinja's sandbox, in which transformers runs templates.
constexpr Integer kMaxRange = 100'000;

Value raise_exception(const List& arguments) {
  std::string message = to_text(arguments[0]).str();
  std::ranges::replace(message, '\n', ' ');
  fail("{}", message);
}

Value range(const List& arguments) {
  const bool has_start = !arguments[1].is<None>();
  const Integer stop = arguments[has_start ? 1 : 0].integer();
  const Integer step = arguments[2].integer();
  if (step == 0) fail("the step of a range is zero");

  List numbers;
  Integer next = has_start ? arguments[0].integer() : 0;
  while (step > 0 ? next < stop : next > stop) {
    if (std::ssize(numbers) == kMaxRange) fail("a range has more than {} items", kMaxRange);
    numbers.emplace_back(next);
    if (__builtin_add_overflow(next, step, &next)) break;
  }
  return numbers;
}

}  // namespace

const Builtins& functions() {
  static const Builtins table{
      "function",
      {
          {"raise_exception", {{{"message"}}, raise_exception}},
          {"range", {{{"start"}, {"stop", None{}}, {"step", Integer{1}}}, range}},
      }};
  return table;
}

}  // namespace stillframe::jinja
