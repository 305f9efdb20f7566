// Jinja's tests, as in `value is defined`.

#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"

namespace stillframe::jinja {
namespace {

template <class... Types>
Value is_one_of(const List& arguments) {
  return (arguments[0].is<Types>() || ...);
}

template <bool Wanted>
Value is_exactly(const List& arguments) {
  return arguments[0].is<bool>() && arguments[0].is_true() == Wanted;
}

Value is_sequence_or_dict(const List& arguments) {
  return arguments[0].subtype() != Subtype::kIterator &&
         is_one_of<Undefined, MarkedText, List, Dict>(arguments).is_true();
}

Value is_defined(const List& arguments) { return !arguments[0].is<Undefined>(); }
Value is_equal(const List& arguments) { return arguments[0] == arguments[1]; }
Value is_unequal(const List& arguments) { return arguments[0] != arguments[1]; }
Value is_in(const List& arguments) { return apply_operator("in", arguments[0], arguments[1]); }
Value is_even(const List& arguments) { return arguments[0].integer() % 2 == 0; }
Value is_odd(const List& arguments) { return arguments[0].integer() % 2 != 0; }

}  // namespace

const Builtins& tests() {
  static const Builtin::Parameter value{"value"};
  static const Builtins table{
      "test",
      {
          {"boolean", {{value}, is_one_of<bool>}},
          {"defined", {{value}, is_defined}},
          {"eq", {{value, {"other"}}, is_equal}},
          {"equalto", {{value, {"other"}}, is_equal}},
          {"even", {{value}, is_even}},
          {"false", {{value}, is_exactly<false>}},
          {"in", {{value, {"seq"}}, is_in}},
          {"integer", {{value}, is_one_of<Integer>}},
          {"iterable", {{value}, is_one_of<Undefined, MarkedText, List, Dict>}},
          {"mapping", {{value}, is_one_of<Dict>}},
          {"ne", {{value, {"other"}}, is_unequal}},
          {"none", {{value}, is_one_of<None>}},
          {"number", {{value}, is_one_of<bool, Integer, Float>}},
          {"odd", {{value}, is_odd}},
          {"sequence", {{value}, is_sequence_or_dict}},
          {"string", {{value}, is_one_of<MarkedText>}},
          {"true", {{value}, is_exactly<true>}},
          {"undefined", {{value}, is_one_of<Undefined>}},
      }};
  return table;
}

}  // namespace stillframe::jinja
