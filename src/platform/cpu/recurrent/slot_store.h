#pragma once

#include <algorithm>

#include "base/numbers.h"
#include "platform/cpu/memory.h"
#include "platform/platform.h"

namespace stillframe::cpu {

/// A recurrent layer's state, in float32. A head's matrix is cut into panels one cache
/// line wide, so that a panel stays in the L1 cache between being read and being rewritten.
class SlotStore final : public StateStore {
 public:
  static constexpr int kPanelWidth = kCacheLine / sizeof(float);

  static std::int64_t bytes(StateShape shape) {
    return std::int64_t{sizeof(float)} * shape.slots * slot_floats(shape);
  }

  explicit SlotStore(StateShape shape)
      : shape_(shape), floats_(allocate_aligned<float>(shape.slots * slot_floats(shape))) {
    expect(shape.state_size <= kMaxStateSize, "a state within kMaxStateSize");
  }

  const StateShape& shape() const { return shape_; }

  /// A head's state: [panels, state_size, kPanelWidth]. Null for a blank state.
  float* matrix(int slot, int head) const { return at(slot, head * head_floats(shape_)); }
  /// The convolution's last inputs: [conv_kernel - 1, channels]. Null for a blank state.
  float* history(int slot) const { return matrix(slot, shape_.heads); }

  /// `from` may be blank.
  void copy_matrix(int from, int to, int head) const {
    if (const float* const source = matrix(from, head)) {
      std::copy_n(source, head_floats(shape_), matrix(to, head));
    } else {
      std::fill_n(matrix(to, head), head_floats(shape_), 0.0F);
    }
  }

 private:
  static std::int64_t head_floats(StateShape shape) {
    return std::int64_t{shape.state_size} * round_up(shape.head_size, kPanelWidth);
  }

  static std::int64_t slot_floats(StateShape shape) {
    return shape.heads * head_floats(shape) +
           round_up((shape.conv_kernel - 1) * shape.channels(), kPanelWidth);
  }

  float* at(int slot, std::int64_t offset) const {
    if (slot == ScanSequence::kBlank) return nullptr;
    expect(slot >= 0 && slot < shape_.slots, "a slot of the store");
    return floats_.get() + slot * slot_floats(shape_) + offset;
  }

  StateShape shape_;
  AlignedArray<float> floats_;
};

}  // namespace stillframe::cpu
