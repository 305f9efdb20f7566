#include "engine/answer/sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/indices.h"
#include "platform/cpu/row_kernels.h"

namespace stillframe {
namespace {

/// In lanes, so that the loop is vectorised. A NaN is passed over.
float highest_of(std::span<const float> values) {
  std::array<float, 16> lanes;
  lanes.fill(-std::numeric_limits<float>::infinity());
  for (; values.size() >= lanes.size(); values = values.subspan(lanes.size())) {
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = std::max(lanes[i], values[i]);
  }
  for (const float value : values) lanes[0] = std::max(lanes[0], value);
  return std::ranges::max(lanes);
}

struct Candidate {
  TokenId token;
  double weight;
};

bool is_likelier(const Candidate& a, const Candidate& b) {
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

void keep_nucleus(std::vector<Candidate>& candidates, double top_p) {
  const double total = total_weight(candidates);
  // Those under this weigh less than 1 - top_p together, so they need not even be sorted.
  const double floor = (1 - top_p) * total / static_cast<double>(candidates.size()) / 2;
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.weight < floor; });
  std::ranges::sort(candidates, is_likelier);
  candidates.resize(count_to_reach(candidates, top_p * total));
}

}  // namespace

float log_sum_exp(std::span<const float> logits) {
  const float highest = highest_of(logits);
  const double sum = cpu::sum_exp(logits, highest);
  if (!std::isfinite(sum)) {
    fail({.kind = ErrorKind::kInternal,
          .cause = "the model's output is not a number; its weights may be damaged, or its keys "
                   "and values too large for float16",
          .remedies = {{"try", "quantization", "none"}}});
  }
  return highest + static_cast<float>(std::log(sum));
}

std::vector<TokenId> likeliest(std::span<const float> logits, int count) {
  if (count == 0) return {};
  const auto is_better = [&](TokenId a, TokenId b) {
    return logits[a] != logits[b] ? logits[a] > logits[b] : a < b;
  };
  // A heap with the worst on top, which most tokens only have to lose to.
  std::vector<TokenId> best = indices_below(std::min<std::size_t>(count, logits.size()));
  std::ranges::make_heap(best, is_better);
  for (TokenId token = count; token < std::ssize(logits); ++token) {
    if (!is_better(token, best.front())) continue;
    std::ranges::pop_heap(best, is_better);
    best.back() = token;
    std::ranges::push_heap(best, is_better);
  }
  std::ranges::sort_heap(best, is_better);
  return best;
}

void check_sampling_options(const SamplingOptions& options, int vocabulary) {
  const auto require = [](std::string_view name, double value, bool holds, std::string_view range) {
    if (!holds || !std::isfinite(value)) fail_option(name, "must be {}, not {}", range, value);
  };
  const int max_tokens = options.max_tokens.value_or(std::numeric_limits<int>::max());
  require("max_tokens", max_tokens, max_tokens >= 1, "at least 1");
  require("min_tokens", options.min_tokens,
          options.min_tokens >= 0 && options.min_tokens <= max_tokens, "from 0 to max_tokens");
  require("temperature", options.temperature, options.temperature >= 0, "0 or more");
  require("top_p", options.top_p, options.top_p > 0 && options.top_p <= 1, "in (0, 1]");
  require("min_p", options.min_p, options.min_p >= 0 && options.min_p <= 1, "in [0, 1]");
  require("top_k", options.top_k, options.top_k >= 0, "0 (for all) or more");
  require("top_logprobs", options.top_logprobs, options.top_logprobs >= 0, "0 or more");
  require("repetition_penalty", options.repetition_penalty, options.repetition_penalty > 0,
          "above 0");
  for (const auto& [name, penalty] : {std::pair{"presence_penalty", options.presence_penalty},
                                      {"frequency_penalty", options.frequency_penalty}}) {
    require(name, penalty, std::abs(penalty) <= 2, "in [-2, 2]");
  }
  const auto require_token = [&](std::string_view name, TokenId token) {
    require(name, token, token >= 0 && token < vocabulary,
            fmt::format("token ids below {}", vocabulary));
  };
  for (const TokenId token : options.stop_token_ids) require_token("stop_token_ids", token);
  for (const auto& [token, bias] : options.logit_bias) {
    require_token("logit_bias", token);
    require("logit_bias", bias, std::abs(bias) <= 100, "in [-100, 100]");
  }
  if (std::ranges::count(options.stop, "") > 0)
    fail_option("stop", "must not hold an empty string");
}

Sampler::Sampler(const SamplingOptions& options, std::span<const TokenId> prompt)
    : options_(options), random_(options.seed ? *options.seed : std::random_device()()) {
  if (options.repetition_penalty != 1) seen_.insert(prompt.begin(), prompt.end());
}

TokenId Sampler::operator()(std::span<const float> logits, std::span<const TokenId> barred) {
  thread_local std::vector<float> scores;  // One for all answers, which take turns.
  scores.assign(logits.begin(), logits.end());
  adjust(scores, barred);
  const TokenId token =
      options_.temperature == 0
          ? static_cast<TokenId>(std::ranges::find(scores, highest_of(scores)) - scores.begin())
          : draw(scores);
  if (options_.repetition_penalty != 1) seen_.insert(token);
  if (options_.presence_penalty != 0 || options_.frequency_penalty != 0) ++times_chosen_[token];
  return token;
}

void Sampler::adjust(std::span<float> scores, std::span<const TokenId> barred) const {
  for (const auto& [token, bias] : options_.logit_bias) scores[token] += bias;
  constexpr double kHuge = 1e30;  // An extreme penalty must not make a score infinite.
  for (const TokenId token : seen_) {
    const double score = scores[token];
    const double penalty = options_.repetition_penalty;
    scores[token] = static_cast<float>(
        std::clamp(score > 0 ? score / penalty : score * penalty, -kHuge, kHuge));
  }
  for (const auto& [token, times] : times_chosen_) {
    scores[token] -=
        static_cast<float>(options_.presence_penalty + times * options_.frequency_penalty);
  }
  for (const TokenId token : barred) {
    if (token >= 0 && token < std::ssize(scores))
      scores[token] = std::numeric_limits<float>::lowest();
  }
}

TokenId Sampler::draw(std::span<float> scores) {
  const auto slope = static_cast<float>(std::clamp(1 / options_.temperature, 1e-30, 1e30));
  cpu::exponentiate(scores, highest_of(scores), slope);
  thread_local std::vector<Candidate> candidates;
  candidates.clear();
  candidates.reserve(scores.size());
  for (TokenId token = 0; token < std::ssize(scores); ++token) {
    const double weight = scores[token];
    if (weight > 0 && weight >= options_.min_p) candidates.push_back({token, weight});
  }
  if (options_.top_k > 0 && options_.top_k < std::ssize(candidates)) {
    std::ranges::partial_sort(candidates, candidates.begin() + options_.top_k, is_likelier);
    candidates.resize(options_.top_k);
  }
  if (options_.top_p < 1) keep_nucleus(candidates, options_.top_p);

  const double drawn = std::uniform_real_distribution(0.0, total_weight(candidates))(random_);
  return candidates[count_to_reach(candidates, drawn) - 1].token;
}

}  // namespace stillframe
