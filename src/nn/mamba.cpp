#include "nn/mamba.h"

namespace stillframe::nn {
namespace {

/// Loads one part of in_proj, whose outputs are the gate z, and then x, B, C and dt for the scan.
Linear load_in_proj(const Loader& loader, const MambaShape& shape, bool for_gate) {
  const int gate = shape.state.inner_width();
  const int scan = shape.state.channels() + shape.state.heads;
  MatrixSource whole = loader.source("in_proj.weight", {gate + scan, shape.width});
  return {loader, rows_of(std::move(whole), for_gate ? 0 : gate, for_gate ? gate : scan), Tensor(),
          Precision::kFine};
}

ScanWeights load_scan_weights(const Loader& loader, const MambaShape& shape) {
  const int channels = shape.state.channels();
  const auto vector = [&](std::string_view name, int size) {
    return loader.upload(loader.source(name, {size}));
  };
  return {.conv_weight = loader.upload(
              transposed(loader.source("conv1d.weight", {channels, 1, shape.state.conv_kernel}))),
          .conv_bias = shape.convolution_bias ? vector("conv1d.bias", channels) : Tensor(),
          .dt_bias = vector("dt_bias", shape.state.heads),
          .A_log = vector("A_log", shape.state.heads),
          .D = vector("D", shape.state.heads)};
}

/// out_proj, with the weight of the norm before it folded into its columns.
MatrixSource weighted_out_proj(const Loader& loader, const MambaShape& shape) {
  const int inner = shape.state.inner_width();
  MatrixSource matrix = loader.source("out_proj.weight", {shape.width, inner});
  matrix.read = [read = std::move(matrix.read), norm = loader.source("norm.weight", {inner})](
                    int first_row, std::span<float> out) {
    read(first_row, out);
    const std::vector<float> gains = norm.read_all();
    for (; !out.empty(); out = out.subspan(gains.size())) {
      for (std::size_t i = 0; i < gains.size(); ++i) out[i] *= gains[i];
    }
  };
  matrix.grid.reset();
  return matrix;
}

}  // namespace

Mamba::Mamba(const Loader& loader, const MambaShape& shape)
    : platform_(&loader.platform()),
      scan_proj_(load_in_proj(loader, shape, false)),
      gate_proj_(load_in_proj(loader, shape, true)),
      weights_(load_scan_weights(loader, shape)),
      group_norm_(Norm::without_weight(loader, shape.state.inner_width() / shape.state.groups,
                                       shape.norm_epsilon)),
      out_proj_(loader, weighted_out_proj(loader, shape), Tensor(), Precision::kFine) {}

Tensor Mamba::operator()(const Tensor& x, StateStore& store,
                         std::span<const ScanSequence> sequences, const Tensor& residual) const {
  Tensor y = platform_->selective_scan(scan_proj_(x), weights_, store, sequences);
  y = gate_proj_(x, {.activation = Activation::kSilu, .gate = y});
  return out_proj_(group_norm_(y), {.residual = residual});
}

}  // namespace stillframe::nn
