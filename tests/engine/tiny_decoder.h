#pragma once

#include "checkpoint/random_weights.h"
#include "engine/answer/sampler.h"
#include "engine/compute/step_loop.h"
#include "models/llama/decoder.h"
#include "platform/cpu/cpu_platform.h"

namespace stillframe {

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

  static StepLimits limits(int pages, int rows) { return {{pages, kPageSize, 8}, rows}; }

  /// A greedy answer to a prompt of tokens and embeddings, which appends its logits to `log`.
  Generation generation(int prompt_tokens, std::vector<float>& log) const {
    Placement prompt{{{MediaToken{0, 0}, {0, 0, 0}}, {MediaToken{0, 1}, {4, 0, 1}}}, 5};
    for (int i = 0; i < prompt_tokens; ++i) prompt.add_next(i * i % kVocabulary);
    const int picture = prompt_tokens % 2;
    const auto embeddings = weights.get(std::to_string(picture), {2, decoder->row_width()});
    const auto item = std::make_shared<EncodedItem>(
        EncodedItem{Hasher().add(picture).finish(), {}, {{0, 1}, embeddings.read_all()}});
    return {Rows(prompt, {item}, Digest()), kAnswerTokens, [&log](std::span<const float> logits) {
              log.insert(log.end(), logits.begin(), logits.end());
              return likeliest(logits, 1).front();
            }};
  }

  std::vector<float> logits_alone(int prompt_tokens) const {
    std::vector<float> log;
    StepLoop loop(*decoder, config().costs(), *platform, limits(16, 256));
    loop.add(generation(prompt_tokens, log));
    while (!loop.idle()) loop.step();
    expect(log.size() == kAnswerTokens * kVocabulary, "a whole answer");
    return log;
  }

  bool int8 = false;
  // One thread, because the thread sanitizer cannot see OpenMP's barriers.
  std::unique_ptr<Platform> platform = make_cpu_platform({.threads = 1, .int8 = int8});
  RandomWeights weights{};
  nn::Loader loader{*platform, weights};
  std::unique_ptr<const Decoder> decoder =
      load_decoder(config(), loader["model"], loader["lm_head"]);
};

}  // namespace stillframe
