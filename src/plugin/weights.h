#pragma once

// Hands weights to a plugin's `pack`.

#include <memory>
#include <optional>

#include "platform/platform.h"
#include "plugin/dispatcher.h"

namespace stillframe::plugin {

struct Matrix final : PackedMatrix {
  std::shared_ptr<StillframeMatrix> handle;
  int outputs = 0;
  int inputs = 0;
};

struct GatedMatrices {
  Matrix gate;
  Matrix up;
  Matrix down;
};

/// The routed experts' matrices are stacked, so that a device can pick among them by itself.
struct StackedExperts final : PackedExperts {
  GatedMatrices routed;
  Tensor scales;  ///< [1, experts], or empty if all are 1.
  std::optional<GatedMatrices> shared;
};

std::int64_t packed_bytes(const Dispatcher& plugin, const MatrixSource& weights,
                          Precision precision);
Matrix pack(const Dispatcher& plugin, const MatrixSource& weights, Precision precision);
/// Packs each of the three matrices with one expert's rows after the other's.
GatedMatrices pack(const Dispatcher& plugin, std::span<const ExpertSource> experts,
                   Precision precision);

}  // namespace stillframe::plugin
