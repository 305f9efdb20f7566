#include "nn/linear.h"

namespace stillframe::nn {
namespace {

MatrixSource stacked_weights(const Loader& loader, const std::vector<Linear::Part>& parts,
                             int inputs) {
  std::vector<MatrixSource> sources;
  sources.reserve(parts.size());
  for (const auto& [name, outputs] : parts) {
    sources.push_back(loader[name].source("weight", {outputs, inputs}));
  }
  return stack(std::move(sources));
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
    : Linear(loader, stacked_weights(loader, parts, shape.inputs),
             shape.bias ? loader.upload(joined_biases(loader, parts, shape.outputs)) : Tensor(),
             shape.precision) {}

Linear::Linear(const Loader& loader, const MatrixSource& weights, Tensor bias, Precision precision)
    : platform_(&loader.platform()),
      weights_(loader.pack(weights, precision)),
      bias_(std::move(bias)),
      ops_per_row_(2.0 * weights.rows * weights.columns) {}

Tensor Linear::operator()(const Tensor& x, LinearOptions options) const {
  options.bias = bias_;
  return platform_->linear(x, *weights_, options);
}

}  // namespace stillframe::nn
