#pragma once

#include <atomic>
#include <thread>

#include "checkpoint/random_weights.h"
#include "engine/answer/sampler.h"
#include "engine/compute/step_loop.h"
#include "models/llama/decoder.h"
#include "platform/cpu/cpu_platform.h"

namespace stillframe {

/// Encodes a slice of one patch in stages, and goes on with more of them for as long as it is held.
class StubEncoder final : public VisionEncoder {
 public:
  explicit StubEncoder(Platform& platform) : platform_(platform) {}

  nn::KvLayout kv_layout() const override { return {1, 1, 8}; }
  int patch_width() const override { return 1; }
  nn::Resumable project(Tensor patches, std::span<const int> by_token) const override {
    co_return platform_.gather(patches, by_token);
  }
  /// A slice's feature is its first byte.
  nn::Resumable encode(std::span<const SlicePatches> slices,
                       const nn::KvCache& /*kv*/) const override {
    batch_sizes.push_back(static_cast<int>(slices.size()));
    std::vector<float> features;
    for (const SlicePatches& slice : slices) features.push_back(slice.frames.front().rgb.at(0));
    const auto stage = [&](int /*first*/, int /*count*/) {
      has_begun = true;
      has_begun.notify_all();
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      return platform_.upload(features, 1);
    };
    while (true) {
      Tensor x = co_await nn::in_row_blocks(platform_, {1, 1e6}, stage);
      if (!is_held) co_return x;
    }
  }

  mutable std::atomic<bool> has_begun = false;
  std::atomic<bool> is_held = false;
  mutable std::vector<int> batch_sizes;

 private:
  Platform& platform_;
};

/// A random decoder with every feature that a family uses, and prompts for it.
struct TinyDecoder {
  static constexpr int kAnswerTokens = 20;
  static constexpr int kVocabulary = 50;

  static llama::DecoderConfig config() {
    using enum nn::Axis;
    return {.vocabulary = kVocabulary,
            .layers = 2,
            .width = 32,
            .mlp_width = 40,
            .heads = {4, 2, 8},
            .qkv_bias = true,
            .head_norms = true,
            .rope_theta = 100,
            .rope_axes = {kTime, kRow, kColumn, kTime},
            .deepstack_layers = 1};
  }

  static StepLimits limits(int pages, int tokens, int encoder_batch_patches = 0) {
    return {{{.pages = pages,
              .page_size = kPageSize,
              .running = 8,
              .speculative_tokens = kSpeculativeRows},
             tokens,
             encoder_batch_patches},
            64 * kMebibyte};
  }

  StepLoop make_loop(int pages, int tokens, int encoder_batch_patches = 0) const {
    return {network, config().costs(), *platform, limits(pages, tokens, encoder_batch_patches)};
  }

  /// Random embeddings for tokens [first, first + count) of a picture.
  Tensor embeddings(int picture, int first, int count) const {
    const int width = network.decoder->embedding_width();
    const auto all = weights.get(std::to_string(picture), {256, width}).read_all();
    return platform->keep(
        platform->upload(std::span(all).subspan(first * width, count * width), width));
  }

  /// A greedy answer, which appends its logits to `log`.
  static Generation answer_to(Sequence prompt, std::vector<float>& log) {
    return {std::move(prompt), kAnswerTokens, [&log](Logits logits) {
              std::ranges::copy(logits.all(), std::back_inserter(log));
              return likeliest(logits.all(), 1).front();
            }};
  }

  /// The answer to a prompt of two media tokens and `text_tokens` of text.
  Generation generation(int text_tokens, std::vector<float>& log) const {
    Placement prompt{{{MediaToken{0, 0, 0}, {0, 0, 0}}, {MediaToken{0, 1, 1}, {4, 0, 1}}}, 5};
    for (int i = 0; i < text_tokens; ++i) prompt.add_next(i * i % kVocabulary);
    const int picture = text_tokens % 2;
    const auto media = std::make_shared<MediaEmbeddings>();
    media->add(0, embeddings(picture, 0, 2));
    return answer_to({prompt, {{Hasher().add(picture).finish(), media}}, Digest()}, log);
  }

  std::vector<float> logits_alone(int text_tokens) const {
    std::vector<float> log;
    StepLoop loop = make_loop(16, 256);
    loop.decoder().add(0, generation(text_tokens, log));
    while (loop.step()) {
    }
    expect(log.size() == kAnswerTokens * kVocabulary, "a whole answer");
    return log;
  }

  bool int8 = false;
  // One thread, because the thread sanitizer cannot see how oneTBB orders its work.
  std::unique_ptr<Platform> platform = make_cpu_platform({.threads = 1, .int8 = int8});
  RandomWeights weights{};
  nn::Loader loader{*platform, weights};
  StubEncoder* encoder = new StubEncoder(*platform);
  Network network{std::unique_ptr<VisionEncoder>(encoder),
                  load_decoder(config(), loader["model"], loader["lm_head"])};
};

}  // namespace stillframe
