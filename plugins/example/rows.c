// The operations on plain tensors. A port can leave these for last: the host stands in for them.

#include <math.h>
#include <string.h>

#include "example.h"

static void normalize_run(const StillframeNormalize* arguments, const float* x, float* out) {
  const int width = arguments->weight.columns;
  double mean = 0;
  if (arguments->kind == STILLFRAME_LAYER_NORM) {
    for (int i = 0; i < width; ++i) mean += (double)x[i] / width;
  }
  double variance = 0;
  for (int i = 0; i < width; ++i) variance += (x[i] - mean) * (x[i] - mean) / width;
  const double scale = 1 / sqrt(variance + arguments->epsilon);
  for (int i = 0; i < width; ++i) {
    out[i] = (float)((x[i] - mean) * scale) * row_of(&arguments->weight, 0)[i];
    if (arguments->bias.memory) out[i] += row_of(&arguments->bias, 0)[i];
  }
}

StillframeError normalize(StillframeDevice* device, const StillframeNormalize* arguments) {
  (void)device;
  const StillframeTensor* const x = &arguments->x;
  for (int row = 0; row < x->rows; ++row) {
    for (int column = 0; column < x->columns; column += arguments->weight.columns) {
      normalize_run(arguments, row_of(x, row) + column, row_of(&arguments->out, row) + column);
    }
  }
  return NULL;
}

StillframeError rotate(StillframeDevice* device, const StillframeRotate* arguments) {
  (void)device;
  const int half = arguments->rotations.columns / 2;
  for (int row = 0; row < arguments->x.rows; ++row) {
    const float* const cosines = row_of(&arguments->rotations, row);
    const float* const sines = cosines + half;
    for (int column = 0; column < arguments->x.columns; column += 2 * half) {
      float* const head = row_of(&arguments->x, row) + column;
      for (int i = 0; i < half; ++i) {
        const float a = head[i];
        const float b = head[i + half];
        head[i] = a * cosines[i] - b * sines[i];
        head[i + half] = b * cosines[i] + a * sines[i];
      }
    }
  }
  return NULL;
}

StillframeError copy_rows(StillframeDevice* device, const StillframeCopyRows* arguments) {
  (void)device;
  for (int64_t i = 0; i < arguments->count; ++i) {
    memcpy(row_of(&arguments->to, arguments->to_rows ? arguments->to_rows[i] : i),
           row_of(&arguments->from, arguments->from_rows ? arguments->from_rows[i] : i),
           arguments->to.columns * sizeof(float));
  }
  return NULL;
}

StillframeError add(StillframeDevice* device, const StillframeAdd* arguments) {
  (void)device;
  for (int row = 0; row < arguments->out.rows; ++row) {
    const float* const x = row_of(&arguments->x, row);
    const float* const y = row_of(&arguments->y, row);
    float* const out = row_of(&arguments->out, row);
    for (int i = 0; i < arguments->out.columns; ++i) out[i] = x[i] + y[i];
  }
  return NULL;
}
