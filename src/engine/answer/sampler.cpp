#include "engine/answer/sampler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "options/checks.h"
#include "platform/cpu/logit_kernels.h"

namespace stillframe {
namespace {

constexpr float kNever = std::numeric_limits<float>::lowest();
/// Extra candidates, which stand in for tokens that are penalised or masked, and for ties at the
/// end of the top-k.
constexpr int kSpares = 16;

/// Most words of a mask allow all of their tokens or none, which this is quick about.
void apply_mask(const TokenMask& mask, std::span<float> scores) {
  for (std::size_t first = 0; first < scores.size(); first += TokenMask::kWordBits) {
    const std::uint32_t word = mask.word(first / TokenMask::kWordBits);
    const auto own = scores.subspan(first).first(
        std::min<std::size_t>(TokenMask::kWordBits, scores.size() - first));
    if (word == 0) {
      std::ranges::fill(own, kNever);
      continue;
    }
    for (std::uint32_t barred = ~word; barred != 0; barred &= barred - 1) {
      const std::size_t bit = std::countr_zero(barred);
      if (bit < own.size()) own[bit] = kNever;
    }
  }
}

struct Candidate {
  TokenId token;
  double weight;  ///< Its probability, as a share of the likeliest token's.
};

bool is_heavier(const Candidate& a, const Candidate& b) {
  return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
}

double total_weight(std::span<const Candidate> candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  return total;
}

/// How many candidates, from the first on, it takes to reach `weight`.
std::size_t count_to_reach(std::span<const Candidate> candidates, double weight) {
  std::size_t count = 1;
  while (count < candidates.size() && (weight -= candidates[count - 1].weight) > 0) ++count;
  return count;
}

/// Top-p: keeps the fewest likeliest candidates that hold `top_p` of the probability.
void keep_nucleus(std::vector<Candidate>& candidates, double top_p) {
  const double total = total_weight(candidates);
  // The candidates under this floor hold less than 1 - top_p together, so they are dropped before
  // the sort.
  const double floor = (1 - top_p) * total / static_cast<double>(candidates.size()) / 2;
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.weight < floor; });
  std::ranges::sort(candidates, is_heavier);
  candidates.resize(count_to_reach(candidates, top_p * total));
}

int count_candidates_needed(const SamplingOptions& options) {
  // A bias or penalty that raises a logit could lift any token of the vocabulary to the top.
  const auto is_positive = [](const auto& entry) { return entry.second > 0; };
  if (std::ranges::any_of(options.logit_bias, is_positive) || options.repetition_penalty < 1 ||
      options.presence_penalty < 0 || options.frequency_penalty < 0) {
    return 0;
  }
  if (options.temperature > 0) {
    return options.top_k > 0 && options.top_k <= kMaxTopLogits - kSpares ? options.top_k + kSpares
                                                                         : 0;
  }
  const bool lowers_logits = !options.logit_bias.empty() || options.repetition_penalty > 1 ||
                             options.presence_penalty > 0 || options.frequency_penalty > 0;
  return lowers_logits ? 1 + kSpares : 1;
}

}  // namespace

/// The scores of the whole vocabulary, or of its likeliest tokens only, in order of token id.
struct Sampler::Scores {
  std::span<float> values;
  std::span<const TokenLogit> subset{};  ///< The token of each value. Empty for the vocabulary.
  /// For a subset, its least likely token before any adjustment. Every token that is left out ranks
  /// below this one, and adjustments can only lower it further.
  std::optional<TokenLogit> cutoff{};

  TokenId token_at(std::ptrdiff_t index) const {
    return subset.empty() ? static_cast<TokenId>(index) : subset[index].token;
  }

  /// Null for a token that is left out.
  float* find(TokenId token) const {
    const std::ptrdiff_t index =
        subset.empty()
            ? token
            : std::ranges::lower_bound(subset, token, {}, &TokenLogit::token) - subset.begin();
    const bool is_here = index >= 0 && index < std::ssize(values) && token_at(index) == token;
    return is_here ? &values[index] : nullptr;
  }

  /// The first token that has this score.
  TokenLogit first_with(float score) const {
    return {token_at(std::ranges::find(values, score) - values.begin()), score};
  }
};

Sampler::Sampler(const SamplingOptions& options, std::span<const TokenId> prompt)
    : options_(options),
      candidates_needed_(count_candidates_needed(options)),
      random_(options.seed ? *options.seed : std::random_device()()) {
  if (options.repetition_penalty != 1) seen_.insert(prompt.begin(), prompt.end());
}

int Sampler::candidates_needed(bool is_masked) const {
  return is_masked && candidates_needed_ == 1 ? 1 + kSpares : candidates_needed_;
}

TokenId Sampler::operator()(const Logits& logits, const TokenFilter& filter) {
  if (candidates_needed_ == 0) return (*this)(logits.all(), filter);
  const std::span<const TokenLogit> top = logits.top();
  std::array<TokenLogit, kMaxTopLogits> room;
  const std::span subset(room.begin(), std::ranges::copy(top, room.begin()).out);
  std::ranges::sort(subset, {}, &TokenLogit::token);
  std::array<float, kMaxTopLogits> values;
  std::ranges::transform(subset, values.begin(), &TokenLogit::logit);
  const std::optional<TokenId> token =
      choose({std::span(values).first(top.size()), subset, top.back()}, filter);
  return token ? record(*token) : (*this)(logits.all(), filter);
}

TokenId Sampler::operator()(std::span<const float> logits, const TokenFilter& filter) {
  thread_local std::vector<float> values;  // All answers share this buffer, as they take turns.
  values.assign(logits.begin(), logits.end());
  return record(choose({values}, filter).value());
}

std::optional<TokenId> Sampler::choose(const Scores& scores, const TokenFilter& filter) {
  adjust(scores, filter);
  const float highest = cpu::highest_of(scores.values);
  if (scores.cutoff && is_likelier(*scores.cutoff, scores.first_with(highest))) return std::nullopt;
  return options_.temperature == 0 ? scores.first_with(highest).token : draw(scores, highest);
}

void Sampler::adjust(const Scores& scores, const TokenFilter& filter) const {
  for (const auto& [token, bias] : options_.logit_bias) {
    if (float* const score = scores.find(token)) *score += bias;
  }
  constexpr double kHuge = 1e30;  // An extreme penalty must not make a score infinite.
  const double penalty = options_.repetition_penalty;
  for (const TokenId token : seen_) {
    if (float* const score = scores.find(token)) {
      *score = static_cast<float>(
          std::clamp(*score > 0 ? *score / penalty : *score * penalty, -kHuge, kHuge));
    }
  }
  for (const auto& [token, times] : times_chosen_) {
    if (float* const score = scores.find(token)) {
      *score -= static_cast<float>(options_.presence_penalty + times * options_.frequency_penalty);
    }
  }
  for (const TokenId token : filter.barred) {
    if (float* const score = scores.find(token)) *score = kNever;
  }
  if (!filter.allowed) return;
  if (scores.subset.empty()) return apply_mask(*filter.allowed, scores.values);
  for (std::ptrdiff_t i = 0; i < std::ssize(scores.values); ++i) {
    if (!filter.allowed->allows(scores.token_at(i))) scores.values[i] = kNever;
  }
}

std::optional<TokenId> Sampler::draw(const Scores& scores, float highest) {
  const auto slope = static_cast<float>(std::clamp(1 / options_.temperature, 1e-30, 1e30));
  cpu::exponentiate(scores.values, highest, slope);
  const auto is_candidate = [&](double weight) { return weight > 0 && weight >= options_.min_p; };
  thread_local std::vector<Candidate> candidates;
  candidates.clear();
  candidates.reserve(scores.values.size());
  for (std::ptrdiff_t i = 0; i < std::ssize(scores.values); ++i) {
    if (is_candidate(scores.values[i]))
      candidates.push_back({scores.token_at(i), scores.values[i]});
  }
  const bool applies_top_k = options_.top_k > 0 && options_.top_k < std::ssize(candidates);
  if (applies_top_k) {
    std::ranges::partial_sort(candidates, candidates.begin() + options_.top_k, is_heavier);
    candidates.resize(options_.top_k);
  }
  if (scores.cutoff) {
    // A token that is left out must be one that min_p or top_k would have dropped. The margin
    // covers the rounding of `exponentiate`, which is not quite monotonic.
    float weight = scores.cutoff->logit;
    cpu::exponentiate({&weight, 1}, highest, slope);
    const double ceiling = weight * (1 + 1e-5);
    const bool is_outranked = applies_top_k && candidates.back().weight > ceiling;
    if (is_candidate(ceiling) && !is_outranked) return std::nullopt;
  }
  if (options_.top_p < 1) keep_nucleus(candidates, options_.top_p);

  const double drawn = std::uniform_real_distribution(0.0, total_weight(candidates))(random_);
  return candidates[count_to_reach(candidates, drawn) - 1].token;
}

TokenId Sampler::record(TokenId token) {
  if (options_.repetition_penalty != 1) seen_.insert(token);
  if (options_.presence_penalty != 0 || options_.frequency_penalty != 0) ++times_chosen_[token];
  return token;
}

}  // namespace stillframe
