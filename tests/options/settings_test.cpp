#include "options/settings.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "options/checks.h"
#include "support/errors.h"

namespace stillframe::options {
namespace {

using testing::ElementsAre;

Settings settings_of(std::string_view text, Door door = kPython) {
  return configure(nlohmann::json::parse(text), door);
}

Diagnostic refusal_of(std::string_view text, Door door = kPython) try {
  settings_of(text, door);
  return {};
} catch (const Error& error) {
  return error.diagnostic();
}

TEST(Configure, TakesTypedValuesAndTextsAlike) {
  for (const char* text :
       {R"({"max_model_len": 32768, "max_memory": 4e9, "fps": 0.5, "video_reuse": true,
            "limit_mm_per_prompt": {"image": 2}, "download_timeout": 5, "seed": 9007199254740993})",
        R"({"max_model_len": "32K", "max_memory": "4GB", "fps": ".5", "video_reuse": "true",
            "limit_mm_per_prompt": "{\"image\": 2}", "download_timeout": "5",
            "seed": "9007199254740993"})"}) {
    const Settings settings = settings_of(text);
    EXPECT_EQ(settings.model.max_model_len, 32768);
    EXPECT_EQ(settings.engine.max_memory, 4'000'000'000);
    EXPECT_EQ(settings.service.workload.media.fps, 0.5);
    EXPECT_TRUE(settings.media.video_reuse);
    EXPECT_EQ(settings.service.workload.images.count, 2);
    EXPECT_EQ(settings.service.access.download_timeout.count(), 5);
    EXPECT_EQ(settings.service.seed, 9007199254740993);
  }
}

TEST(Configure, LetsTheNarrowerOptionHold) {
  const Settings settings = settings_of(R"({
      "fps": 3, "media_io_kwargs": {"video": {"fps": 2, "num_frames": 8}},
      "mm_processor_kwargs": {"num_frames": 4, "pruner_strategy": "random"},
      "video_pruning_method": "evs", "dtype": "half", "quantization": "int8",
      "limit_mm_per_prompt": {"image": 2}, "language_model_only": true})");
  EXPECT_EQ(settings.media.fps, 3);
  EXPECT_EQ(settings.media.num_frames, 8);
  EXPECT_EQ(settings.media.video_pruning.method, "evs");
  EXPECT_EQ(settings.media.image_pruning.method, "random");
  EXPECT_EQ(settings.engine.quantization, Quantization::kInt8);
  EXPECT_EQ(settings.service.workload.images.count, 0);
}

TEST(Configure, KnowsTheValuesThatLiftALimit) {
  const Settings settings = settings_of(
      R"({"max_model_len": "auto", "long_prefill_token_threshold": 0, "fps": -1, "num_frames": -1})");
  EXPECT_EQ(settings.model.max_model_len, std::nullopt);
  EXPECT_EQ(settings.engine.long_prefill_token_threshold, std::nullopt);
  EXPECT_EQ(settings.media.fps, kInfinity);
  EXPECT_EQ(settings.media.num_frames, std::numeric_limits<int>::max());
}

TEST(Configure, NamesAnOptionAsItsDoorDoes) {
  constexpr std::string_view kBad = R"({"mm_processor_kwargs": {"max_pixels": 0}})";
  EXPECT_EQ(refusal_of(kBad).text(), "mm_processor_kwargs.max_pixels must be at least 1, not 0");
  EXPECT_EQ(refusal_of(kBad, kServe).part, "--mm-processor-kwargs.max_pixels");
  EXPECT_THAT(settings_of(R"({"media_io_kwargs": {"vidoe": {}}})", kAsk).warnings,
              ElementsAre("--media-io-kwargs.vidoe is not known, and was ignored"));
}

TEST(Configure, IgnoresOrRefusesTheOptionsOfVllm) {
  EXPECT_THAT(settings_of(R"({"enforce_eager": true, "cpu_offload_gb": 0.0, "enable_lora": false,
                              "hf_overrides": {}, "tokenizer": null, "revision": ""})")
                  .ignored,
              ElementsAre("cpu_offload_gb", "enforce_eager"));
  EXPECT_EQ(refusal_of(R"({"tensor_parallel_size": 2})").text(),
            "tensor_parallel_size 2 is not supported; it can only be 1");
  EXPECT_THAT(refusal_of(R"({"enable_lora": true})").text(), testing::HasSubstr("LoRA"));
  const Diagnostic unknown = refusal_of(R"({"port": 80})");
  EXPECT_EQ(unknown.kind, ErrorKind::kNotFound);
  EXPECT_EQ(unknown.part, "port");
}

TEST(Check, HoldsFieldsThatWereSetDirectlyToTheTablesRanges) {
  EXPECT_THAT([] { check(MediaOptions{.fps = std::nan("")}); }, fails_with("fps must be above 0"));
  EXPECT_THAT([] { check(MediaOptions{.start = kInfinity}); }, fails_with("start must be"));
  EXPECT_THAT([] { check(EngineOptions{.memory_utilization = 0}); },
              fails_with("gpu_memory_utilization must be in (0, 1], not 0"));
  EXPECT_THAT([] { check(SamplingOptions{.top_k = -1}, 10); }, fails_with("top_k must be"));
  EXPECT_THAT([] { check(SamplingOptions{.stop_token_ids = {10}}, 10); }, fails_with("below 10"));
  EXPECT_NO_THROW(check(MediaOptions{.fps = kInfinity}));
}

}  // namespace
}  // namespace stillframe::options
