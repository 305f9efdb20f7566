#pragma once

#include <deque>

#include "context.h"

namespace stillframe::cuda {

/// [outputs, inputs], padded with zeros to sizes that the tensor cores take.
struct Weights {
  CardMemory memory;
  WeightsView view;
};

class WeightPacker {
 public:
  WeightPacker(Context& context, int threads);

  /// The most pinned memory that packing takes.
  std::int64_t pinned_bytes() const;
  static std::int64_t bytes(const StillframePack& source);

  /// Reads, rounds and sends panels of rows on several threads.
  Weights pack(const StillframePack& source);

 private:
  Context& context_;
  int threads_;
  std::deque<Staging> stagings_;  // One for each thread that has been needed so far.
};

}  // namespace stillframe::cuda
