#include "nn/gated_delta_net.h"

namespace stillframe::nn {

GatedDeltaNet::GatedDeltaNet(const Loader& loader, int width, const StateShape& state,
                             float norm_epsilon)
    : platform_(&loader.platform()),
      qkv_proj_(loader["in_proj_qkv"], {width, state.channels(), false, Precision::kFine}),
      ab_proj_(loader, {{"in_proj_a", state.heads}, {"in_proj_b", state.heads}},
               {width, 2 * state.heads, false, Precision::kExact}),
      weights_{.conv_weight = loader.upload(transposed(
                   loader.source("conv1d.weight", {state.channels(), 1, state.conv_kernel}))),
               .dt_bias = loader.upload(loader.source("dt_bias", {state.heads})),
               .A_log = loader.upload(loader.source("A_log", {state.heads}))},
      norm_(loader["norm"], NormKind::kRms, state.head_size, norm_epsilon),
      z_proj_(loader["in_proj_z"], {width, state.inner_width(), false, Precision::kFine}),
      out_proj_(loader["out_proj"], {state.inner_width(), width, false, Precision::kFine}) {}

Tensor GatedDeltaNet::operator()(const Tensor& x, StateStore& store,
                                 std::span<const ScanSequence> sequences,
                                 const Tensor& residual) const {
  Tensor y = platform_->gated_delta_rule(qkv_proj_(x), ab_proj_(x), weights_, store, sequences);
  y = z_proj_(x, {.activation = Activation::kSilu, .gate = norm_(y)});
  return out_proj_(y, {.residual = residual});
}

}  // namespace stillframe::nn
