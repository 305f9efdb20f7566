#include "prune/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/indices.h"

namespace stillframe {
namespace {

std::vector<int> first_ascending(std::vector<int> ranking, int count) {
  expect(count >= 0 && count <= std::ssize(ranking), "to keep no more than there are");
  ranking.resize(count);
  std::ranges::sort(ranking);
  return ranking;
}

}  // namespace

std::vector<int> rank(std::span<const double> scores) {
  std::vector<int> ranking = indices_below(scores.size());
  std::ranges::sort(ranking, {}, [&](int index) {
    const double score = scores[index];
    return std::pair{std::isnan(score) ? std::numeric_limits<double>::infinity() : -score, index};
  });
  return ranking;
}

std::vector<int> top_k(std::span<const double> scores, int count) {
  return first_ascending(rank(scores), count);
}

std::vector<int> top_k_by_quota(std::span<const double> scores, const TokenGrid& grid,
                                std::vector<int> quotas, int count) {
  std::vector<int> ranking;
  std::vector<int> over_quota;
  for (const int token : rank(scores)) {
    int& places_left = quotas[token / grid.group_size()];
    (places_left > 0 ? ranking : over_quota).push_back(token);
    --places_left;
  }
  ranking.insert(ranking.end(), over_quota.begin(), over_quota.end());
  return first_ascending(std::move(ranking), count);
}

}  // namespace stillframe
