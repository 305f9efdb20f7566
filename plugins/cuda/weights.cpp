#include "weights.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace stillframe::cuda {
namespace {

constexpr int kMaxThreads = 16;          // Enough to saturate PCIe.
constexpr int kPanelValues = 256 << 10;  // Stays in a core's cache between reading and rounding.
constexpr std::size_t kStagingBytes = 4 * sizeof(Bf16) * kPanelValues;

View padded_shape(const StillframePack& source) {
  const int columns = round_up(source.inputs, kVectorWidth);
  return {nullptr, columns, round_up(source.outputs, kThinOutputs), columns};
}

/// Fills `panel`, which is [rows, width], with the weights from `first_row` on and their padding.
void read_panel(const StillframePack& source, int first_row, int width, std::span<float> panel) {
  const int rows =
      std::clamp(source.outputs - first_row, 0, static_cast<int>(panel.size()) / width);
  if (rows > 0) {
    const StillframeError error = source.read(source.source, first_row, rows, panel.data());
    if (error != nullptr) throw std::runtime_error(error);
  }
  std::ranges::fill(panel.subspan(rows * width), 0.0F);
  if (width == source.inputs) return;
  for (int row = rows - 1; row >= 0; --row) {
    float* const start = &panel[row * width];
    if (row > 0) {
      std::ranges::copy_backward(panel.subspan(row * source.inputs, source.inputs),
                                 start + source.inputs);
    }
    std::fill(start + source.inputs, start + width, 0.0F);
  }
}

/// The bytes of a matrix in 4 bits: its levels, and then its scales.
struct LevelLayout {
  explicit LevelLayout(const StillframePack& source)
      : groups(ceil_div(source.inputs, static_cast<int>(source.group_size))),
        level_bytes(padded_shape(source).count() / 2),
        scale_bytes(std::int64_t{sizeof(float2)} * padded_shape(source).rows * groups) {}

  int groups;
  std::int64_t level_bytes;
  std::int64_t scale_bytes;
};

void send_values(const StillframePack& source, const View& to, int first_row, int rows,
                 Staging& staging) {
  std::vector<float> panel(rows * to.columns);
  read_panel(source, first_row, to.columns, panel);
  staging.send(to.at(first_row, 0), panel);
}

/// The rows of padding get scales of zero.
void send_levels(const StillframePack& source, std::byte* to, int first_row, int rows,
                 Staging& staging) {
  const LevelLayout layout(source);
  std::vector<std::uint8_t> levels(rows * source.inputs);
  std::vector<StillframeGroupScale> scales(rows * layout.groups);
  if (const int present = std::min(source.outputs - first_row, rows); present > 0) {
    const StillframeError error =
        source.read_levels(source.source, first_row, present, levels.data(), scales.data());
    if (error != nullptr) throw std::runtime_error(error);
  }
  std::vector<std::byte> pairs(levels.size() / 2);
  for (std::size_t i = 0; i < pairs.size(); ++i)
    pairs[i] = static_cast<std::byte>(levels[2 * i] | levels[2 * i + 1] << 4);
  staging.send(to + std::int64_t{first_row} * source.inputs / 2, pairs);
  staging.send(to + layout.level_bytes + sizeof(float2) * first_row * layout.groups,
               std::as_bytes(std::span(scales)));
}

WeightsView view_of(const StillframePack& source, void* memory) {
  WeightsView view{padded_shape(source)};
  if (source.group_size == 0) {
    view.dense.data = static_cast<Bf16*>(memory);
    return view;
  }
  view.levels = static_cast<const std::uint8_t*>(memory);
  view.scales = reinterpret_cast<const float2*>(view.levels + LevelLayout(source).level_bytes);
  view.group_size = static_cast<int>(source.group_size);
  return view;
}

}  // namespace

WeightPacker::WeightPacker(Context& context, int threads)
    : context_(context), threads_(std::clamp(threads, 1, kMaxThreads)) {}

std::int64_t WeightPacker::pinned_bytes() const { return threads_ * std::int64_t{kStagingBytes}; }

std::int64_t WeightPacker::bytes(const StillframePack& source) {
  if (source.group_size == 0)
    return round_up(padded_shape(source).count() * std::int64_t{sizeof(Bf16)}, kCardAlignment);
  const LevelLayout layout(source);
  return round_up(layout.level_bytes + layout.scale_bytes, kCardAlignment);
}

Weights WeightPacker::pack(const StillframePack& source) {
  Weights weights{context_.pool.take_outright(bytes(source)), {}};
  weights.view = view_of(source, weights.memory.get());
  const View& view = weights.view.dense;

  const int panel_rows = std::clamp(kPanelValues / view.columns, 1, view.rows);
  std::atomic<int> next_row = 0;
  const auto send_panels = [&](Staging& staging) {
    check(cudaSetDevice(kCardIndex), "use the card");
    for (int row = 0; (row = next_row.fetch_add(panel_rows)) < view.rows;) {
      const int rows = std::min(panel_rows, view.rows - row);
      if (weights.view.levels) {
        send_levels(source, static_cast<std::byte*>(weights.memory.get()), row, rows, staging);
      } else {
        send_values(source, view, row, rows, staging);
      }
    }
  };

  const int threads = std::min(threads_, ceil_div(view.rows, panel_rows));
  while (std::ssize(stagings_) < threads) {
    stagings_.emplace_back(context_.stream.get(), kStagingBytes);
  }
  std::vector<std::future<void>> others;  // Their destructors wait, even if a panel throws.
  for (int i = 1; i < threads; ++i) {
    others.push_back(std::async(std::launch::async, send_panels, std::ref(stagings_[i])));
  }
  send_panels(stagings_.front());
  for (std::future<void>& other : others) other.get();

  // The copy must have ended, because `multiply_thin` reads weights before it waits for earlier
  // work.
  check(cudaStreamSynchronize(context_.stream.get()), "copy weights to the card");
  return weights;
}

}  // namespace stillframe::cuda
