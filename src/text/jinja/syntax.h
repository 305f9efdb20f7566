#pragma once

// The abstract syntax tree of a template.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "text/jinja/value.h"

namespace stillframe::jinja {

struct Expression {
  /// Each comment lists what `operands` holds for that kind.
  enum class Kind {
    kLiteral,
    kVariable,
    kList,         ///< The items.
    kTuple,        ///< The items.
    kDict,         ///< Key, value, key, value...
    kItem,         ///< Container, key.
    kSlice,        ///< Sequence, start, stop, step.
    kNot,          ///< What is negated.
    kAnd,          ///< Left, right.
    kOr,           ///< Left, right.
    kOperator,     ///< Left, right.
    kConditional,  ///< If true, condition, if false.
    kFunction,     ///< The arguments.
    kMethod,       ///< The object, then the arguments.
    kFilter,       ///< The value, then the arguments.
    kTest,         ///< The value, then the arguments.
  };
  Kind kind;
  int line;
  /// The name of the variable, operator or callee.
  std::string name{};
  Value literal{};
  std::vector<Expression> operands{};
  /// The keyword, if this expression is a keyword argument of a call.
  std::string keyword{};
  /// The height of the tree below this node.
  int height = 0;
};

struct Statement;
using Block = std::vector<Statement>;

/// `{{ value }}`, and the text between tags.
struct Print {
  Expression value;
};

struct If {
  struct Branch {
    Expression condition;
    Block body;
  };
  std::vector<Branch> branches;
  Block otherwise;
};

struct For {
  /// Several names unpack each item.
  std::vector<std::string> names;
  Expression items;
  std::optional<Expression> condition;
  Block body;
  Block if_empty;
};

/// How a block finished. kBreak and kContinue also serve as the statements themselves.
enum class Flow { kNormal, kBreak, kContinue };

struct Set {
  std::string name;
  /// Not empty for `{% set name.attribute = ... %}`, where `name` is a namespace.
  std::string attribute;
  /// With `{% set name %}...{% endset %}`, the value is the block's output.
  std::variant<Block, Expression> value;
};

/// `{% generation %}`, with which transformers masks the assistant's tokens for training. Here it
/// only renders its body.
struct Generation {
  Block body;
};

struct Macro {
  struct Parameter {
    std::string name;
    std::optional<Expression> default_value{};
  };
  std::string name;
  std::vector<Parameter> parameters;
  Block body;
};

struct Statement {
  std::variant<Print, If, For, Flow, Set, Generation, Macro> action;
};

}  // namespace stillframe::jinja
