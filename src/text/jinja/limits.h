#pragma once

#include <cstdint>

#include "base/error.h"
#include "base/numbers.h"

// Limits that stop a faulty or hostile template from exhausting the stack, memory or time.
namespace stillframe::jinja {

/// Published templates have a few kilobytes.
constexpr std::int64_t kLongestSource = 256 * kKibibyte;

/// The work allowed for one rendering, as work.h counts it.
constexpr std::int64_t kMaxWork = 256 * kMebibyte;

/// How deep blocks, expressions and values may nest. All three are walked by recursion.
constexpr int kMaxDepth = 128;

/// The evaluator's recursion depth, which includes nested macro calls.
constexpr int kMaxRecursion = 4 * kMaxDepth;

/// A value's weight estimates its size in bytes: this overhead, plus its text and its items.
constexpr std::int64_t kValueWeight = 32;

/// The most that one value, or the output, may weigh. That is room for millions of tokens.
constexpr std::int64_t kMaxWeight = std::int64_t{32} << 20;

inline void check_weight(std::int64_t weight) {
  if (weight > kMaxWeight)
    fail("a text or list is larger than the limit of {}", format_bytes(kMaxWeight));
}

}  // namespace stillframe::jinja
