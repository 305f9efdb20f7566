#pragma once

#include <string>

namespace stillframe::cuda {

/// The plugin uses one GPU (a "card"): the first that CUDA_VISIBLE_DEVICES shows.
inline constexpr int kCardIndex = 0;

struct Card {
  std::string name;
  int major;  ///< Of the compute capability.
  int multiprocessors;
  int shared_bytes;  ///< Of one multiprocessor.
};

/// Throws the reason if there is no card that the kernels can run on.
Card find_card();

}  // namespace stillframe::cuda
