// What reuse costs a single frame: the KL divergence from the full encoder along its caption of
// every third sampled frame, both in float32 and with all tokens. Exits with 1 if a clip misses a
// target.

#include <fmt/format.h>

#include <cmath>

#include "base/indices.h"
#include "checkpoint/weights.h"
#include "divergence.h"
#include "engine/compute/step_loop.h"
#include "engine/device.h"
#include "engine/prompt/prompt_plan.h"
#include "models/patch_cache.h"

namespace stillframe {
namespace {

constexpr int kCaptionTokens = 24;
constexpr int kEvery = 3;
constexpr double kTarget = 0.025;

double variance_of_mean(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return squares / static_cast<double>(values.size() * (values.size() - 1));
}

/// Whether the later errors are higher by more than twice the standard error of that difference.
bool grows(std::span<const double> early, std::span<const double> late) {
  return mean(late) - mean(early) > 2 * std::sqrt(variance_of_mean(early) + variance_of_mean(late));
}

class Bench {
 public:
  /// Returns whether the error is within the target, and does not grow.
  bool measure(const std::filesystem::path& file) {
    MediaItem clip({media_of_file(open_source(file))}, *model_->family, {.video_reuse = true});
    clip.survey(1);  // It settles the layout of a damaged video.
    const SliceShape shape = clip.layout().slice;
    PatchCache reusing(*network_.encoder, *platform_, shape);
    PatchCache whole(*network_.encoder, *platform_, shape);
    std::vector<double> errors;
    clip.decode_slices(1, [&](DecodedSlice slice) {
      const Tensor reused = reusing.encode(slice.frames, slice.patches_with_reuse).finish();
      if (slice.index % kEvery != kEvery - 1) return;
      std::vector<int> all = indices_below(shape.patches());
      const Tensor exact = whole.encode(slice.frames, all).finish();
      errors.push_back(mean(divergences(kCaptionTokens, model_->stop_tokens,
                                        std::bind_front(&Bench::caption, this, exact),
                                        std::bind_front(&Bench::caption, this, reused))));
    });
    if (errors.size() < 4) fail("{}: needs {} sampled frames", file.string(), 4 * kEvery);

    const MediaReport report = clip.report();
    const auto early = std::span(errors).first(errors.size() / 2);
    const auto late = std::span(errors).subspan(early.size());
    const bool is_within = mean(errors) <= kTarget;
    fmt::print("{:36} {:6} {:6.2f} {:7.4f} {:7.4f} {:7.4f} {:7.4f}{}{}\n", file.filename().string(),
               clip.layout().slices, 1.0 * report.patches_with_reuse / report.patches, mean(errors),
               mean(early), mean(late), std::ranges::max(errors), is_within ? "" : "  MISSED",
               grows(early, late) ? "  GROWS" : "");
    std::fflush(stdout);
    return is_within && !grows(early, late);
  }

 private:
  /// Generates the caption of a picture that has these embeddings.
  void caption(const Tensor& embeddings, int max_tokens, ChooseToken choose) {
    const std::vector<int> kept = indices_below(embeddings.rows());
    const auto media = std::make_shared<MediaEmbeddings>();
    media->add(0, platform_->keep(embeddings));
    Sequence prompt(place_tokens(prompt_.segments, {&kept, 1}, model_->family->position_scheme()),
                    {{Digest(), media}});
    loop_.decoder().add(0, {std::move(prompt), max_tokens, std::move(choose)});
    while (loop_.step()) {
      for (const auto& [job, failure] : loop_.take_endings()) {
        if (failure) std::rethrow_exception(failure);
      }
    }
  }

  std::shared_ptr<const Model> model_ = std::make_shared<const Model>(ModelOptions{});
  std::unique_ptr<Platform> platform_ = open_device({.quantization = Quantization::kNone});
  std::unique_ptr<Weights> weights_ = model_->checkpoint.open_weights();
  Network network_ = model_->family->load(nn::Loader(*platform_, *weights_));
  StepLoop loop_{
      network_, model_->family->costs().decoder, *platform_, {{{16, kPageSize, 1}, 256}}};
  PromptPlan prompt_{
      model_, Request{.messages = {{.content = {media_of(absent_media("a frame", {.size = {1, 1}})),
                                                "Describe this image."}}},
                      .media = {.split_images = false}}};
};

}  // namespace
}  // namespace stillframe

int main(int argc, char** argv) try {
  if (argc < 2) stillframe::fail("usage: reuse_error VIDEO...");
  stillframe::Bench bench;
  fmt::print("KL from the full encoder; the target is a mean of {}\n", stillframe::kTarget);
  fmt::print("{:36} {:>6} {:>6} {:>7} {:>7} {:>7} {:>7}\n", "file", "frames", "work", "mean",
             "early", "late", "worst");
  bool met = true;
  for (const char* file : std::span(argv + 1, argv + argc)) met = bench.measure(file) && met;
  return met ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
