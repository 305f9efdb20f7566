#pragma once

#include <vector>

#include "base/matrix_source.h"
#include "platform/cpu/threads.h"

namespace stillframe::cpu {

/// A gain for each input, by which its activations are multiplied and its weights divided.
///
/// Where a channel is a thousand times the rest, its weights are mostly as much smaller. A rotation
/// cannot help with that: the channel drowns its block of activations, and the block's weights
/// drown its own. The gains bring such columns back within a factor of two of the others.
std::vector<float> balancing_gains(const MatrixSource& weights, const Threads& threads);

}  // namespace stillframe::cpu
