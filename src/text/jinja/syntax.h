#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "text/jinja/value.h"

namespace stillframe::jinja {

struct Expression {
  /// With what `operands` holds.
  enum class Kind {
    kLiteral,
    kVariable,
    kList,         ///< The items.
    kTuple,        ///< Likewise.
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
    kFilter,       ///< Likewise.
    kPredicate,    ///< Likewise.
  };
  Kind kind;
  int line;
  /// Of the variable, the operator or what is called.
  std::string name{};
  Value literal{};
  std::vector<Expression> operands{};
  /// The name under which this expression is passed to a call, if any.
  std::string keyword{};
  /// Levels of operands below this one.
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

/// How a block ends. As statements, the last two are `{% break %}` and `{% continue %}`.
enum class Flow { kOnward, kBreak, kContinue };

struct Set {
  std::string name;
  /// Set in the namespace `name`, if not empty.
  std::string attribute;
  /// A block stands for its output.
  std::variant<Block, Expression> value;
};

/// `{% generation %}`, with which transformers finds the assistant's words for training.
struct Generation {
  Block body;
};

struct Macro {
  struct Parameter {
    std::string name;
    std::optional<Expression> if_absent{};
  };
  std::string name;
  std::vector<Parameter> parameters;
  Block body;
};

struct Statement {
  std::variant<Print, If, For, Flow, Set, Generation, Macro> action;
};

}  // namespace stillframe::jinja
