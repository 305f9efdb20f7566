#include "cli/suggestion.h"

#include <algorithm>
#include <vector>

namespace stillframe::cli {
namespace {

/// The Damerau-Levenshtein distance: the fewest letters to add, drop, change or swap.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      cost[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string suggestion_for(std::string_view typed, std::span<const std::string> known) {
  constexpr std::size_t kLongest = 64;
  const std::string_view letters =
      typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  if (letters.size() < 2 || letters.size() > kLongest) return {};

  // One letter in three may be wrong. Failing that, the word may be part of a longer one.
  const std::size_t most_slips = std::max<std::size_t>(letters.size() / 3, 1);
  const std::string* best = nullptr;
  std::size_t least = most_slips + 2;
  for (const std::string& word : known) {
    std::size_t distance = edit_distance(typed, word);
    if (distance > most_slips) {
      const bool is_part = letters.size() > 3 && word.find(letters) != std::string::npos;
      distance = most_slips + (is_part ? 1 : 2);
    }
    if (distance >= least) continue;
    least = distance;
    best = &word;
  }
  return best ? "; did you mean " + *best + "?" : "";
}

}  // namespace stillframe::cli
