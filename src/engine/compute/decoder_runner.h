#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/compute/work.h"
#include "scheduler/scheduler.h"

namespace stillframe {

/// Runs the decoder as the scheduler plans it: packs the chunks of all requests into one batch,
/// runs it over the paged KV cache, and samples. It is what vLLM calls the model runner.
///
/// In speculative decoding a chunk ends with a draft, and each of its tokens gets logits. Tokens
/// are still sampled one by one, and a row is used only if the draft was right up to it.
class DecoderRunner {
 public:
  /// Jobs that end are appended to `endings`.
  DecoderRunner(const Decoder& decoder, Platform& platform, const BatcherLimits& limits,
                ContinuousBatcher& batcher, std::vector<JobEnding>& endings);

  /// Refuses a token that is outside the vocabulary, which would fail every request of its step.
  void add(JobId id, Generation generation);
  /// Does nothing if the job has ended.
  void end(JobId id, const std::exception_ptr& failure);

  /// Tells the batcher which embeddings have arrived, and sums up the jobs for the scheduler.
  Load prepare();
  /// Runs the decoder's half of a step, and waits for the device.
  void run(std::span<const Chunk> chunks, StepTimes& times);
  /// Records the step that was run, and samples from its logits.
  void commit(std::span<const Chunk> chunks, Seconds time);

 private:
  struct Job : Generation {
    JobId id;
    int generated = 0;
    bool has_started = false;
    std::vector<TokenId> drafted{};  ///< For the step under way.
  };
  /// Consecutive tokens of the batch that are all text, or all of one item.
  struct Run {
    const MediaEmbeddings* media;  ///< Null for text.
    int first;                     ///< In the item, or among the batch's text tokens.
    int count;
  };
  using Place = std::map<RequestId, Job>::iterator;

  void pack(const Chunk& chunk, const Job& job);
  void pack(const PlacedToken& token, const Sequence& sequence);
  Tensor embed_batch();
  void report_starts();
  void commit(const Chunk& chunk, int logits_row, Seconds time);
  void end(Place place, const std::exception_ptr& failure);

  const Decoder& decoder_;
  Platform& platform_;
  ContinuousBatcher& batcher_;
  std::vector<JobEnding>& endings_;
  nn::KvCache kv_;
  std::map<RequestId, Job> jobs_;

  // The batch under way. These keep their memory, so that a step of generation allocates none.
  nn::Batch batch_;
  std::vector<TokenId> tokens_;
  std::vector<TokenId> text_;  // Those that are not media.
  std::vector<Run> runs_;
  std::vector<nn::Position> positions_;
  std::vector<int> sampled_rows_;
  StepLogits logits_;
};

}  // namespace stillframe
