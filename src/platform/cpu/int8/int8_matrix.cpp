#include "platform/cpu/int8/int8_matrix.h"

#include <cstring>

#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

Grouping choose_grouping(int inputs, Precision precision) {
  const int blocks = ceil_div(inputs, kRotationSize);
  int blocks_per_group = precision == Precision::kCoarse ? kMaxGroupSize / kRotationSize : 1;
  while (blocks % blocks_per_group != 0) --blocks_per_group;
  return {.count = blocks / blocks_per_group, .size = blocks_per_group * kRotationSize};
}

std::int64_t bytes_per_output(Grouping grouping) {
  return grouping.count * (grouping.size + std::int64_t{sizeof(float)});
}

}  // namespace

std::int64_t Int8Matrix::bytes(int outputs, int inputs, Precision precision,
                               const Int8Kernel& kernel) {
  return round_up(outputs, kernel.panel_width) *
         bytes_per_output(choose_grouping(inputs, precision));
}

Int8Matrix::Int8Matrix(const MatrixSource& weights, Precision precision, const Int8Kernel& kernel,
                       const Threads& threads)
    : PanelMatrix(weights, kernel.panel_width),
      kernel_(kernel),
      grouping_(choose_grouping(inputs(), precision)),
      panels_(allocate_aligned<std::uint8_t>(bytes(outputs(), inputs(), precision, kernel))) {
  read_panels(weights, threads,
              [&](int index, const float* rows) { pack_panel(rows, panel(index)); });
}

void Int8Matrix::pack_panel(const float* rows, std::uint8_t* out) const {
  const int width = kernel_.panel_width;
  const int depth = grouping_.depth();
  const int groups = grouping_.count;
  std::vector<std::int8_t> levels(width * depth);
  std::vector<GroupScale> scales(width * groups);
  for (int output = 0; output < width; ++output) {
    quantize_row(rows + output * inputs(), inputs(), grouping_, INT8_MAX, &levels[output * depth],
                 &scales[output * groups]);
  }

  const auto append = [&out](auto word) {
    std::memcpy(out, &word, sizeof word);
    out += sizeof word;
  };
  for (int group = 0; group < groups; ++group) {
    for (int input = group * grouping_.size; input < (group + 1) * grouping_.size; input += 4) {
      for (int output = 0; output < width; ++output) {
        std::uint32_t four_levels;
        std::memcpy(&four_levels, &levels[output * depth + input], sizeof four_levels);
        append(four_levels ^ 0x01010101U * kWeightOffset);  // Flipping the top bit adds 128.
      }
    }
    for (int output = 0; output < width; ++output) append(scales[output * groups + group].step);
  }
}

void Int8Matrix::multiply(const Tensor& x, const LinearOptions& options, const Tensor& y,
                          const Threads& threads, BufferPool& pool) const {
  const std::size_t depth = grouping_.depth();
  const std::size_t groups = grouping_.count;
  const auto scratch = pool.take(x.rows() * (depth + groups * sizeof(GroupScale)));
  auto* const levels = static_cast<std::int8_t*>(scratch.get());
  auto* const scales = reinterpret_cast<GroupScale*>(levels + x.rows() * depth);

  threads.for_each_row(x.rows(), [&](int row) {
    quantize_row(host_row(x, row), x.columns(), grouping_, kernel_.max_level, levels + row * depth,
                 scales + row * groups);
  });
  compute_blocks(options, y, threads, [&](Block& block) {
    kernel_.multiply({.rows = block.rows,
                      .groups = grouping_.count,
                      .group_size = grouping_.size,
                      .levels = levels + block.first_row * depth,
                      .scales = scales + block.first_row * groups,
                      .panel = panel(block.panel),
                      .sums = block.sums});
  });
}

std::uint8_t* Int8Matrix::panel(int index) const {
  return &panels_[bytes_per_output(grouping_) * kernel_.panel_width * index];
}

}  // namespace stillframe::cpu
