#include "nn/linear.h"

#include <algorithm>

namespace stillframe::nn {
namespace {

std::vector<MatrixSource> weights_of(const Loader& loader, const std::vector<Linear::Part>& parts,
                                     int inputs) {
  std::vector<MatrixSource> sources;
  sources.reserve(parts.size());
  for (const auto& [name, outputs] : parts) {
    sources.push_back(loader[name].source("weight", {outputs, inputs}));
  }
  return sources;
}

MatrixSource joined_biases(const Loader& loader, const std::vector<Linear::Part>& parts,
                           int total) {
  std::vector<MatrixSource> sources;
  sources.reserve(parts.size());
  for (const auto& [name, outputs] : parts) {
    sources.push_back(loader[name].source("bias", {outputs}));
  }
  return {.rows = 1, .columns = total, .read = [sources](int, std::span<float> out) {
            for (const MatrixSource& source : sources) {
              source.read(0, out.first(source.columns));
              out = out.subspan(source.columns);
            }
          }};
}

}  // namespace

Linear::Linear(const Loader& loader, const LinearShape& shape)
    : Linear(loader, loader.source("weight", {shape.outputs, shape.inputs}),
             shape.bias ? loader.upload(loader.source("bias", {shape.outputs})) : Tensor(),
             shape.precision) {}

Linear::Linear(const Loader& loader, const std::vector<Part>& parts, const LinearShape& shape)
    : Linear(loader, weights_of(loader, parts, shape.inputs),
             shape.bias ? loader.upload(joined_biases(loader, parts, shape.outputs)) : Tensor(),
             shape.precision) {}

Linear::Linear(const Loader& loader, const std::vector<MatrixSource>& parts, const Tensor& bias,
               Precision precision)
    : platform_(&loader.platform()) {
  int outputs = 0;
  for (auto first = parts.begin(); first != parts.end();) {
    const auto end =
        std::find_if_not(first, parts.end(), std::bind_front(have_like_grids, std::cref(*first)));
    const MatrixSource weights = stack({first, end});
    pieces_.push_back(
        {loader.pack(weights, precision), bias ? bias.slice(outputs, weights.rows) : Tensor()});
    outputs += weights.rows;
    ops_per_row_ += 2.0 * weights.rows * weights.columns;
    first = end;
  }
}

Linear::Linear(const Loader& loader, const MatrixSource& weights, const Tensor& bias,
               Precision precision)
    : Linear(loader, std::vector{weights}, bias, precision) {}

Tensor Linear::operator()(const Tensor& x, LinearOptions options) const {
  const auto apply = [&](const Piece& piece) {
    options.bias = piece.bias;
    return platform_->linear(x, *piece.weights, options);
  };
  if (pieces_.size() == 1) return apply(pieces_.front());
  expect(!options.gate && !options.residual, "a fused layer without a gate or a residual");
  std::vector<Tensor> outputs(pieces_.size());
  std::ranges::transform(pieces_, outputs.begin(), apply);
  return platform_->join_columns(outputs);
}

}  // namespace stillframe::nn
