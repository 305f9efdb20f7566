#pragma once

#include <vector>

#include "base/matrix_source.h"
#include "platform/cpu/threads.h"

namespace stillframe::cpu {

/// As in SmoothQuant, each input channel's weights are divided by a gain and its activations are
/// multiplied by it, which leaves the product unchanged. The gains come from the weights alone.
///
/// Where a channel's activations are a thousand times the others, its weights are usually that much
/// smaller. The Hadamard rotation cannot mend this: the channel would swamp the other activations
/// of its block, and the other weights would swamp its own. The gains bring such a column of
/// weights back within a factor of two of the median, so that both sides survive rounding.
std::vector<float> balancing_gains(const MatrixSource& weights, const Threads& threads);

}  // namespace stillframe::cpu
