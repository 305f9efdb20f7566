#include <math.h>
#include <stdlib.h>

#include "example.h"

struct StillframeMatrix {
  int64_t inputs;
  float weights[];  ///< [outputs, inputs]
};

float dot(const float* a, const float* b, int count) {
  // Independent partial sums let the compiler vectorise the loop.
  enum { kLanes = 16 };
  float lanes[kLanes] = {0};
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += a[i + lane] * b[i + lane];
  }
  float sum = 0;
  for (; i < count; ++i) sum += a[i] * b[i];
  for (int lane = 0; lane < kLanes; ++lane) sum += lanes[lane];
  return sum;
}

static float activate(int64_t activation, float x) {
  switch (activation) {
    case STILLFRAME_GELU:
      return x / 2 * (1 + erff(x / sqrtf(2)));
    case STILLFRAME_GELU_TANH:
      return x / 2 * (1 + tanhf(0.7978845608F * (x + 0.044715F * x * x * x)));  // sqrt(2 / pi)
    case STILLFRAME_QUICK_GELU:
      return x / (1 + expf(-1.702F * x));
    case STILLFRAME_SILU:
      return x / (1 + expf(-x));
    case STILLFRAME_RELU_SQUARED:
      return x < 0 ? 0 : x * x;
    default:
      return x;
  }
}

int64_t packed_bytes(StillframeDevice* device, const StillframePack* arguments) {
  (void)device;
  return (int64_t)sizeof(float) * arguments->outputs * arguments->inputs;
}

StillframeError pack(StillframeDevice* device, const StillframePack* arguments,
                     StillframeMatrix** matrix) {
  StillframeMatrix* const made = malloc(sizeof *made + packed_bytes(device, arguments));
  if (!made) return "out of memory";
  made->inputs = arguments->inputs;
  const StillframeError error =
      arguments->read(arguments->source, 0, arguments->outputs, made->weights);
  if (error) {
    free(made);
  } else {
    *matrix = made;
  }
  return error;
}

void release_matrix(StillframeDevice* device, StillframeMatrix* matrix) {
  (void)device;
  free(matrix);
}

static void compute_output(const StillframeLinear* arguments, int row, int column) {
  const StillframeMatrix* const matrix = arguments->weights;
  const float* const weights = matrix->weights + column * matrix->inputs;
  float value = dot(row_of(&arguments->x, row), weights, arguments->x.columns);
  if (arguments->bias.memory) value += row_of(&arguments->bias, 0)[column];
  value = activate(arguments->activation, value);
  if (arguments->gate.memory) value *= row_of(&arguments->gate, row)[column];
  if (arguments->residual.memory) value += row_of(&arguments->residual, row)[column];
  row_of(&arguments->out, row)[column] = value;
}

StillframeError linear(StillframeDevice* device, const StillframeLinear* arguments) {
  (void)device;
  enum { kRows = 8 };  // This many rows of x stay in cache while the weights stream past.
  const StillframeTensor* const out = &arguments->out;
  for (int first = 0; first < out->rows; first += kRows) {
    for (int column = 0; column < out->columns; ++column) {
      for (int row = first; row < first + kRows && row < out->rows; ++row) {
        compute_output(arguments, row, column);
      }
    }
  }
  return NULL;
}
