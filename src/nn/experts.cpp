#include "nn/experts.h"

namespace stillframe::nn {
namespace {

/// It is never quantized: a small error in a logit would send a token to another expert.
Linear load_router(const Loader& loader, const ExpertsShape& shape) {
  std::vector parts{loader.source("gate.weight", {shape.experts, shape.width})};
  if (shape.shared_hidden > 0)
    parts.push_back(loader.source("shared_expert_gate.weight", {1, shape.width}));
  return {loader, parts, Tensor(), Precision::kExact};
}

}  // namespace

Experts::Experts(const Loader& loader, const ExpertsShape& shape, std::span<const float> scales)
    : platform_(&loader.platform()), shape_(shape) {
  for (int i = 0; i < shape.experts; ++i) {
    load_expert(loader["experts"][i], shape.hidden, scales.empty() ? 1 : scales[i]);
  }
  if (shape.shared_hidden > 0) load_expert(loader["shared_expert"], shape.shared_hidden, 1);
}

Tensor Experts::operator()(const Tensor& x, const Tensor& logits, const Tensor& residual) const {
  return platform_->routed_experts(
      x, logits, experts_, {shape_.top_k, shape_.activation, shape_.shared_hidden > 0, residual});
}

void Experts::load_expert(const Loader& loader, int hidden, float scale) {
  const auto load = [&](std::string_view name, int outputs, int inputs) {
    const MatrixSource weights = loader[name].source("weight", {outputs, inputs});
    return matrices_.emplace_back(loader.pack(weights, Precision::kFine)).get();
  };
  // In the order of their use, so that each lies where the one before has been prefetching.
  const PackedMatrix* const up = load("up_proj", hidden, shape_.width);
  const PackedMatrix* const gate = load("gate_proj", hidden, shape_.width);
  experts_.push_back({gate, up, load("down_proj", shape_.width, hidden), scale});
}

SparseMlp::SparseMlp(const Loader& loader, const ExpertsShape& shape)
    : router_(load_router(loader, shape)),
      experts_(loader, shape),
      ops_per_row_(6.0 * shape.width * shape.active_hidden()) {}

}  // namespace stillframe::nn
