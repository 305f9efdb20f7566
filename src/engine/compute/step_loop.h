#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "engine/compute/jobs.h"
#include "engine/compute/pace.h"
#include "engine/prompt/rows.h"
#include "scheduler/scheduler.h"

namespace stillframe {

/// Is given the logits after a request's newest row. Returns the next token, or none to stop.
using ChooseToken = std::function<std::optional<TokenId>(std::span<const float> logits)>;

struct Generation {
  Rows rows;  ///< The prompt.
  int max_tokens;
  ChooseToken choose;
  /// Before each chunk, until the first token. The first call has the rows that were cached.
  std::function<void(int rows_done)> before_chunk{};
  int priority = 0;
  bool is_awaited = true;  ///< See `RequestOptions`.
};

struct StepLimits {
  SchedulerLimits scheduler;
  int rows;  ///< To a step.
};

/// Runs any number of generations on one decoder, packing their rows into shared steps. An
/// exception from one's own callbacks ends it, and leaves the others running.
class StepLoop {
 public:
  /// A generation that has ended, and whose link is yet to be told.
  struct Ending {
    JobLink link;
    std::exception_ptr failure;
  };

  StepLoop(const Decoder& decoder, const StackCosts& costs, Platform& platform, StepLimits limits);

  void add(Generation generation, JobLink link = {});

  bool idle() const { return requests_.empty(); }
  /// Whether someone is waiting for the next token of an answer.
  bool is_streaming() const;
  SchedulerStats stats() const { return scheduler_.stats(); }

  std::vector<Ending> step();
  /// During a step: whether all that it computes has been cancelled.
  bool step_is_abandoned() const;

 private:
  struct Request {
    Generation generation;
    JobLink link;
    int tokens = 0;
  };

  void sweep();
  int budget() const;
  /// Leaves a row of logits for each chunk that yields a token.
  void run();
  void add_to_batch(const Chunk& chunk, const Rows& rows);
  void commit(const Chunk& chunk, std::span<const float> logits);
  void finish(RequestId id, const std::exception_ptr& failure = nullptr);

  const Decoder& decoder_;
  Platform& platform_;
  int step_rows_;
  nn::KvCache kv_;
  Scheduler scheduler_;
  Pace pace_;
  std::map<RequestId, Request> requests_;
  std::vector<Ending> endings_;

  // Of the step under way. They keep their memory, so that a step of generation allocates none.
  std::span<const Chunk> chunks_;
  nn::Batch batch_;
  std::vector<float> embeddings_;
  std::vector<nn::Position> positions_;
  std::vector<int> output_rows_;
  std::vector<float> logits_;
};

}  // namespace stillframe
