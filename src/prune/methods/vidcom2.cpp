// VidCom2 (arXiv 2505.14454). Keeps the tokens that are least similar to the mean of their group
// and to the mean of the video. Groups that differ more from the video's mean keep more tokens.

#include <algorithm>
#include <array>
#include <cmath>

#include "prune/cells.h"
#include "prune/ranking.h"
#include "prune/registration.h"
#include "prune/shares.h"
#include "prune/vectors.h"

namespace stillframe {
namespace {

constexpr std::array kKernelVariances{0.125, 0.25, 0.5, 1.0, 2.0};
constexpr double kTemperature = 0.01;

int kept_count(const PruneTask& task) { return std::max(task.grid.groups, truncated_count(task)); }

/// The half of the channels that vary least over `tokens`, and at least one.
std::vector<int> low_variance_channels(const Embeddings& embeddings, std::span<const int> tokens) {
  const std::vector<float> mean = mean_of(embeddings, tokens);
  std::vector<double> scores(embeddings.width);  // Minus the sum of squared deviations.
  for (const int token : tokens) {
    const std::span<const float> row = embeddings[token];
    for (int channel = 0; channel < embeddings.width; ++channel) {
      const double deviation = double{row[channel]} - mean[channel];
      scores[channel] -= deviation * deviation;
    }
  }
  return top_k(scores, std::max(1, embeddings.width / 2));
}

/// Each token's `channels`, at unit length: [tokens, channels]
std::vector<float> unit_features(const Embeddings& embeddings, std::span<const int> tokens,
                                 std::span<const int> channels) {
  std::vector<float> features;
  features.reserve(tokens.size() * channels.size());
  for (const int token : tokens) {
    for (const int channel : channels) features.push_back(embeddings[token][channel]);
    normalize(std::span(features).last(channels.size()));
  }
  return features;
}

/// A sum of Gaussian kernels of several widths.
double similarity(std::span<const float> feature, std::span<const float> centre) {
  const double squared = squared_distance(feature, centre);
  double sum = 0;
  for (const double variance : kKernelVariances) sum += std::exp(-squared / (2 * variance));
  return sum;
}

std::vector<int> group_quotas(const PruneTask& task, const std::vector<double>& uniqueness) {
  const int group_size = task.grid.group_size();
  std::vector<int> quotas;
  for (const double weight : softmax(uniqueness, kTemperature)) {
    const double share = (1 - task.rate) * (1 + weight - 1.0 / task.grid.groups);
    quotas.push_back(std::clamp(static_cast<int>(std::lrint(group_size * share)), 1, group_size));
  }
  return quotas;
}

class VidCom2 final : public Pruner {
 public:
  PrunerTraits traits() const override { return {.images = false}; }

  std::optional<int> count(const PruneTask& task) const override { return kept_count(task); }

  Selection select(const PruneTask& task, const Embeddings& embeddings) const override {
    const TokenGrid& grid = task.grid;
    const std::vector<int> video = all_tokens(grid);
    const std::vector<int> channels = low_variance_channels(embeddings, video);
    const std::vector<float> values = unit_features(embeddings, video, channels);
    const Embeddings features{.values = values, .width = static_cast<int>(channels.size())};
    const std::vector<float> video_mean = mean_of(features, video);

    std::vector<double> scores(grid.size());
    std::vector<double> uniqueness(grid.groups);
    for (int group = 0; group < grid.groups; ++group) {
      const std::vector<int> tokens = group_tokens(grid, group);
      const std::vector<float> group_mean = mean_of(features, tokens);
      for (const int token : tokens) {
        const double to_video = similarity(features[token], video_mean);
        scores[token] = -(to_video + similarity(features[token], group_mean));
        uniqueness[group] -= to_video / grid.group_size();
      }
    }
    return {.kept = top_k_by_quota(scores, grid, group_quotas(task, uniqueness), kept_count(task))};
  }
};

const Registration<VidCom2> registration("vidcom2");

}  // namespace
}  // namespace stillframe
