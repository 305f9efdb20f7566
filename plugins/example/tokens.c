// The decoder's two ends. Both are optional: without them, the engine uploads the embeddings of
// each step's tokens, and downloads whole rows of logits.

#include <math.h>

#include "example.h"

StillframeError embed(StillframeDevice* device, const StillframeEmbed* arguments) {
  (void)device;
  for (int row = 0; row < arguments->out.rows; ++row) {
    const float* const embedding = row_of(&arguments->table, arguments->tokens[row]);
    float* const out = row_of(&arguments->out, row);
    for (int i = 0; i < arguments->out.columns; ++i) {
      out[i] = i < arguments->table.columns ? (float)arguments->scale * embedding[i] : 0;
    }
  }
  return NULL;
}

/// An insertion sort that keeps k entries. A token passes only lower logits, so of equal ones the
/// lowest id stays in front.
static void find_top(const float* logits, int vocabulary, StillframeTokenLogit* top, int64_t k) {
  for (int token = 0; token < vocabulary; ++token) {
    int64_t place = token < k ? token : k;
    for (; place > 0 && top[place - 1].logit < logits[token]; --place) {
      if (place < k) top[place] = top[place - 1];
    }
    if (place < k) top[place] = (StillframeTokenLogit){token, logits[token]};
  }
}

StillframeError top_logits(StillframeDevice* device, const StillframeTopLogits* arguments) {
  (void)device;
  const int vocabulary = arguments->logits.columns;
  for (int row = 0; row < arguments->logits.rows; ++row) {
    const float* const logits = row_of(&arguments->logits, row);
    StillframeTokenLogit* const top = arguments->top + row * arguments->k;
    find_top(logits, vocabulary, top, arguments->k);
    double sum = 0;
    // exp would turn a logit of -infinity into a harmless 0, but the engine must hear of it.
    for (int i = 0; i < vocabulary; ++i) {
      sum += isfinite(logits[i]) ? expf(logits[i] - top[0].logit) : NAN;
    }
    arguments->log_sum_exps[row] = top[0].logit + (float)log(sum);
  }
  return NULL;
}
