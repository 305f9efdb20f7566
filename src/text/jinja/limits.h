#pragma once

#include <cstdint>

#include "base/error.h"
#include "base/numbers.h"

// What keeps a faulty template from exhausting the stack, the memory or the time.
namespace stillframe::jinja {

/// Published templates have a few kilobytes.
constexpr std::int64_t kLongestSource = 256 * kKibibyte;

/// For one rendering; see work.h.
constexpr std::int64_t kMaxWork = 256 * kMebibyte;

/// How deep blocks, expressions and values may nest. All three are walked by recursion.
constexpr int kMaxDepth = 128;

/// How many blocks and expressions may be in progress at once, through all calls of macros.
constexpr int kMaxRecursion = 4 * kMaxDepth;

/// What a value weighs apart from its characters, which weigh their bytes.
constexpr std::int64_t kValueWeight = 32;

/// For any one value, and for the output. Some millions of tokens would fit.
constexpr std::int64_t kMaxWeight = std::int64_t{32} << 20;

inline void check_weight(std::int64_t weight) {
  if (weight > kMaxWeight)
    fail("a text or list is larger than the limit of {}", format_bytes(kMaxWeight));
}

}  // namespace stillframe::jinja
