#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace stillframe {

/// Returns 0, 1, ..., count - 1, like numpy.arange.
inline std::vector<int> indices_below(std::size_t count) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace stillframe
