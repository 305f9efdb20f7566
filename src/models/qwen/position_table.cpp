#include "models/qwen/position_table.h"

#include <algorithm>
#include <array>

namespace stillframe::qwen {
namespace {

struct Neighbour {
  int index;
  float weight;
};

/// The two table entries to interpolate between along one axis, as with align_corners=True.
std::array<Neighbour, 2> neighbours(int index, int count, int side) {
  const float place =
      static_cast<float>(index * (side - 1)) / static_cast<float>(std::max(count - 1, 1));
  const int before = static_cast<int>(place);
  const float past = place - static_cast<float>(before);
  return {{{before, 1 - past}, {std::min(before + 1, side - 1), past}}};
}

}  // namespace

void PositionTable::append(Size grid, std::span<const int> patches, std::vector<float>& out) const {
  const std::size_t width = table_.columns;
  std::vector<float> entry(width);
  for (const int patch : patches) {
    out.resize(out.size() + width);
    float* sum = &out[out.size() - width];
    for (const Neighbour row : neighbours(patch / grid.width, grid.height, side_)) {
      for (const Neighbour column : neighbours(patch % grid.width, grid.width, side_)) {
        table_.read(row.index * side_ + column.index, entry);
        for (std::size_t i = 0; i < width; ++i) sum[i] += row.weight * column.weight * entry[i];
      }
    }
  }
}

}  // namespace stillframe::qwen
