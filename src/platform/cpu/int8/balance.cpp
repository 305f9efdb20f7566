#include "platform/cpu/int8/balance.h"

#include <algorithm>
#include <cmath>
#include <mutex>

namespace stillframe::cpu {
namespace {

std::vector<double> column_magnitudes(const MatrixSource& weights, const Threads& threads) {
  constexpr int kRows = 16;
  std::vector<double> totals(weights.columns);
  std::mutex mutex;
  threads.run(ceil_div(weights.rows, kRows), [&](int task) {
    const std::size_t width = weights.columns;
    std::vector<float> rows(std::min(kRows, weights.rows - task * kRows) * width);
    weights.read(task * kRows, rows);
    std::vector<float> sums(width);
    for (std::size_t first = 0; first < rows.size(); first += width) {
      for (std::size_t i = 0; i < width; ++i) sums[i] += std::abs(rows[first + i]);
    }
    const std::scoped_lock lock(mutex);
    for (std::size_t i = 0; i < width; ++i) totals[i] += sums[i];
  });
  return totals;
}

}  // namespace

std::vector<float> balancing_gains(const MatrixSource& weights, const Threads& threads) {
  const std::vector<double> magnitudes = column_magnitudes(weights, threads);
  std::vector<double> sorted = magnitudes;
  std::ranges::sort(sorted);
  const double median = sorted[sorted.size() / 2];

  std::vector<float> gains(magnitudes.size(), 1);
  if (median == 0) return gains;
  std::ranges::transform(magnitudes, gains.begin(), [&](double magnitude) {
    const double octaves = std::clamp(std::log2(magnitude / median), -24.0, 24.0);
    // The activations are unknown, so only half of a small difference is moved onto them.
    const double moved = octaves - std::clamp(octaves / 2, -1.0, 1.0);
    // Gains are rounded to 1/16 of an octave, so that the threads' order of summation, which varies
    // from run to run, does not change the answers.
    return static_cast<float>(std::exp2(std::round(16 * moved) / 16));
  });
  return gains;
}

}  // namespace stillframe::cpu
