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

ExpertSources find_experts(const Loader& loader, const ExpertsShape& shape,
                           std::span<const float> scales) {
  const auto source = [&](const Loader& expert, int hidden, float scale) {
    return ExpertSource{expert.source("gate_proj.weight", {hidden, shape.width}),
                        expert.source("up_proj.weight", {hidden, shape.width}),
                        expert.source("down_proj.weight", {shape.width, hidden}), scale};
  };
  ExpertSources sources;
  for (int i = 0; i < shape.experts; ++i) {
    sources.routed.push_back(
        source(loader["experts"][i], shape.hidden, scales.empty() ? 1 : scales[i]));
  }
  if (shape.shared_hidden > 0) {
    sources.shared = source(loader["shared_expert"], shape.shared_hidden, 1);
  }
  return sources;
}

}  // namespace

Experts::Experts(const Loader& loader, const ExpertsShape& shape, std::span<const float> scales)
    : platform_(&loader.platform()),
      shape_(shape),
      experts_(loader.pack(find_experts(loader, shape, scales), Precision::kFine)) {}

Tensor Experts::operator()(const Tensor& x, const Tensor& logits, const Tensor& residual) const {
  return platform_->routed_experts(x, logits, *experts_,
                                   {shape_.top_k, shape_.activation, residual});
}

SparseMlp::SparseMlp(const Loader& loader, const ExpertsShape& shape)
    : router_(load_router(loader, shape)),
      experts_(loader, shape),
      ops_per_row_(6.0 * shape.width * shape.active_hidden()) {}

}  // namespace stillframe::nn
