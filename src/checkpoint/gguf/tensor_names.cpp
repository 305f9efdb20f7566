#include "checkpoint/gguf/tensor_names.h"

#include <fmt/format.h>

#include <charconv>

#include "checkpoint/tensor_names.h"

namespace stillframe::gguf {
namespace {

/// transformers' name for a layer or for one tensor, and the converter's.
using Names = std::map<std::string_view, std::string_view>;

const Names& top_names() {
  static const Names names{
      {"embed_tokens", "token_embd"},
      {"norm", "output_norm"},
      {"lm_head", "output"},
      {"embed_tokens_per_layer", "per_layer_token_embd"},
      {"per_layer_model_projection", "per_layer_model_proj"},
      {"per_layer_projection_norm", "per_layer_proj_norm"},
      {"embeddings.patch_embedding", "v.patch_embd"},
      {"embeddings.position_embedding", "v.position_embd"},
      {"post_layernorm", "v.post_ln"},
      {"connector.modality_projection.proj", "mm.model.fc"},
      {"multi_modal_projector.mm_soft_emb_norm", "mm.soft_emb_norm"},
      {"multi_modal_projector.mm_input_projection_weight", "mm.input_projection.weight"},
      {"patch_embed.proj", "v.patch_embd"},
      {"pos_embed", "v.position_embd"},
      {"merger.ln_q", "v.post_ln"},
      {"merger.norm", "v.post_ln"},
      {"merger.mlp.0", "mm.0"},
      {"merger.mlp.2", "mm.2"},
      {"merger.linear_fc1", "mm.0"},
      {"merger.linear_fc2", "mm.2"},
      {"patch_embedder.input_proj", "v.patch_embd"},
      {"patch_embedder.position_embedding_table", "v.position_embd.weight"},
      {"std_bias", "v.std_bias"},
      {"std_scale", "v.std_scale"},
      {"embed_vision.embedding_projection", "mm.input_projection"}};
  return names;
}

const Names& decoder_layer_names() {
  static const Names names{{"input_layernorm", "attn_norm"},
                           {"self_attn.q_proj", "attn_q"},
                           {"self_attn.k_proj", "attn_k"},
                           {"self_attn.v_proj", "attn_v"},
                           {"self_attn.o_proj", "attn_output"},
                           {"self_attn.q_norm", "attn_q_norm"},
                           {"self_attn.k_norm", "attn_k_norm"},
                           {"post_attention_layernorm", "post_attention_norm"},
                           {"pre_feedforward_layernorm", "ffn_norm"},
                           {"post_feedforward_layernorm", "post_ffw_norm"},
                           {"mlp.gate_proj", "ffn_gate"},
                           {"mlp.up_proj", "ffn_up"},
                           {"mlp.down_proj", "ffn_down"},
                           {"mlp.gate", "ffn_gate_inp"},
                           {"mlp.shared_expert_gate", "ffn_gate_inp_shexp"},
                           {"mlp.shared_expert.gate_proj", "ffn_gate_shexp"},
                           {"mlp.shared_expert.up_proj", "ffn_up_shexp"},
                           {"mlp.shared_expert.down_proj", "ffn_down_shexp"},
                           {"linear_attn.in_proj_qkv", "attn_qkv"},
                           {"linear_attn.in_proj_z", "attn_gate"},
                           {"linear_attn.in_proj_a", "ssm_alpha"},
                           {"linear_attn.in_proj_b", "ssm_beta"},
                           {"linear_attn.conv1d", "ssm_conv1d"},
                           {"linear_attn.dt_bias", "ssm_dt.bias"},
                           {"linear_attn.A_log", "ssm_a"},
                           {"linear_attn.norm", "ssm_norm"},
                           {"linear_attn.out_proj", "ssm_out"},
                           {"router.proj", "ffn_gate_inp"},
                           {"router.scale", "ffn_gate_inp.scale"},
                           {"router.per_expert_scale", "ffn_down_exps.scale"},
                           {"pre_feedforward_layernorm_2", "pre_ffw_norm_2"},
                           {"post_feedforward_layernorm_1", "post_ffw_norm_1"},
                           {"post_feedforward_layernorm_2", "post_ffw_norm_2"},
                           {"per_layer_input_gate", "inp_gate"},
                           {"per_layer_projection", "proj"},
                           {"post_per_layer_input_norm", "post_norm"},
                           {"layer_scalar", "layer_output_scale.weight"}};
  return names;
}

const Names& vision_layer_names() {
  static const Names names{{"layer_norm1", "ln1"},
                           {"layer_norm2", "ln2"},
                           {"norm1", "ln1"},
                           {"norm2", "ln2"},
                           {"input_layernorm", "ln1"},
                           {"pre_feedforward_layernorm", "ln2"},
                           {"post_attention_layernorm", "attn_post_norm"},
                           {"post_feedforward_layernorm", "ffn_post_norm"},
                           {"self_attn.q_proj", "attn_q"},
                           {"self_attn.k_proj", "attn_k"},
                           {"self_attn.v_proj", "attn_v"},
                           {"self_attn.o_proj", "attn_out"},
                           {"self_attn.out_proj", "attn_out"},
                           {"self_attn.q_norm", "attn_q_norm"},
                           {"self_attn.k_norm", "attn_k_norm"},
                           {"attn.qkv", "attn_qkv"},
                           {"attn.proj", "attn_out"},
                           {"mlp.fc1", "ffn_up"},
                           {"mlp.fc2", "ffn_down"},
                           {"mlp.linear_fc1", "ffn_up"},
                           {"mlp.linear_fc2", "ffn_down"},
                           {"mlp.gate_proj", "ffn_gate"},
                           {"mlp.up_proj", "ffn_up"},
                           {"mlp.down_proj", "ffn_down"}};
  return names;
}

const Names& deepstack_names() {
  static const Names names{{"norm", "norm"}, {"linear_fc1", "fc1"}, {"linear_fc2", "fc2"}};
  return names;
}

bool skip_prefix(std::string_view& name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return true;
}

/// Takes "<prefix><number>." off the name.
std::optional<int> take_index(std::string_view& name, std::string_view prefix) {
  if (!skip_prefix(name, prefix)) return std::nullopt;
  int index = 0;
  std::from_chars(name.data(), name.data() + name.size(), index);
  name.remove_prefix(name.find('.') + 1);
  return index;
}

std::optional<std::string> look_up(const Names& names, std::string_view name,
                                   const std::string& prefix) {
  if (const auto whole = names.find(name); whole != names.end())
    return prefix + std::string(whole->second);
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return std::nullopt;
  std::string_view layer = name.substr(0, dot);
  if (layer.ends_with(".linear"))
    layer = layer.substr(0, layer.rfind('.'));  // Inside Gemma 4's clamps.
  const auto found = names.find(layer);
  if (found == names.end()) return std::nullopt;
  return fmt::format("{}{}{}", prefix, found->second, name.substr(dot));
}

std::optional<std::string> in_decoder_layer(const ModelHeaders& headers, std::string_view name,
                                            int layer) {
  const std::string prefix = fmt::format("blk.{}.", layer);
  if (const auto expert = parse_expert(fmt::format(".{}", name))) {
    return fmt::format("{}ffn_{}_exps.weight", prefix,
                       expert->projection.substr(0, expert->projection.find('_')));
  }
  auto converted = look_up(decoder_layer_names(), name, prefix);
  // Where this norm is the one before the MLP, most families name it after that.
  const bool is_renamed =
      name == "post_attention_layernorm.weight" && !headers.tensors.contains(*converted);
  return is_renamed ? prefix + "ffn_norm.weight" : converted;
}

std::optional<std::string> in_vision_layer(const ModelHeaders& headers, std::string_view name,
                                           int layer) {
  auto converted = look_up(vision_layer_names(), name, fmt::format("v.blk.{}.", layer));
  const bool are_swapped = headers.tensor("v.blk.0.ffn_up.weight").columns() !=
                           headers.vision.count("clip.vision.embedding_length");
  if (!converted || !are_swapped) return converted;
  for (const auto& [from, to] :
       {std::pair<std::string_view, std::string_view>{"ffn_up", "ffn_down"},
        {"ffn_down", "ffn_up"}}) {
    if (const std::size_t at = converted->find(from); at != std::string::npos)
      return converted->replace(at, from.size(), to);
  }
  return converted;
}

/// The converter numbers each merger by the layer that it reads.
std::optional<std::string> in_deepstack(const ModelHeaders& headers, std::string_view name,
                                        int level) {
  for (int layer = 0; layer < headers.vision.count("clip.vision.block_count"); ++layer) {
    const std::string prefix = fmt::format("v.deepstack.{}.", layer);
    if (headers.tensors.contains(prefix + "fc1.weight") && level-- == 0)
      return look_up(deepstack_names(), name, prefix);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> converted_name(const ModelHeaders& headers, const std::string& name) {
  const std::string shortened = short_name(name);
  std::string_view rest = shortened;
  if (const auto layer = take_index(rest, "layers."))
    return in_decoder_layer(headers, rest, *layer);
  if (!skip_prefix(rest, "visual.")) skip_prefix(rest, "vision_tower.");
  for (const char* layers : {"encoder.layers.", "blocks."}) {
    if (const auto layer = take_index(rest, layers)) return in_vision_layer(headers, rest, *layer);
  }
  if (const auto level = take_index(rest, "deepstack_merger_list."))
    return in_deepstack(headers, rest, *level);
  return look_up(top_names(), rest, "");
}

}  // namespace stillframe::gguf
