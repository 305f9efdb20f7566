#include "weights.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <stdexcept>

namespace stillframe::ggml {
namespace {

constexpr int kBlockSize = 32;

/// ggml's Q4_1: value i is step * level + offset. Its level is in the low half of byte i, or from
/// 16 on in the high half of byte i - 16.
struct Q41Block {
  ggml_fp16_t step;
  ggml_fp16_t offset;
  std::uint8_t levels[kBlockSize / 2];
};

ggml_type type_for(const Device& device, const StillframePack& source) {
  if (source.precision == STILLFRAME_EXACT) return GGML_TYPE_F32;
  if (!device.quantizes || source.inputs % kBlockSize != 0) return GGML_TYPE_F16;
  if (source.group_size > 0) return GGML_TYPE_Q4_1;
  // A vision encoder is bound by arithmetic, which ggml does faster in float16.
  return source.precision == STILLFRAME_COARSE ? GGML_TYPE_F16 : GGML_TYPE_Q8_0;
}

ggml_tensor* new_matrix(ggml_context* context, const Device& device, const StillframePack& source) {
  return ggml_new_tensor_2d(context, type_for(device, source), source.inputs, source.outputs);
}

void check(StillframeError error) {
  if (error) throw std::runtime_error(error);
}

void round_rows(const StillframePack& source, ggml_type type, int first, int rows, std::byte* out) {
  std::vector<float> values(static_cast<std::size_t>(rows) * source.inputs);
  check(source.read(source.source, first, rows, values.data()));
  ggml_quantize_chunk(type, values.data(), out, 0, rows, source.inputs, nullptr);
}

/// The levels stay as they are. Only the steps and offsets are rounded, to float16.
void copy_levels(const StillframePack& source, int first, int rows, std::byte* out) {
  const std::size_t inputs = source.inputs;
  const std::size_t groups = (inputs + source.group_size - 1) / source.group_size;
  std::vector<std::uint8_t> levels(rows * inputs);
  std::vector<StillframeGroupScale> scales(rows * groups);
  check(source.read_levels(source.source, first, rows, levels.data(), scales.data()));
  for (std::size_t start = 0; start < levels.size(); start += kBlockSize) {
    const auto [step, offset] =
        scales[start / inputs * groups + start % inputs / source.group_size];
    Q41Block block{ggml_fp32_to_fp16(step), ggml_fp32_to_fp16(offset), {}};
    for (int i = 0; i < kBlockSize / 2; ++i) {
      block.levels[i] = levels[start + i] | levels[start + i + kBlockSize / 2] << 4;
    }
    std::memcpy(out + start / kBlockSize * sizeof block, &block, sizeof block);
  }
}

/// Converts panels of rows, on several threads.
std::vector<std::byte> convert(const StillframePack& source, const ggml_tensor* matrix,
                               int threads) {
  constexpr int kPanelValues = 256 << 10;  // Stays in a core's cache between reading and rounding.
  const int panel_rows = std::max(kPanelValues / source.inputs, 1);
  std::vector<std::byte> bytes(ggml_nbytes(matrix));
  std::atomic<int> next_row = 0;
  const auto convert_panels = [&] {
    for (int first = 0; (first = next_row.fetch_add(panel_rows)) < source.outputs;) {
      const int rows = std::min(panel_rows, source.outputs - first);
      std::byte* const out = &bytes[first * matrix->nb[1]];
      if (matrix->type == GGML_TYPE_Q4_1) {
        copy_levels(source, first, rows, out);
      } else {
        round_rows(source, matrix->type, first, rows, out);
      }
    }
  };
  std::vector<std::future<void>> others;  // Their destructors wait, even if a panel throws.
  for (int i = 1; i < std::min(threads, source.outputs / panel_rows); ++i) {
    others.push_back(std::async(std::launch::async, convert_panels));
  }
  convert_panels();
  for (std::future<void>& other : others) other.get();
  return bytes;
}

}  // namespace

bool can_pack(Device& device, const StillframePack& source) {
  if (source.precision < STILLFRAME_EXACT || source.precision > STILLFRAME_COARSE) return false;
  return device.can_run([&](ggml_context* context) {
    return ggml_mul_mat(context, new_matrix(context, device, source),
                        ggml_new_tensor_1d(context, GGML_TYPE_F32, source.inputs));
  });
}

std::int64_t packed_bytes(Device& device, const StillframePack& source) {
  const ggml_context_ptr context = make_context(1);
  return static_cast<std::int64_t>(
      device.lasting.bytes_for(new_matrix(context.get(), device, source)));
}

StillframeMatrix pack(Device& device, const StillframePack& source) {
  const ggml_context_ptr context = make_context(1);
  ggml_tensor* const matrix = new_matrix(context.get(), device, source);
  const std::vector<std::byte> bytes = convert(source, matrix, device.threads);
  device.graph.run();  // Recorded work may still use the memory that is handed out next.
  Heap::Block block = device.lasting.take(device.lasting.bytes_for(matrix));
  // In one piece, because Ascend's back end rearranges a quantized tensor as it arrives.
  device.graph.write(block.hold(matrix), bytes);
  return {std::move(block), *matrix};
}

}  // namespace stillframe::ggml
