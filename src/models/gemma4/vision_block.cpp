#include "models/gemma4/vision_block.h"

#include "nn/block.h"

namespace stillframe::gemma4 {
namespace {

/// The checkpoint's heads have four quarters: the first two pair up and turn with the column, and
/// the others with the row. `Rope::axial` wants row, column, row, column.
std::vector<int> elements_for_rope(int head_size) {
  std::vector<int> elements;
  for (const int quarter : {2, 0, 3, 1}) {
    for (int i = 0; i < head_size / 4; ++i) elements.push_back(quarter * head_size / 4 + i);
  }
  return elements;
}

nn::Linear load_linear(const nn::Loader& loader, int inputs, int outputs,
                       const std::vector<int>& rows) {
  const MatrixSource weights = loader.source("linear.weight", {outputs, inputs});
  return {loader, rows.empty() ? weights : select_rows(weights, rows), Tensor(),
          Precision::kCoarse};
}

nn::Norm load_block_norm(const nn::Loader& loader, const VisionConfig& config) {
  return {loader, NormKind::kRms, config.width, config.norm_epsilon};
}

nn::Norm load_head_norm(const nn::Loader& loader, const VisionConfig& config,
                        const std::vector<int>& elements) {
  return {loader, permute_columns(loader.source("weight", {config.heads.size}), elements),
          config.norm_epsilon};
}

}  // namespace

ClampedLinear::ClampedLinear(const nn::Loader& loader, const VisionConfig& config, int inputs,
                             int outputs, const std::vector<int>& rows)
    : platform_(&loader.platform()), linear_(load_linear(loader, inputs, outputs, rows)) {
  if (!config.clamps) return;
  input_clamp_ = {.low = loader.bound("input_min"), .high = loader.bound("input_max")};
  output_clamp_ = {.low = loader.bound("output_min"), .high = loader.bound("output_max")};
}

Tensor ClampedLinear::operator()(const Tensor& x, Activation activation, const Tensor& gate) const {
  if (!input_clamp_) return linear_(x, {.activation = activation, .gate = gate});
  return platform_->elementwise(linear_(platform_->elementwise(x, *input_clamp_)),
                                {.low = output_clamp_.low,
                                 .high = output_clamp_.high,
                                 .activation = activation,
                                 .gate = gate});
}

VisionBlock::VisionBlock(const nn::Loader& loader, const VisionConfig& config)
    : platform_(&loader.platform()),
      config_(config),
      elements_(elements_for_rope(config.heads.size)),
      before_attention_(load_block_norm(loader["input_layernorm"], config)),
      q_proj_(loader["self_attn.q_proj"], config, config.width, config.heads.query_width(),
              nn::rows_of_heads(elements_, config.heads.query_heads, config.heads.size)),
      k_proj_(loader["self_attn.k_proj"], config, config.width, config.heads.key_width(),
              nn::rows_of_heads(elements_, config.heads.kv_heads, config.heads.size)),
      v_proj_(loader["self_attn.v_proj"], config, config.width, config.heads.key_width()),
      q_norm_(load_head_norm(loader["self_attn.q_norm"], config, elements_)),
      k_norm_(load_head_norm(loader["self_attn.k_norm"], config, elements_)),
      v_norm_(nn::Norm::without_weight(loader, config.heads.size, config.norm_epsilon)),
      o_proj_(loader["self_attn.o_proj"], config, config.heads.query_width(), config.width),
      after_attention_(load_block_norm(loader["post_attention_layernorm"], config)),
      before_mlp_(load_block_norm(loader["pre_feedforward_layernorm"], config)),
      up_proj_(loader["mlp.up_proj"], config, config.width, config.mlp_width),
      gate_proj_(loader["mlp.gate_proj"], config, config.width, config.mlp_width),
      down_proj_(loader["mlp.down_proj"], config, config.mlp_width, config.width),
      after_mlp_(load_block_norm(loader["post_feedforward_layernorm"], config)) {}

nn::Resumable VisionBlock::operator()(Tensor x, const nn::AttentionContext& context) const {
  const double attention_ops = 4 * context.batch.mean_visible_keys() * config_.heads.query_width();
  return nn::in_two_passes(
      *platform_, std::move(x), context,
      {.write_kv = std::bind_front(&VisionBlock::write_kv, this),
       .write_ops = q_proj_.ops_per_row() + 2 * k_proj_.ops_per_row(),
       .attend = std::bind_front(&VisionBlock::attend, this),
       .attend_ops = attention_ops + o_proj_.ops_per_row() + 3 * up_proj_.ops_per_row()});
}

Tensor VisionBlock::write_kv(const Tensor& x, const nn::AttentionContext& context) const {
  const Tensor normed = before_attention_(x);
  Tensor queries = q_norm_(q_proj_(normed));
  const Tensor keys = k_norm_(k_proj_(normed));
  platform_->rope(queries, context.rotations);
  platform_->rope(keys, context.rotations);
  platform_->write_kv(context.store, keys, v_norm_(v_proj_(normed)), context.batch.slots());
  return queries;
}

Tensor VisionBlock::attend(const Tensor& queries, const nn::AttentionContext& context,
                           Tensor x) const {
  const Tensor heads =
      platform_->paged_attention(queries, context.store, context.batch.sequences(), 1);
  x = platform_->add(x, after_attention_(o_proj_(heads)));
  const Tensor normed = before_mlp_(x);
  return platform_->add(
      x, after_mlp_(down_proj_(gate_proj_(normed, config_.activation, up_proj_(normed)))));
}

}  // namespace stillframe::gemma4
