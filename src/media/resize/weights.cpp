#include "media/resize/weights.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace stillframe {
namespace {

struct Kernel {
  double radius;
  double (*weight_at)(double distance);
};

double triangle(double x) { return x < 1 ? 1 - x : 0; }

/// Keys' cubic convolution kernel with a = -1/2, as in Pillow.
double cubic(double x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// Lanczos-3, sinc(x) sinc(x / 3). The triple-angle formula gives both sines from one call.
double lanczos(double x) {
  if (x == 0) return 1;
  if (x >= 3) return 0;
  const double angle = std::numbers::pi * x / 3;
  const double sine = std::sin(angle);
  return (3 - 4 * sine * sine) * sine * sine / (3 * angle * angle);
}

Kernel kernel_of(Filter filter) {
  if (filter == Filter::kBilinear) return {1, triangle};
  if (filter == Filter::kBicubic) return {2, cubic};
  return {3, lanczos};
}

}  // namespace

AxisWeights axis_weights(int inputs, int outputs, Filter filter) {
  const Kernel kernel = kernel_of(filter);
  const double step = static_cast<double>(inputs) / outputs;
  // When shrinking, the kernel is widened by the scale factor. This is the antialiasing.
  const double stretch = std::max(step, 1.0);
  const double reach = kernel.radius * stretch;
  AxisWeights axis(outputs);
  for (int output = 0; output < outputs; ++output) {
    const double centre = (output + 0.5) * step;  // Sample i covers [i, i + 1).
    auto& [first, weights] = axis[output];
    first = std::max<int>(std::lround(centre - reach), 0);
    weights.resize(std::min<int>(std::lround(centre + reach), inputs) - first);
    double total = 0;
    for (int tap = 0; tap < std::ssize(weights); ++tap) {
      weights[tap] = kernel.weight_at(std::abs(first + tap + 0.5 - centre) / stretch);
      total += weights[tap];
    }
    for (double& weight : weights) weight /= total;
  }
  return axis;
}

AxisWeights compose(const AxisWeights& earlier, const AxisWeights& later) {
  AxisWeights axis(later.size());
  for (int output = 0; output < std::ssize(later); ++output) {
    const Taps<double>& outer = later[output];
    // Both ends of a window only ever move forward, so its outermost taps give its extent.
    const Taps<double>& last = earlier[outer.first + outer.weights.size() - 1];
    auto& [first, weights] = axis[output];
    first = earlier[outer.first].first;
    weights.resize(last.first + last.weights.size() - first);
    for (int middle = 0; middle < std::ssize(outer.weights); ++middle) {
      const Taps<double>& inner = earlier[outer.first + middle];
      for (int tap = 0; tap < std::ssize(inner.weights); ++tap) {
        weights[inner.first - first + tap] += outer.weights[middle] * inner.weights[tap];
      }
    }
  }
  return axis;
}

// To round exactly as torchvision does, we use the most fraction bits with which the largest weight
// still fits an int16.
FixedAxisWeights to_fixed_point(const AxisWeights& axis) {
  // A 32-bit sum also needs a sign bit, 8 bits for the sample and one for the filter's overshoot.
  constexpr int kMaxFractionBits = 22;
  double largest = 0;
  for (const Taps<double>& taps : axis) largest = std::max(largest, std::ranges::max(taps.weights));
  int bits = kMaxFractionBits;
  while (std::lround(std::ldexp(largest, bits)) > std::numeric_limits<std::int16_t>::max()) --bits;

  FixedAxisWeights fixed{.outputs = {}, .fraction_bits = bits};
  fixed.outputs.reserve(axis.size());
  for (const auto& [first, weights] : axis) {
    std::vector<std::int32_t> rounded(weights.size());
    std::ranges::transform(weights, rounded.begin(),
                           [&](double weight) { return std::lround(weight * (1 << bits)); });
    fixed.outputs.push_back({first, std::move(rounded)});
  }
  return fixed;
}

}  // namespace stillframe
