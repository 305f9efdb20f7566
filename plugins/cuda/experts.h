#pragma once

#include "weights.h"

namespace stillframe::cuda {

/// See StillframeRoutedExperts.
struct RoutedExperts {
  Mixture mixture;  ///< Without its `results`.
  View x;
  View logits;
  View scales;
  WeightsView gate;
  WeightsView up;
  WeightsView down;
  int hidden;
  int top_k;
  int activation;
};

void routed_experts(Context& context, RoutedExperts work);

}  // namespace stillframe::cuda
