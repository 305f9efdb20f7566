#include "text/jinja/evaluator.h"

#include <cstddef>
#include <optional>
#include <utility>

#include "text/jinja/builtins.h"
#include "text/jinja/errors.h"
#include "text/jinja/limits.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/work.h"

namespace stillframe::jinja {
namespace {

using Kind = Expression::Kind;

Dict make_dict(const List& keys_and_values) {
  Dict dict;
  for (std::size_t i = 0; i < keys_and_values.size(); i += 2) {
    const MarkedText& key = keys_and_values[i].text();
    if (find(dict, key.str()) != nullptr) fail("the key {:?} is repeated", key.str());
    dict.emplace_back(key, keys_and_values[i + 1]);
  }
  return dict;
}

Namespace make_namespace(const Arguments& arguments) {
  if (!arguments.positional.empty()) fail("namespace() takes only named arguments");
  for (const auto& [name, value] : arguments.named) check_storable(value);
  return {std::make_shared<Scope>(arguments.named)};
}

/// The variable `loop`.
Dict loop_state(const List& items, Integer index) {
  const Integer length = std::ssize(items);
  const auto key = MarkedText::markup;
  return {{key("index"), index + 1},
          {key("index0"), index},
          {key("revindex"), length - index},
          {key("revindex0"), length - index - 1},
          {key("first"), index == 0},
          {key("last"), index == length - 1},
          {key("length"), length},
          {key("depth"), Integer{1}},
          {key("depth0"), Integer{0}},
          {key("previtem"), index > 0 ? items[index - 1] : Value()},
          {key("nextitem"), index + 1 < length ? items[index + 1] : Value()}};
}

Scope unpack(const std::vector<std::string>& names, const Value& item) {
  const List parts = names.size() == 1 ? List{item} : item.items();
  if (parts.size() != names.size()) {
    fail("cannot unpack {} values into {} names", parts.size(), names.size());
  }
  Scope scope;
  for (std::size_t i = 0; i < names.size(); ++i) {
    count_work(kValueWork + names[i].size());
    scope[names[i]] = parts[i];
  }
  return scope;
}

/// Counts one level of the evaluator's recursion, and fails beyond `kMaxRecursion`.
class RecursionGuard {
 public:
  explicit RecursionGuard(int& depth) : depth_(depth) {
    if (depth_ == kMaxRecursion) fail("macros call each other too deeply");
    ++depth_;
  }
  RecursionGuard(const RecursionGuard&) = delete;
  RecursionGuard& operator=(const RecursionGuard&) = delete;
  ~RecursionGuard() { --depth_; }

 private:
  int& depth_;
};

class Evaluator {
 public:
  explicit Evaluator(Scope variables) { frames_.push_back({std::move(variables), {}}); }

  MarkedText output_of(const Block& block) {
    MarkedText outer = std::exchange(output_, {});
    run_in({}, block);
    return std::exchange(output_, std::move(outer));
  }

  /// The template line being evaluated. `render` adds it to errors, so operations need not know it.
  int line() const { return line_; }

 private:
  struct Frame {
    Scope scope;
    /// The enclosing scope: the previous frame, or for a macro call the frame that defined it.
    std::optional<std::size_t> parent;
  };

  void enter(Scope scope) { frames_.push_back({std::move(scope), frames_.size() - 1}); }
  void leave() { frames_.pop_back(); }
  void define(const std::string& name, Value value) {
    count_work(name.size());
    frames_.back().scope[name] = std::move(value);
  }

  Flow run(const Block& block) {
    const RecursionGuard guard(depth_);
    for (const Statement& statement : block) {
      count_work(kStepWork);
      const Flow flow =
          std::visit([&](const auto& action) { return this->run(action); }, statement.action);
      if (flow != Flow::kNormal) return flow;
    }
    return Flow::kNormal;
  }

  Flow run_in(Scope scope, const Block& block) {
    enter(std::move(scope));
    const Flow flow = run(block);
    leave();
    return flow;
  }

  static Flow run(Flow jump) { return jump; }

  Flow run(const Generation& generation) { return run_in({}, generation.body); }

  Flow run(const Print& print) {
    output_ += to_text(evaluate(print.value));
    check_weight(std::ssize(output_.str()));
    return Flow::kNormal;
  }

  Flow run(const If& choice) {
    for (const If::Branch& branch : choice.branches) {
      if (evaluate(branch.condition).is_true()) return run(branch.body);
    }
    return run(choice.otherwise);
  }

  Flow run(const For& loop) {
    List items = evaluate(loop.items).items();
    if (loop.condition) {
      std::erase_if(items, [&](const Value& item) {
        return !evaluate_in(unpack(loop.names, item), *loop.condition).is_true();
      });
    }
    if (items.empty()) return run_in({}, loop.if_empty);
    for (Integer i = 0; i < std::ssize(items); ++i) {
      // As in Jinja, each iteration has its own scope, so what it sets does not outlive it.
      Scope scope = unpack(loop.names, items[i]);
      scope["loop"] = loop_state(items, i);
      if (run_in(std::move(scope), loop.body) == Flow::kBreak) break;
    }
    return Flow::kNormal;
  }

  Flow run(const Set& assignment) {
    count_work(assignment.attribute.size());
    const auto* expression = std::get_if<Expression>(&assignment.value);
    const Value value =
        expression ? evaluate(*expression) : output_of(std::get<Block>(assignment.value));
    if (assignment.attribute.empty()) {
      define(assignment.name, value);
      return Flow::kNormal;
    }
    const Value target = look_up(assignment.name);
    if (!target.is<Namespace>()) fail("cannot set an attribute of {}", target.describe());
    check_storable(value);
    (*target.get_if<Namespace>()->attributes)[assignment.attribute] = value;
    return Flow::kNormal;
  }

  Flow run(const Macro& macro) {
    define(macro.name, Closure{&macro, frames_.size() - 1});
    return Flow::kNormal;
  }

  /// A macro's value is what it prints.
  MarkedText call(Closure closure, Arguments arguments) {
    const Macro& macro = *closure.macro;
    if (arguments.positional.size() > macro.parameters.size()) {
      fail("the macro {:?} got too many arguments", macro.name);
    }
    frames_.push_back({{}, closure.scope});
    for (std::size_t i = 0; i < macro.parameters.size(); ++i) {
      const auto& [name, default_value] = macro.parameters[i];
      count_work(kValueWork);
      if (i < arguments.positional.size()) {
        define(name, arguments.positional[i]);
      } else if (auto given = arguments.named.extract(name)) {
        define(name, std::move(given.mapped()));
      } else {
        define(name, default_value ? evaluate(*default_value) : Undefined{name});
      }
    }
    if (!arguments.named.empty()) {
      fail("the macro {:?} got the unexpected argument {:?}", macro.name,
           arguments.named.begin()->first);
    }
    MarkedText output = output_of(macro.body);
    leave();
    return output;
  }

  Value call(const std::string& name, Arguments arguments) {
    if (const Value* callee = find_variable(name); callee != nullptr && callee->is<Closure>()) {
      return call(*callee->get_if<Closure>(), std::move(arguments));
    }
    if (name == "namespace") return make_namespace(arguments);
    return functions().call(name, std::move(arguments));
  }

  Value evaluate_in(Scope scope, const Expression& expression) {
    enter(std::move(scope));
    Value value = evaluate(expression);
    leave();
    return value;
  }

  Value evaluate(const Expression& expression) {
    const RecursionGuard guard(depth_);
    count_work(kStepWork + expression.name.size() + expression.keyword.size());
    const std::vector<Expression>& operands = expression.operands;
    if (expression.kind == Kind::kConditional) {
      return evaluate(evaluate(operands[1]).is_true() ? operands[0] : operands[2]);
    }
    if (expression.kind == Kind::kAnd || expression.kind == Kind::kOr) {
      const Value left = evaluate(operands[0]);
      const bool left_decides = left.is_true() == (expression.kind == Kind::kOr);
      return left_decides ? left : evaluate(operands[1]);
    }
    Arguments arguments;
    for (const Expression& operand : operands) {
      if (operand.keyword.empty()) {
        arguments.positional.push_back(evaluate(operand));
      } else {
        arguments.named[operand.keyword] = evaluate(operand);
      }
    }
    line_ = expression.line;
    return apply(expression, std::move(arguments));
  }

  Value apply(const Expression& expression, Arguments arguments) {
    const std::string& name = expression.name;
    const List& values = arguments.positional;
    switch (expression.kind) {
      case Kind::kLiteral:
        return expression.literal;
      case Kind::kVariable:
        return look_up(name);
      case Kind::kList:
        return values;
      case Kind::kTuple:
        return {values, Subtype::kTuple};
      case Kind::kDict:
        return make_dict(values);
      case Kind::kItem:
        return item_of(values[0], values[1]);
      case Kind::kSlice:
        return slice_of(values[0], values[1], values[2], values[3]);
      case Kind::kNot:
        return !values[0].is_true();
      case Kind::kOperator:
        return apply_operator(name, values[0], values[1]);
      case Kind::kFunction:
        return call(name, std::move(arguments));
      case Kind::kMethod:
        return methods().call(name, std::move(arguments));
      case Kind::kFilter:
        return filters().call(name, std::move(arguments));
      case Kind::kTest:
        return tests().call(name, std::move(arguments));
      default:
        report_bug("an expression that needs all its operands", std::source_location::current());
    }
  }

  const Value* find_variable(const std::string& name) const {
    for (std::optional index = frames_.size() - 1; index; index = frames_[*index].parent) {
      count_work(name.size());
      const Scope& scope = frames_[*index].scope;
      if (const auto found = scope.find(name); found != scope.end()) return &found->second;
    }
    return nullptr;
  }

  Value look_up(const std::string& name) const {
    if (const Value* value = find_variable(name)) return *value;
    if (name == "varargs" || name == "kwargs") fail("a macro's {} are not supported", name);
    // Templates test whether these functions are defined. They are in transformers, so treating
    // them as undefined would silently change the prompt.
    if (name == "strftime_now" || functions().by_name.contains(name)) {
      fail("the function {:?} as a value is not supported", name);
    }
    return Undefined{name};
  }

  std::vector<Frame> frames_;
  MarkedText output_;
  int line_ = 1;
  int depth_ = 0;
};

}  // namespace

MarkedText render(const Block& body, Scope variables, std::string_view origin) {
  const WorkLimit limit(kMaxWork);
  Evaluator evaluator(std::move(variables));
  try {
    return evaluator.output_of(body);
  } catch (const Error& error) {
    fail_at(origin, evaluator.line(), error.what());
  }
}

}  // namespace stillframe::jinja
