#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/value.h"

namespace stillframe::jinja {

/// What a call passes. The value that a filter, method or test is applied to comes first.
struct Arguments {
  List positional;
  Scope named{};
};

/// Something that a template can call.
struct Builtin {
  struct Parameter {
    std::string_view name;
    std::optional<Value> if_absent{};
  };
  std::vector<Parameter> parameters;
  /// Gets one value for each parameter.
  Value (*run)(const List& arguments);
};

/// All the builtins of one kind.
struct Builtins {
  std::string_view kind;
  std::map<std::string_view, Builtin> by_name;

  Value call(std::string_view name, Arguments arguments) const;
};

const Builtins& functions();   ///< `name(...)`
const Builtins& methods();     ///< `value.name(...)`
const Builtins& filters();     ///< `value | name(...)`
const Builtins& predicates();  ///< `value is name(...)`, which Jinja calls tests.

}  // namespace stillframe::jinja
