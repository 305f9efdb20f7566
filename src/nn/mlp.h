#pragma once

#include "nn/linear.h"

namespace stillframe::nn {

struct MlpShape {
  int width;
  int hidden;
  bool bias;
  Activation activation;
  Precision precision;

  LinearShape widening() const { return {width, hidden, bias, precision}; }
  LinearShape narrowing() const { return {hidden, width, bias, precision}; }
};

/// fc2(activation(fc1(x)))
class Mlp {
 public:
  /// `first` and `second` name its layers in the checkpoint.
  Mlp(const Loader& loader, const MlpShape& shape, std::string_view first = "fc1",
      std::string_view second = "fc2")
      : fc1_(loader[first], shape.widening()),
        fc2_(loader[second], shape.narrowing()),
        activation_(shape.activation) {}

  /// residual + mlp(x)
  Tensor operator()(const Tensor& x, const Tensor& residual) const {
    return fc1_.platform().mlp(
        x, {.activated = fc1_.packed(), .activation = activation_, .down = fc2_.packed()},
        residual);
  }

  double ops_per_row() const { return 2 * fc1_.ops_per_row(); }

 private:
  Linear fc1_;
  Linear fc2_;
  Activation activation_;
};

/// down_proj(activation(gate_proj(x)) * up_proj(x)), which is SwiGLU or GeGLU.
class GatedMlp {
 public:
  GatedMlp(const Loader& loader, const MlpShape& shape)
      : gate_proj_(loader["gate_proj"], shape.widening()),
        up_proj_(loader["up_proj"], shape.widening()),
        down_proj_(loader["down_proj"], shape.narrowing()),
        activation_(shape.activation) {}

  /// residual + mlp(x)
  Tensor operator()(const Tensor& x, const Tensor& residual) const {
    return up_proj_.platform().mlp(x,
                                   {.activated = gate_proj_.packed(),
                                    .activation = activation_,
                                    .gate = up_proj_.packed(),
                                    .down = down_proj_.packed()},
                                   residual);
  }

  double ops_per_row() const { return 3 * up_proj_.ops_per_row(); }

 private:
  Linear gate_proj_;
  Linear up_proj_;
  Linear down_proj_;
  Activation activation_;
};

}  // namespace stillframe::nn
