#include "platform/cpu/int8/int8_matrix.h"

#include <cstring>

#include "platform/cpu/int8/balance.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

constexpr int kWeightsToAPart = 32 * 1024;

Grouping choose_grouping(int inputs, Precision precision, const Int8Kernel& kernel) {
  const int blocks = ceil_div(inputs, kRotationSize);
  int blocks_per_group =
      precision == Precision::kCoarse ? kernel.coarse_group_size / kRotationSize : 1;
  while (blocks % blocks_per_group != 0) --blocks_per_group;
  // The more values share a 16-bit sum, the fewer levels each can use, so without VNNI coarse
  // groups are halved. Halving fine groups too would slow decoding by a tenth.
  const int parts = kernel.range.is_narrow && precision == Precision::kCoarse ? 2 : 1;
  return {.count = blocks / blocks_per_group * parts,
          .size = blocks_per_group * kRotationSize / parts};
}

std::int64_t bytes_per_output(Grouping grouping) {
  return grouping.count * (grouping.size + std::int64_t{sizeof(float)});
}

/// Each block of rows has its scales as [groups, rows], so that a tile's scales are adjacent.
std::ptrdiff_t scale_stride(int rows) { return std::min(rows, Block::kMaxRows); }

}  // namespace

std::int64_t Int8Matrix::bytes(int outputs, int inputs, Precision precision,
                               const Int8Kernel& kernel) {
  const Grouping grouping = choose_grouping(inputs, precision, kernel);
  return round_up(outputs, kernel.panel_width) * bytes_per_output(grouping) +
         grouping.depth() * std::int64_t{sizeof(float)};
}

Int8Matrix::Int8Matrix(const MatrixSource& weights, Precision precision, const Int8Kernel& kernel,
                       const Threads& threads, WeightArena& arena)
    : PanelMatrix(weights, kernel.panel_width),
      kernel_(kernel),
      grouping_(choose_grouping(inputs(), precision, kernel)),
      input_factors_(grouping_.depth()),
      panels_(arena.take(panels() * kernel.panel_width * bytes_per_output(grouping_))) {
  const std::vector<float> gains = balancing_gains(weights, threads);
  std::vector<float> weight_factors(grouping_.depth());
  for (int input = 0; input < inputs(); ++input) {
    input_factors_[input] = rotation_factor(input) * gains[input];
    weight_factors[input] = rotation_factor(input) / gains[input];
  }
  const RowFormat format{inputs(), grouping_, kernel.range, weight_factors.data()};
  read_panels(weights, threads,
              [&](int index, const float* rows) { pack_panel(rows, format, panel(index)); });
}

void Int8Matrix::pack_panel(const float* rows, const RowFormat& format, std::uint8_t* out) const {
  const int width = kernel_.panel_width;
  const int depth = grouping_.depth();
  const int groups = grouping_.count;
  std::vector<std::int8_t> levels(width * depth);
  std::vector<GroupScale> scales(width * groups);
  for (int output = 0; output < width; ++output) {
    quantize_row(rows + output * inputs(), format, &levels[output * depth],
                 &scales[output * groups]);
  }

  for (std::int8_t& level : levels) level = static_cast<std::int8_t>(level + format.range.max);

  const auto append = [&out](auto word) {
    std::memcpy(out, &word, sizeof word);
    out += sizeof word;
  };
  for (int group = 0; group < groups; ++group) {
    for (int input = group * grouping_.size; input < (group + 1) * grouping_.size; input += 4) {
      for (int output = 0; output < width; ++output) {
        std::uint32_t four_levels;
        std::memcpy(&four_levels, &levels[output * depth + input], sizeof four_levels);
        append(four_levels);
      }
    }
    for (int output = 0; output < width; ++output) append(scales[output * groups + group].step);
  }
}

std::size_t Int8Matrix::scratch_bytes(int rows) const {
  const std::size_t scales = round_up<std::size_t>(rows, scale_stride(rows)) * grouping_.count;
  return static_cast<std::size_t>(rows) * grouping_.depth() + scales * sizeof(GroupScale);
}

void Int8Matrix::multiply(const Tensor& x, const LinearOptions& options, const Tensor& y,
                          const Threads& threads, void* scratch) const {
  const QuantizedRows quantized{scratch, x.rows()};
  threads.for_each_row(x.rows(), [&](int row) { quantize(host_span(x, row), row, 0, quantized); });
  multiply(quantized, options, y, threads);
}

void Int8Matrix::quantize(std::span<const float> values, int row, int first_input,
                          QuantizedRows out) const {
  const int width = static_cast<int>(values.size());
  const Grouping grouping{round_up(width, quantization_unit()) / grouping_.size, grouping_.size};
  const std::ptrdiff_t stride = scale_stride(out.rows);
  quantize_row(values.data(), {width, grouping, kernel_.range, &input_factors_[first_input]},
               levels_of(out, row) + first_input,
               scales_of(out, row) + first_input / grouping_.size * stride, stride);
}

void Int8Matrix::sum(QuantizedRows x, Block& block) const {
  // Every tile of rows reads the panel again, so a panel with many inputs is taken in parts of
  // 32 KiB, which stay in the L1 cache.
  const int parts = ceil_div(grouping_.depth() * kernel_.panel_width, kWeightsToAPart);
  const int part_groups = ceil_div(grouping_.count, parts);
  const std::int64_t group_bytes = bytes_per_output({1, grouping_.size}) * kernel_.panel_width;
  const std::ptrdiff_t stride = scale_stride(x.rows);
  for (int first = 0; first < grouping_.count; first += part_groups) {
    const int end = std::min(first + part_groups, grouping_.count);
    kernel_.multiply({.rows = block.rows,
                      .groups = end - first,
                      .group_size = grouping_.size,
                      .levels = levels_of(x, block.first_row) + first * grouping_.size,
                      .level_stride = grouping_.depth(),
                      .scales = scales_of(x, block.first_row) + first * stride,
                      .scale_stride = stride,
                      .panel = panel(block.panel) + first * group_bytes,
                      .prefetches_weights = true,
                      .sums = block.sums,
                      .adds_to_sums = first > 0,
                      .prefetch_rows = block.prefetch_rows,
                      .prefetch_row_count = end == grouping_.count ? block.prefetch_row_count : 0});
  }
}

void Int8Matrix::multiply(QuantizedRows x, const LinearOptions& options, const Tensor& y,
                          const Threads& threads) const {
  compute_blocks(options, y, threads, [&](Block& block) { sum(x, block); });
}

std::int8_t* Int8Matrix::levels_of(QuantizedRows x, int row) const {
  return static_cast<std::int8_t*>(x.scratch) + std::ptrdiff_t{row} * grouping_.depth();
}

GroupScale* Int8Matrix::scales_of(QuantizedRows x, int row) const {
  const std::ptrdiff_t place = row % scale_stride(x.rows);
  return reinterpret_cast<GroupScale*>(levels_of(x, x.rows)) + (row - place) * grouping_.count +
         place;
}

std::uint8_t* Int8Matrix::panel(int index) const {
  return reinterpret_cast<std::uint8_t*>(panels_.get()) +
         bytes_per_output(grouping_) * kernel_.panel_width * index;
}

}  // namespace stillframe::cpu
