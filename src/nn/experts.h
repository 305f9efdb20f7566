#pragma once

#include <memory>

#include "nn/linear.h"

namespace stillframe::nn {

struct ExpertsShape {
  int width;
  int experts;
  int top_k;
  int hidden;         ///< Of each routed expert.
  int shared_hidden;  ///< Of the expert that takes every token, or 0 if there is none.
  Activation activation;

  /// That of a dense MLP with as much work for each token.
  int active_hidden() const { return top_k * hidden + shared_hidden; }
  /// The activations that are held for a token beyond those of such an MLP: its copy for each
  /// expert, and that copy and the hidden ones rounded.
  int more_floats() const { return experts + 2 * (top_k + 1) * width + active_hidden() / 2; }
};

/// The experts of a mixture, without their router.
class Experts {
 public:
  /// `loader` holds "experts", and "shared_expert" if there is one. `scales` multiply each expert's
  /// output, unless there are none.
  Experts(const Loader& loader, const ExpertsShape& shape, std::span<const float> scales = {});

  /// residual + the mixture. logits: [tokens, experts], and a column for any shared expert.
  Tensor operator()(const Tensor& x, const Tensor& logits, const Tensor& residual) const;

 private:
  Platform* platform_;
  ExpertsShape shape_;
  std::unique_ptr<PackedExperts> experts_;
};

/// Qwen's mixture of experts, which takes the place of an MLP.
class SparseMlp {
 public:
  SparseMlp(const Loader& loader, const ExpertsShape& shape);

  /// residual + mlp(x)
  Tensor operator()(const Tensor& x, const Tensor& residual) const {
    return experts_(x, router_(x), residual);
  }

  double ops_per_row() const { return ops_per_row_; }

 private:
  Linear router_;
  Experts experts_;
  double ops_per_row_;
};

}  // namespace stillframe::nn
