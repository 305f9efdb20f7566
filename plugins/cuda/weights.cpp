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

}  // namespace

WeightPacker::WeightPacker(Context& context, int threads)
    : context_(context), threads_(std::clamp(threads, 1, kMaxThreads)) {}

std::int64_t WeightPacker::bytes(const StillframePack& source) {
  return round_up(padded_shape(source).count() * std::int64_t{sizeof(Bf16)}, kCardAlignment);
}

Weights WeightPacker::pack(const StillframePack& source) {
  Weights weights{context_.pool.take_outright(bytes(source)), padded_shape(source)};
  View& view = weights.view;
  view.data = static_cast<Bf16*>(weights.memory.get());

  const int panel_rows = std::clamp(kPanelValues / view.columns, 1, view.rows);
  std::atomic<int> next_row = 0;
  const auto send_panels = [&](Staging& staging) {
    check(cudaSetDevice(kCardIndex), "use the card");
    std::vector<float> buffer(panel_rows * view.columns);
    for (int row = 0; (row = next_row.fetch_add(panel_rows)) < view.rows;) {
      const std::span panel(buffer.data(), std::min(panel_rows, view.rows - row) * view.columns);
      read_panel(source, row, view.columns, panel);
      staging.send(view.at(row, 0), panel);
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
