#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/value.h"

namespace stillframe::jinja {

/// The arguments of a call. The value that a filter, method or test is applied to comes first.
struct Arguments {
  List positional;
  Scope named{};
};

/// A function, method, filter or test that is built into the template language.
struct Builtin {
  struct Parameter {
    std::string_view name;
    std::optional<Value> default_value{};
  };
  std::vector<Parameter> parameters;
  /// Receives one value for each parameter, with the defaults filled in.
  Value (*run)(const List& arguments);
};

/// All the builtins of one kind.
struct Builtins {
  std::string_view kind;
  std::map<std::string_view, Builtin> by_name;

  Value call(std::string_view name, Arguments arguments) const;
};

const Builtins& functions();  ///< `name(...)`
const Builtins& methods();    ///< `value.name(...)`
const Builtins& filters();    ///< `value | name(...)`
const Builtins& tests();      ///< `value is name(...)`

}  // namespace stillframe::jinja
