// What int8 costs: the KL divergence from float32 over the whole vocabulary, at each step of
// float32's own greedy answer. Exits with 1 if any file's mean misses the target.

#include <fmt/core.h>

#include "divergence.h"
#include "engine/media/prompt_media.h"
#include "engine/runner.h"

namespace stillframe {
namespace {

constexpr int kAnswerTokens = 64;
constexpr int kFrames = 16;
constexpr double kTarget = 0.01;

void generate(Runner& runner, PromptPlan plan, int max_tokens, ChooseToken choose) {
  const RequestOptions options;
  Mailbox mailbox({});
  Timings timings;
  PromptMedia media(runner.media(), {runner.worker(), runner.memory(), options, mailbox, timings},
                    plan, /*may_stream=*/false);
  Jobs jobs(runner.worker(), mailbox);
  jobs.start(Generation{media.sequence({}), max_tokens, std::move(choose)});
  jobs.wait();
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
    const Message question{.content = {MediaFile{file}, "Describe this in detail."}};
    const PromptPlan plan(model, Request{.messages = {question}, .media = {.num_frames = kFrames}});
    const auto steps = divergences(kAnswerTokens, model->stop_tokens,
                                   std::bind_front(generate, std::ref(exact), plan),
                                   std::bind_front(generate, std::ref(rounded), plan));
    fmt::print("{:40} {:6} {:8.4f} {:8.4f}{}\n", file.filename().string(), steps.size(),
               mean(steps), std::ranges::max(steps), mean(steps) <= kTarget ? "" : "  MISSED");
    std::fflush(stdout);
    met = met && mean(steps) <= kTarget;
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
