#include <stdlib.h>
#include <string.h>

#include "example.h"

/// A "device address" is a host address with this bit set, where no process has anything mapped.
/// So the engine would crash if it read one directly, as it would with a real device.
static const uintptr_t device_bit = (uintptr_t)1 << 55;

// NOLINTBEGIN(performance-no-int-to-ptr)
static StillframeMemory* on_device(const float* address) {
  return (StillframeMemory*)((uintptr_t)address | device_bit);
}

static float* on_host(const StillframeMemory* address) {
  return (float*)((uintptr_t)address & ~device_bit);
}
// NOLINTEND(performance-no-int-to-ptr)

float* row_of(const StillframeTensor* tensor, int64_t row) {
  return on_host(tensor->memory) + tensor->offset + row * tensor->stride;
}

StillframeError allocate(StillframeDevice* device, int64_t count, StillframeMemory** memory) {
  (void)device;
  float* const values = malloc(count * sizeof(float));
  if (!values) return "out of memory";
  *memory = on_device(values);
  return NULL;
}

void release(StillframeDevice* device, StillframeMemory* memory) {
  (void)device;
  free(on_host(memory));
}

StillframeError upload(StillframeDevice* device, const StillframeTensor* to, const float* values) {
  (void)device;
  for (int64_t row = 0; row < to->rows; ++row) {
    memcpy(row_of(to, row), values + row * to->columns, to->columns * sizeof(float));
  }
  return NULL;
}

StillframeError download(StillframeDevice* device, const StillframeTensor* from, float* values) {
  (void)device;
  for (int64_t row = 0; row < from->rows; ++row) {
    memcpy(values + row * from->columns, row_of(from, row), from->columns * sizeof(float));
  }
  return NULL;
}
