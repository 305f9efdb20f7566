#pragma once

// Converts the engine's types to those of plugin.h, and describes a call's arguments for messages.

#include <string>

#include "platform/operations.h"
#include "stillframe/plugin.h"

namespace stillframe::plugin {

// These enums are passed to a plugin by a plain cast.
static_assert(static_cast<int>(Precision::kExact) == STILLFRAME_EXACT &&
              static_cast<int>(Precision::kFine) == STILLFRAME_FINE &&
              static_cast<int>(Precision::kCoarse) == STILLFRAME_COARSE);
static_assert(static_cast<int>(Activation::kNone) == STILLFRAME_NO_ACTIVATION &&
              static_cast<int>(Activation::kGelu) == STILLFRAME_GELU &&
              static_cast<int>(Activation::kGeluTanh) == STILLFRAME_GELU_TANH &&
              static_cast<int>(Activation::kQuickGelu) == STILLFRAME_QUICK_GELU &&
              static_cast<int>(Activation::kSilu) == STILLFRAME_SILU &&
              static_cast<int>(Activation::kReluSquared) == STILLFRAME_RELU_SQUARED &&
              static_cast<int>(Activation::kSigmoid) == STILLFRAME_SIGMOID &&
              static_cast<int>(Activation::kTanh) == STILLFRAME_TANH);
static_assert(static_cast<int>(NormKind::kRms) == STILLFRAME_RMS_NORM &&
              static_cast<int>(NormKind::kLayer) == STILLFRAME_LAYER_NORM &&
              static_cast<int>(NormKind::kZeroCentred) == STILLFRAME_ZERO_CENTRED_NORM);

inline StillframeTensor view_of(const Tensor& x) {
  return {static_cast<StillframeMemory*>(x.memory()), x.offset(), x.stride(), x.rows(),
          x.columns()};
}

inline StillframeSequence view_of_sequence(const AttentionSequence& sequence) {
  static_assert(sizeof(KeyRange) == sizeof(StillframeKeyRange) &&
                offsetof(KeyRange, last) == offsetof(StillframeKeyRange, last));
  return {sequence.pages.data(),
          reinterpret_cast<const StillframeKeyRange*>(sequence.visible.data()),
          static_cast<int>(sequence.pages.size()), static_cast<int>(sequence.visible.size())};
}

inline const StillframeScanSequence* view_of(std::span<const ScanSequence> sequences) {
  static_assert(sizeof(ScanSequence) == sizeof(StillframeScanSequence) &&
                offsetof(ScanSequence, from) == offsetof(StillframeScanSequence, from) &&
                offsetof(ScanSequence, to) == offsetof(StillframeScanSequence, to));
  return reinterpret_cast<const StillframeScanSequence*>(sequences.data());
}

inline StillframeTokenLogit* view_of(std::span<TokenLogit> top) {
  static_assert(sizeof(TokenLogit) == sizeof(StillframeTokenLogit) &&
                offsetof(TokenLogit, logit) == offsetof(StillframeTokenLogit, logit));
  static_assert(kMaxTopLogits <= 128, "plugin.h promises plugins no more");
  return reinterpret_cast<StillframeTokenLogit*>(top.data());
}

// Each gives what follows the operation's name in a message: "for heads of 72".
std::string describe(const StillframePack& arguments);
std::string describe(const StillframeLinear& arguments);
std::string describe(const StillframeKvShape& arguments);
std::string describe(const StillframeWriteKv& arguments);
std::string describe(const StillframeAttend& arguments);
std::string describe(const StillframeNormalize& arguments);
std::string describe(const StillframeRotate& arguments);
std::string describe(const StillframeCopyRows& arguments);
std::string describe(const StillframeAdd& arguments);
std::string describe(const StillframeStateShape& arguments);
std::string describe(const StillframeScan& arguments);
std::string describe(const StillframeElementwise& arguments);
std::string describe(const StillframeRoutedExperts& arguments);
std::string describe(const StillframeDeltaRule& arguments);

}  // namespace stillframe::plugin
