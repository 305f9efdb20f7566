#pragma once

#include <functional>
#include <future>
#include <map>
#include <optional>
#include <span>

#include "engine/rows.h"
#include "scheduler/scheduler.h"

namespace stillframe {

/// Is given the logits after a request's newest row. Returns the next token, or none to stop.
using ChooseToken = std::function<std::optional<TokenId>(std::span<const float> logits)>;

struct Generation {
  Rows rows;  ///< The prompt.
  int max_tokens;
  ChooseToken choose;
  std::function<void(int rows_done)> on_prefill{};  ///< After each chunk but the prompt's last.
};

/// Runs any number of generations on one decoder, packing their rows into shared steps.
class StepLoop {
 public:
  StepLoop(const Decoder& decoder, Platform& platform, int kv_pages, int step_tokens);

  /// The most that one request's prompt and answer may come to.
  int capacity() const { return kv_pages_ * kPageSize; }

  /// The result is ready when the generation ends. An exception from one of its own callbacks goes
  /// there, and leaves the other generations running.
  std::future<void> add(Generation generation);

  bool idle() const { return requests_.empty(); }
  void step();

 private:
  struct Request {
    Generation generation;
    std::promise<void> done{};
    int tokens = 0;
  };

  /// Returns a row of logits for each chunk that yields a token.
  Tensor run(std::span<const Chunk> chunks);
  void commit(const Chunk& chunk, std::span<const float> logits);
  void finish(RequestId id, const std::exception_ptr& failure = nullptr);

  const Decoder& decoder_;
  Platform& platform_;
  int kv_pages_;
  nn::KvCache kv_;
  Scheduler scheduler_;
  std::map<RequestId, Request> requests_;
  RequestId next_id_ = 0;
};

}  // namespace stillframe
