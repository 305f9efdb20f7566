#pragma once

#include <array>
#include <concepts>
#include <numeric>
#include <span>
#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// The sum of `term(i)` for i in [0, size). The compiler may not reorder a floating-point sum, so
/// this keeps several partial sums, which it can put in vector registers.
template <std::floating_point Sum>
Sum sum_in_lanes(std::size_t size, auto term) {
  constexpr std::size_t kLanes = 128 / sizeof(Sum);  // Eight 16-byte registers.
  std::array<Sum, kLanes> lanes{};
  std::size_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
  }
  Sum sum = std::accumulate(lanes.begin(), lanes.end(), Sum{0});
  for (; i < size; ++i) sum += term(i);
  return sum;
}

/// With `Sum` = double, products are exact and cannot overflow. float is several times faster.
template <std::floating_point Sum = double>
Sum dot(std::span<const float> a, std::span<const float> b) {
  return sum_in_lanes<Sum>(a.size(), [&](std::size_t i) { return Sum{a[i]} * Sum{b[i]}; });
}

double l2_norm(std::span<const float> vector);

double squared_distance(std::span<const float> a, std::span<const float> b);

/// 1 - cos(a, b), from the dot products a.b, a.a and b.b. It is exactly 0 for identical vectors,
/// even zero or infinite ones, and 1 between a zero vector and any other.
double cosine_distance(double ab, double aa, double bb);

double cosine_distance(std::span<const float> a, std::span<const float> b);

/// Scales `vector` to unit length, unless it is zero.
void normalize(std::span<float> vector);

/// The mean of the embeddings of `tokens`: [width]
std::vector<float> mean_of(const Embeddings& embeddings, std::span<const int> tokens);

}  // namespace stillframe
