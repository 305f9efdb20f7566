// What a device's rounding costs: the KL divergence from float32 over the whole vocabulary, at each
// step of float32's own greedy answer. Exits with 1 if any file's mean misses the target.

#include <fmt/format.h>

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

PromptPlan plan_for(const std::shared_ptr<const Model>& model, const std::filesystem::path& file,
                    const MediaOptions& media) {
  const Message question{.content = {MediaFile{file}, "Describe this in detail."}};
  return {model, Request{.messages = {question}, .media = media}};
}

/// Prints the mean and the worst divergence of each checkpoint from the default model in float32.
/// Its name may start with "int4:" or "none:", for that quantization.
void compare_checkpoints(std::span<char*> names, std::span<char*> files) {
  const MediaOptions small{.num_frames = 4, .image_detail = ImageDetail::kLow};
  std::vector<AnswerLogits> exact;
  const auto original = std::make_shared<const Model>(ModelOptions{});
  const EngineOptions in_float32{.device = "cpu", .quantization = Quantization::kNone};
  Runner exact_runner(original, in_float32, plan_memory(*original, in_float32));
  for (const char* file : files) {
    exact.push_back(greedy_answer(
        kAnswerTokens, original->stop_tokens,
        std::bind_front(generate, std::ref(exact_runner), plan_for(original, file, small))));
  }
  for (std::string_view name : names) {
    EngineOptions options;
    if (name.starts_with("int4:")) options.quantization = Quantization::kInt4;
    if (name.starts_with("none:")) options.quantization = Quantization::kNone;
    if (options.quantization != Quantization::kInt8) name.remove_prefix(name.find(':') + 1);
    const auto model = std::make_shared<const Model>(ModelOptions{.model = std::string(name)});
    Runner runner(model, options, plan_memory(*model, options));
    std::vector<double> all;
    for (std::size_t i = 0; i < files.size(); ++i) {
      const auto steps = divergences(
          exact[i], std::bind_front(generate, std::ref(runner), plan_for(model, files[i], small)));
      all.insert(all.end(), steps.begin(), steps.end());
    }
    fmt::print("{:.4f} {:.3f}\n", mean(all), std::ranges::max(all));
  }
}

bool meets_target(const std::string& device, int frames, std::span<char*> files) {
  const auto model = std::make_shared<const Model>(ModelOptions{});
  const EngineOptions in_float32{.device = "cpu", .quantization = Quantization::kNone};
  const EngineOptions on_device{.device = device};
  Runner exact(model, in_float32, plan_memory(*model, in_float32));
  Runner rounded(model, on_device, plan_memory(*model, on_device));
  fmt::print("KL from float32 on {}; the target is a mean of {}\n", rounded.device(), kTarget);
  fmt::print("{:40} {:>6} {:>8} {:>8}\n", "file", "tokens", "mean", "worst");

  bool met = true;
  for (const std::filesystem::path file : files) {
    const PromptPlan plan = plan_for(model, file, {.num_frames = frames});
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
  if (argc < 2)
    stillframe::fail("usage: quantization_error [CHECKPOINT... -- | --on DEVICE FRAMES] FILE...");
  if (argc > 4 && argv[1] == std::string_view("--on")) {
    return stillframe::meets_target(argv[2], std::stoi(argv[3]), {argv + 4, argv + argc}) ? 0 : 1;
  }
  if (char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
      dashes != argv + argc) {
    stillframe::compare_checkpoints({argv + 1, dashes}, {dashes + 1, argv + argc});
    return 0;
  }
  return stillframe::meets_target("cpu", stillframe::kFrames, {argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
