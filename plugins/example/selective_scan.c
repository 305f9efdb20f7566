#include <math.h>
#include <stdlib.h>

#include "example.h"

/// A slot holds each head's SSM state, the convolution's last inputs, and room for its output.
struct StillframeStateStore {
  StillframeStateShape shape;
  float slots[];
};

static int64_t channels_of(const StillframeStateShape* shape) {
  return (int64_t)shape->heads * shape->head_size + (int64_t)2 * shape->groups * shape->state_size;
}

static int64_t matrix_floats(const StillframeStateShape* shape) {
  return (int64_t)shape->heads * shape->state_size * shape->head_size;
}

static int64_t slot_floats(const StillframeStateShape* shape) {
  return matrix_floats(shape) + (shape->taps + 1) * channels_of(shape);
}

int64_t state_bytes(StillframeDevice* device, const StillframeStateShape* shape) {
  (void)device;
  return (int64_t)sizeof(float) * shape->slots * slot_floats(shape);
}

StillframeError make_state_store(StillframeDevice* device, const StillframeStateShape* shape,
                                 StillframeStateStore** store) {
  *store = malloc(sizeof **store + state_bytes(device, shape));
  if (!*store) return "out of memory";
  (*store)->shape = *shape;
  return NULL;
}

void release_state_store(StillframeDevice* device, StillframeStateStore* store) {
  (void)device;
  free(store);
}

/// The causal convolution: shifts `row` into the window of last inputs, and returns x, B and C.
static const float* convolve(const StillframeScan* arguments, const float* row, float* window) {
  const int64_t taps = arguments->taps.rows;
  const int64_t channels = arguments->taps.columns;
  float* mixed = window + taps * channels;
  for (int64_t i = 0; i < channels; ++i) {
    float sum = arguments->bias.memory ? row_of(&arguments->bias, 0)[i] : 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      float* place = &window[tap * channels + i];
      *place = tap + 1 < taps ? place[channels] : row[i];
      sum += *place * row_of(&arguments->taps, tap)[i];
    }
    mixed[i] = sum / (1 + expf(-sum));
  }
  return mixed;
}

static void step(const StillframeScan* arguments, int64_t row, float* slot) {
  const StillframeStateShape* shape = &arguments->store->shape;
  const float* input = row_of(&arguments->x, row);
  const float* mixed = convolve(arguments, input, slot + matrix_floats(shape));
  for (int64_t head = 0; head < shape->heads; ++head) {
    const int64_t group = head * shape->groups / shape->heads;
    const float* x = mixed + head * shape->head_size;
    const float* b = mixed + arguments->out.columns + group * shape->state_size;
    const float* c = b + (int64_t)shape->groups * shape->state_size;
    const float raw = input[channels_of(shape) + head] + row_of(&arguments->step_bias, 0)[head];
    const float dt = fmaxf(raw, 0) + log1pf(expf(-fabsf(raw)));
    const float decay = expf(-dt * expf(row_of(&arguments->log_rates, 0)[head]));

    float* out = row_of(&arguments->out, row) + head * shape->head_size;
    for (int i = 0; i < shape->head_size; ++i) out[i] = row_of(&arguments->skip, 0)[head] * x[i];
    for (int n = 0; n < shape->state_size; ++n) {
      float* state = slot + (head * shape->state_size + n) * shape->head_size;
      for (int i = 0; i < shape->head_size; ++i) {
        state[i] = decay * state[i] + dt * b[n] * x[i];
        out[i] += c[n] * state[i];
      }
    }
  }
}

StillframeError scan(StillframeDevice* device, const StillframeScan* arguments) {
  (void)device;
  float* slots = arguments->store->slots;
  const int64_t size = slot_floats(&arguments->store->shape);
  int64_t row = 0;
  for (int64_t i = 0; i < arguments->sequence_count; ++i) {
    const StillframeScanSequence sequence = arguments->sequences[i];
    float* slot = slots + sequence.to * size;
    for (int64_t k = 0; k < size; ++k) {
      slot[k] = sequence.from < 0 ? 0 : slots[sequence.from * size + k];
    }
    for (const int64_t end = row + sequence.rows; row < end; ++row) step(arguments, row, slot);
  }
  return NULL;
}
