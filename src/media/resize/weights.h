#pragma once

#include <cstdint>
#include <vector>

#include "media/resize.h"

namespace stillframe {

/// One output sample as a weighted sum of consecutive input samples.
template <class Weight>
struct Taps {
  int first = 0;
  std::vector<Weight> weights;
};

/// A resize along one axis: the taps of each output sample.
using AxisWeights = std::vector<Taps<double>>;

/// `AxisWeights` in fixed point: each weight is multiplied by 2^`fraction_bits` and rounded.
struct FixedAxisWeights {
  std::vector<Taps<std::int32_t>> outputs;
  int fraction_bits = 0;
};

AxisWeights axis_weights(int inputs, int outputs, Filter filter);

/// The weights of one resize that equals `earlier` followed by `later`.
AxisWeights compose(const AxisWeights& earlier, const AxisWeights& later);

FixedAxisWeights to_fixed_point(const AxisWeights& axis);

}  // namespace stillframe
