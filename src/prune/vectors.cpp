#include "prune/vectors.h"

#include <cmath>

namespace stillframe {

double l2_norm(std::span<const float> vector) { return std::sqrt(dot(vector, vector)); }

double squared_distance(std::span<const float> a, std::span<const float> b) {
  return sum_in_lanes<double>(a.size(), [&](std::size_t i) {
    const double difference = double{a[i]} - double{b[i]};
    return difference * difference;
  });
}

double cosine_distance(double ab, double aa, double bb) {
  if (aa == 0 || bb == 0) return aa == bb ? 0 : 1;
  // For identical vectors sqrt(aa * bb) is exactly aa, which sqrt(aa) * sqrt(bb) need not be. fmax
  // turns a NaN into 0.
  return std::fmax(0.0, 1 - ab / std::sqrt(aa * bb));
}

double cosine_distance(std::span<const float> a, std::span<const float> b) {
  return cosine_distance(dot(a, b), dot(a, a), dot(b, b));
}

void normalize(std::span<float> vector) {
  const double divisor = l2_norm(vector);
  if (divisor == 0) return;
  for (float& value : vector) value = static_cast<float>(value / divisor);
}

std::vector<float> mean_of(const Embeddings& embeddings, std::span<const int> tokens) {
  std::vector<double> sums(embeddings.width);
  for (const int token : tokens) {
    const std::span<const float> row = embeddings[token];
    for (std::size_t i = 0; i < row.size(); ++i) sums[i] += row[i];
  }
  for (double& sum : sums) sum /= static_cast<double>(tokens.size());
  return {sums.begin(), sums.end()};
}

}  // namespace stillframe
