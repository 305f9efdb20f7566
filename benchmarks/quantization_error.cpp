// What int8 costs: the KL divergence from float32 over the whole vocabulary, at each step of
// float32's own greedy answer. Exits with 1 if any file's mean misses the target.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/answer/sampler.h"
#include "engine/runner.h"

namespace stillframe {
namespace {

constexpr int kAnswerTokens = 64;
constexpr int kFrames = 16;
constexpr double kTarget = 0.01;

double divergence(std::span<const float> true_logits, std::span<const float> logits) {
  const double true_total = log_sum_exp(true_logits);
  const double total = log_sum_exp(logits);
  double sum = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const double true_logprob = true_logits[i] - true_total;
    sum += std::exp(true_logprob) * (true_logprob - (logits[i] - total));
  }
  return sum;
}

void generate(Runner& runner, const PromptPlan& plan, int max_tokens, ChooseToken choose) {
  const ReadyPrompt prompt = runner.make_ready(plan, {});
  Jobs jobs({});
  runner.start({prompt.rows, max_tokens, std::move(choose)}, jobs);
  jobs.wait();
}

/// One for each token of the answer, which ends at its stop token if that comes first.
std::vector<double> divergences(Runner& exact, Runner& rounded, const PromptPlan& plan) {
  const std::vector<TokenId>& stop_tokens = plan.model->stop_tokens;
  std::vector<std::vector<float>> true_logits;
  generate(
      exact, plan, kAnswerTokens, [&](std::span<const float> logits) -> std::optional<TokenId> {
        true_logits.emplace_back(logits.begin(), logits.end());
        const TokenId token = likeliest(logits, 1).front();
        return std::ranges::count(stop_tokens, token) > 0 ? std::nullopt : std::optional(token);
      });
  std::vector<double> result;
  generate(rounded, plan, static_cast<int>(true_logits.size()), [&](std::span<const float> logits) {
    const std::vector<float>& truth = true_logits[result.size()];
    result.push_back(divergence(truth, logits));
    return likeliest(truth, 1).front();
  });
  return result;
}

bool meets_target(std::span<char*> files) {
  const auto model = std::make_shared<const Model>(ModelOptions{});
  const EngineOptions in_float32{.quantization = Quantization::kNone};
  Runner exact(model, in_float32, plan_memory(*model, in_float32));
  Runner rounded(model, {}, plan_memory(*model, {}));
  fmt::print("KL from float32 on {}; the target is a mean of {}\n", rounded.device(), kTarget);
  fmt::print("{:40} {:>6} {:>8} {:>8}\n", "file", "tokens", "mean", "worst");

  bool met = true;
  for (const std::filesystem::path file : files) {
    const Turn turn{
        .content = {MediaInput{footage_of_file(open_source(file))}, "Describe this in detail."}};
    const auto steps = divergences(exact, rounded, {model, {{turn}}, {.num_frames = kFrames}});
    const double mean = std::reduce(steps.begin(), steps.end()) / static_cast<double>(steps.size());
    fmt::print("{:40} {:6} {:8.4f} {:8.4f}{}\n", file.filename().string(), steps.size(), mean,
               std::ranges::max(steps), mean <= kTarget ? "" : "  MISSED");
    std::fflush(stdout);
    met = met && mean <= kTarget;
  }
  return met;
}

}  // namespace
}  // namespace stillframe

int main(int argc, char** argv) try {
  if (argc < 2) stillframe::fail("usage: quantization_error FILE...");
  return stillframe::meets_target({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
