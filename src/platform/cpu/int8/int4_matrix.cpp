#include "platform/cpu/int8/int4_matrix.h"

#include <cmath>
#include <numeric>

#include "platform/cpu/int8/quantize.h"
#include "platform/cpu/row_kernels.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

static_assert(kInt4BlockSize == Grid::kBlockSize);

/// A grid's larger or ragged groups are cut up, and their scale is repeated.
int choose_group_size(const MatrixSource& weights) {
  return std::gcd(128, std::gcd(weights.grid->group_size, weights.columns));
}

/// For one output: the levels, and a step and an offset in float16.
int group_bytes(int group_size) { return group_size / 2 + 4; }

std::int64_t panel_bytes(const MatrixSource& weights, const Int8Kernel& kernel) {
  const int group_size = choose_group_size(weights);
  return std::int64_t{round_up(weights.rows, kernel.panel_width)} * (weights.columns / group_size) *
         group_bytes(group_size);
}

/// A power of two, so that scales which came as float16 stay exact.
float unit_for(std::span<const GridScale> scales) {
  float largest = 0;
  for (const auto [step, offset] : scales) {
    largest = std::max({largest, std::abs(step), std::abs(offset)});
  }
  constexpr int kHighestExponent = 14;
  return std::ldexp(1.0F, std::max(std::ilogb(largest), -100) - kHighestExponent);
}

}  // namespace

std::int64_t Int4Matrix::bytes(const MatrixSource& weights, const Int8Kernel& kernel) {
  return panel_bytes(weights, kernel) + std::int64_t{sizeof(int)} * weights.columns +
         std::int64_t{sizeof(float)} * round_up(weights.rows, kernel.panel_width);
}

Int4Matrix::Int4Matrix(const MatrixSource& weights, const Int8Kernel& kernel,
                       const Threads& threads, WeightArena& arena)
    : PanelMatrix(weights, kernel.panel_width),
      kernel_(kernel),
      group_size_(choose_group_size(weights)),
      order_(weights.grid->order),
      units_(round_up(outputs(), kernel.panel_width)),
      panels_(arena.take(panel_bytes(weights, kernel))) {
  threads.run(panels(), [&](int index) { pack_panel(*weights.grid, index); });
}

void Int4Matrix::pack_panel(const Grid& grid, int index) {
  const std::size_t width = kernel_.panel_width;
  const std::size_t present = std::min(width, outputs() - index * width);
  const std::size_t grid_groups = ceil_div(inputs(), grid.group_size);
  std::vector<std::uint8_t> levels(width * inputs());
  std::vector<GridScale> scales(width * grid_groups);
  grid.read(index * kernel_.panel_width, std::span(levels).first(present * inputs()),
            std::span(scales).first(present * grid_groups));
  float* const units = &units_[index * width];
  for (std::size_t output = 0; output < width; ++output) {
    units[output] = unit_for(std::span(scales).subspan(output * grid_groups, grid_groups));
  }

  for (int first = 0; first < inputs(); first += group_size_) {
    float steps_and_offsets[2 * Block::kMaxColumns];
    for (std::size_t output = 0; output < width; ++output) {
      const auto [step, offset] = scales[output * grid_groups + first / grid.group_size];
      steps_and_offsets[output] = step / units[output];
      steps_and_offsets[width + output] = offset / units[output];
    }
    auto* const halves = reinterpret_cast<hwy::float16_t*>(group_in(index, first / group_size_));
    round_to_halves(steps_and_offsets, 2 * kernel_.panel_width, halves);
    auto* out = reinterpret_cast<std::uint8_t*>(halves + 2 * width);
    for (int input = first; input < first + group_size_; input += 8) {
      for (std::size_t output = 0; output < width; ++output) {
        const std::uint8_t* const eight = &levels[output * inputs() + input];
        for (int i = 0; i < 4; ++i) *out++ = eight[i] | eight[4 + i] << 4;
      }
    }
  }
}

std::size_t Int4Matrix::scratch_bytes(int rows) const {
  return rows * (inputs() + sizeof(BlockScale) * inputs() / kInt4BlockSize);
}

void Int4Matrix::multiply(const Tensor& x, const LinearOptions& options, const Tensor& y,
                          const Threads& threads, void* scratch) const {
  const std::size_t depth = inputs();
  auto* const levels = static_cast<std::int8_t*>(scratch);
  auto* const scales = reinterpret_cast<BlockScale*>(levels + x.rows() * depth);
  threads.for_each_row(x.rows(), [&](int row) {
    quantize_blocks(host_span(x, row), order_, levels + row * depth,
                    scales + row * depth / kInt4BlockSize);
  });

  // As in Int8Matrix, a panel is taken in parts that stay in the L1 cache.
  constexpr int kBytesToAPart = 24 * 1024;
  const int width = kernel_.panel_width;
  const int groups = inputs() / group_size_;
  const int part_groups =
      ceil_div(groups, ceil_div(groups * width * group_bytes(group_size_), kBytesToAPart));
  compute_blocks(options, y, threads, [&](Block& block) {
    std::fill_n(block.sums, block.rows * width, 0.0F);
    for (int first = 0; first < groups; first += part_groups) {
      const int end = std::min(first + part_groups, groups);
      const std::size_t place = block.first_row * depth + first * group_size_;
      kernel_.multiply_int4({.rows = block.rows,
                             .groups = end - first,
                             .group_size = group_size_,
                             .levels = levels + place,
                             .level_stride = inputs(),
                             .scales = scales + place / kInt4BlockSize,
                             .panel = group_in(block.panel, first),
                             .sums = block.sums,
                             .prefetch_rows = block.prefetch_rows,
                             .prefetch_row_count = end == groups ? block.prefetch_row_count : 0});
    }
    const float* const units = &units_[block.panel * width];
    for (int row = 0; row < block.rows; ++row) {
      for (int i = 0; i < width; ++i) block.sums[row * width + i] *= units[i];
    }
  });
}

std::uint8_t* Int4Matrix::group_in(int panel, int group) const {
  const std::int64_t index = std::int64_t{panel} * (inputs() / group_size_) + group;
  return reinterpret_cast<std::uint8_t*>(panels_.get()) +
         index * kernel_.panel_width * group_bytes(group_size_);
}

}  // namespace stillframe::cpu
