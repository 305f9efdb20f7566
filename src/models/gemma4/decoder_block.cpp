#include "models/gemma4/decoder_block.h"

#include <cmath>

namespace stillframe::gemma4 {
namespace {

nn::Norm load_wide_norm(const nn::Loader& loader, const DecoderConfig& config) {
  return {loader, NormKind::kRms, config.width, config.norm_epsilon};
}

nn::Linear load_projections(const nn::Loader& loader, int width, const AttentionKind& kind,
                            bool shares) {
  std::vector<MatrixSource> parts{
      loader.source("q_proj.weight", {kind.heads.query_width(), width})};
  if (!shares) parts.push_back(loader.source("k_proj.weight", {kind.heads.key_width(), width}));
  if (!shares && !kind.keys_are_values)
    parts.push_back(loader.source("v_proj.weight", {kind.heads.key_width(), width}));
  return {loader, parts, Tensor(), Precision::kFine};
}

nn::MlpShape mlp_shape(const DecoderConfig& config, int layer) {
  const bool is_doubled = config.doubles_shared_mlps && layer >= config.first_shared_layer;
  return {config.width, (is_doubled ? 2 : 1) * config.mlp_width, false, config.activation,
          Precision::kFine};
}

nn::Norm load_router_norm(const nn::Loader& router, const DecoderConfig& config) {
  const auto root = static_cast<float>(std::sqrt(config.width));
  return {router,
          transformed(router.source("scale", {config.width}), [=](float x) { return x / root; }),
          config.norm_epsilon};
}

}  // namespace

Attention::Attention(const nn::Loader& loader, const DecoderConfig& config, int layer)
    : platform_(&loader.platform()),
      kind_(config.is_sliding[layer] ? config.sliding : config.full),
      qkv_proj_(load_projections(loader, config.width, kind_, layer >= config.first_shared_layer)),
      q_norm_(loader["q_norm"], NormKind::kRms, kind_.heads.size, config.norm_epsilon),
      v_norm_(nn::Norm::without_weight(loader, kind_.heads.size, config.norm_epsilon)),
      o_proj_(loader["o_proj"],
              {kind_.heads.query_width(), config.width, false, Precision::kFine}) {
  if (layer < config.first_shared_layer) {
    k_norm_.emplace(loader["k_norm"], NormKind::kRms, kind_.heads.size, config.norm_epsilon);
    return;
  }
  // The published checkpoints hold these for every layer.
  for (const char* name : {"k_proj.weight", "v_proj.weight", "k_norm.weight"}) loader.ignore(name);
}

Tensor Attention::operator()(const Tensor& x, const nn::AttentionContext& context) const {
  const nn::Heads& heads = kind_.heads;
  const Tensor qkv = qkv_proj_(x);
  const Tensor queries = q_norm_(qkv.slice(0, heads.query_width()));
  platform_->rope(queries, context.rotations);
  if (k_norm_) {
    const Tensor keys = (*k_norm_)(qkv.slice(heads.query_width(), heads.key_width()));
    platform_->rope(keys, context.rotations);
    const Tensor values = v_norm_(qkv.slice(qkv.columns() - heads.key_width(), heads.key_width()));
    platform_->write_kv(context.store, keys, values, context.batch.slots());
  }
  return o_proj_(platform_->paged_attention(queries, context.store, context.batch.sequences(), 1));
}

ExpertBranch::ExpertBranch(const nn::Loader& block, const DecoderConfig& config)
    : platform_(&block.platform()),
      after_dense_(load_wide_norm(block["post_feedforward_layernorm_1"], config)),
      router_norm_(load_router_norm(block["router"], config)),
      router_(block["router.proj"],
              {config.width, config.experts->experts, false, Precision::kExact}),
      before_(load_wide_norm(block["pre_feedforward_layernorm_2"], config)),
      experts_(block, *config.experts,
               block.source("router.per_expert_scale", {config.experts->experts}).read_all()),
      after_(load_wide_norm(block["post_feedforward_layernorm_2"], config)) {}

Tensor ExpertBranch::operator()(const Tensor& x, const Tensor& dense) const {
  return platform_->add(after_dense_(dense),
                        after_(experts_(before_(x), router_(router_norm_(x)), {})));
}

DecoderBlock::DecoderBlock(const nn::Loader& loader, const DecoderConfig& config, int layer)
    : platform_(&loader.platform()),
      activation_(config.activation),
      before_attention_(load_wide_norm(loader["input_layernorm"], config)),
      attention_(loader["self_attn"], config, layer),
      after_attention_(load_wide_norm(loader["post_attention_layernorm"], config)),
      before_mlp_(load_wide_norm(loader["pre_feedforward_layernorm"], config)),
      mlp_(loader["mlp"], mlp_shape(config, layer)),
      after_mlp_(load_wide_norm(loader["post_feedforward_layernorm"], config)),
      output_scale_(loader.source("layer_scalar", {1}).read_all().front()) {
  if (config.experts) experts_.emplace(loader, config);
  if (const int narrow = config.per_layer_width; narrow > 0) {
    layer_input_ = LayerInput{
        {loader["per_layer_input_gate"], {config.width, narrow, false, Precision::kFine}},
        {loader["per_layer_projection"], {narrow, config.width, false, Precision::kFine}},
        load_wide_norm(loader["post_per_layer_input_norm"], config)};
  }
}

Tensor DecoderBlock::operator()(Tensor x, const nn::AttentionContext& context,
                                const Tensor& layer_input) const {
  x = platform_->add(x, after_attention_(attention_(before_attention_(x), context)));
  const Tensor dense = mlp_(before_mlp_(x), {});
  x = platform_->add(x, after_mlp_(experts_ ? (*experts_)(x, dense) : dense));
  if (layer_input_) {
    const auto& [gate, projection, norm] = *layer_input_;
    x = platform_->add(x,
                       norm(projection(gate(x, {.activation = activation_, .gate = layer_input}))));
  }
  return platform_->elementwise(x, {.scale = output_scale_});
}

}  // namespace stillframe::gemma4
