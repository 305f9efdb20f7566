#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace stillframe::jinja {

/// The binary operators that do not short-circuit: arithmetic, comparisons, `~` and `in`.
Value apply_operator(std::string_view symbol, const Value& left, const Value& right);

/// `container[key]` and `container.key`. Undefined if there is no such item.
Value item_of(const Value& container, const Value& key);

/// `sequence[start:stop:step]`, with None for what is left out.
Value slice_of(const Value& sequence, const Value& start, const Value& stop, const Value& step);

}  // namespace stillframe::jinja
