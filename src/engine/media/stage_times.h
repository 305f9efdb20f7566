#pragma once

#include <algorithm>

#include "stillframe/completion.h"

namespace stillframe {

/// Splits the time to a first token among stages that may have overlapped. `measured` has each
/// stage's own time. The encoder, the pruner and prefill keep theirs, decoding keeps the part that
/// they did not hide, and what is left was spent waiting.
inline Timings attribute(Timings measured, Timings::Duration first_token) {
  const Timings::Duration busy = measured.encoder + measured.prune + measured.prefill;
  const Timings::Duration rest = std::max(first_token - busy, Timings::Duration());
  measured.media = std::min(measured.media, rest);
  measured.queue = rest - measured.media;
  measured.first_token = busy + rest;
  return measured;
}

}  // namespace stillframe
