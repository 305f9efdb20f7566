#include "text/jinja/builtins.h"

#include <utility>

#include "base/error.h"
#include "text/jinja/work.h"

namespace stillframe::jinja {

Value Builtins::call(std::string_view name, Arguments arguments) const {
  count_work(kValueWork);
  const auto found = by_name.find(name);
  if (found == by_name.end()) fail("the {} {:?} is not supported", kind, name);
  const auto& [parameters, run] = found->second;

  List values = std::move(arguments.positional);
  if (values.size() > parameters.size()) fail("the {} {:?} got too many arguments", kind, name);
  while (values.size() < parameters.size()) {
    const Builtin::Parameter& parameter = parameters[values.size()];
    if (auto given = arguments.named.extract(std::string(parameter.name))) {
      values.push_back(std::move(given.mapped()));
    } else if (parameter.default_value) {
      values.push_back(*parameter.default_value);
    } else {
      fail("the {} {:?} needs the argument {:?}", kind, name, parameter.name);
    }
  }
  if (!arguments.named.empty()) {
    fail("the argument {:?} of the {} {:?} is not supported", arguments.named.begin()->first, kind,
         name);
  }
  return run(values);
}

}  // namespace stillframe::jinja
