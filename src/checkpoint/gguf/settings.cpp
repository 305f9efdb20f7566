#include "checkpoint/gguf/settings.h"

#include <algorithm>

#include "base/error.h"

namespace stillframe::gguf {
namespace {

using nlohmann::json;

// Bounds the lists made for a damaged file, whose count of layers is refused later.
constexpr int kMostLayers = 1024;
using KeyPairs = std::initializer_list<std::pair<const char*, const char*>>;

/// Copies those of GGUF's keys that are there, each under transformers' name for it.
void copy_keys(const Config& from, const std::string& prefix, KeyPairs keys, json& to) {
  for (const auto& [key, name] : keys) {
    if (const json* const value = from.raw(prefix + key)) to[name] = *value;
  }
}

void copy_text_keys(const ModelHeaders& headers, KeyPairs keys, json& to) {
  copy_keys(headers.text, headers.key(""), keys, to);
}

json rope_of(const ModelHeaders& headers) {
  json rope = json::object();
  copy_text_keys(headers,
                 {{"rope.freq_base", "rope_theta"},
                  {"rope.scaling.type", "rope_type"},
                  {"rope.scaling.factor", "factor"},
                  {"rope.scaling.original_context_length", "original_max_position_embeddings"},
                  {"rope.scaling.yarn_attn_factor", "attention_factor"},
                  {"rope.scaling.yarn_beta_fast", "beta_fast"},
                  {"rope.scaling.yarn_beta_slow", "beta_slow"}},
                 rope);
  if (rope.value("rope_type", json()) == "none") rope.erase("rope_type");
  if (auto sections = headers.text.find<std::vector<int>>(headers.key("rope.dimension_sections"))) {
    sections->resize(3);
    rope["mrope_section"] = *sections;
  }
  return rope;
}

json text_config_of(const ModelHeaders& headers) {
  json text = {{"vocab_size", headers.tensor("token_embd.weight").rows()},
               {"num_hidden_layers", headers.layers()},
               {"rope_parameters", rope_of(headers)}};
  copy_text_keys(headers,
                 {{"context_length", "max_position_embeddings"},
                  {"embedding_length", "hidden_size"},
                  {"feed_forward_length", "intermediate_size"},
                  {"attention.head_count", "num_attention_heads"},
                  {"attention.head_count_kv", "num_key_value_heads"},
                  {"attention.key_length", "head_dim"},
                  {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
                  {"attention.sliding_window", "sliding_window"},
                  {"final_logit_softcapping", "final_logit_softcapping"},
                  {"expert_count", "num_experts"},
                  {"expert_used_count", "num_experts_per_tok"},
                  {"expert_feed_forward_length", "moe_intermediate_size"},
                  {"expert_shared_feed_forward_length", "shared_expert_intermediate_size"}},
                 text);
  return text;
}

json vision_config_of(const ModelHeaders& headers) {
  // Some files have the wrong feed_forward_length, and older ones have ffn_up and ffn_down swapped.
  const TensorInfo& mlp = headers.tensor("v.blk.0.ffn_up.weight");
  const int width = headers.vision.count("clip.vision.embedding_length");
  json vision = {{"hidden_size", width},
                 {"intermediate_size", mlp.columns() == width ? mlp.rows() : mlp.columns()}};
  copy_keys(headers.vision, "clip.vision.",
            {{"image_size", "image_size"},
             {"patch_size", "patch_size"},
             {"block_count", "num_hidden_layers"},
             {"attention.head_count", "num_attention_heads"},
             {"attention.layer_norm_epsilon", "layer_norm_eps"}},
            vision);
  return vision;
}

json layer_types(const json& is_special, std::string_view special) {
  json types = json::array();
  for (const json& flag : is_special) types.push_back(flag == true ? special : "full_attention");
  return types;
}

/// A config and its processors as they are being put together.
struct Draft {
  const ModelHeaders& headers;
  json model;
  json text = text_config_of(headers);
  json vision = vision_config_of(headers);
  json image = json::object();
  json video = json::object();
};

void finish_smolvlm(Draft& draft) {
  const Config& metadata = draft.headers.vision;
  const json tile = {{"longest_edge", draft.vision["image_size"]}};
  draft.model["scale_factor"] = metadata.count("clip.vision.projector.scale_factor");
  const int longest = metadata.count("clip.vision.preproc_image_size",
                                     4 * metadata.count("clip.vision.image_size"));
  draft.image = draft.video = {{"max_image_size", tile}, {"size", {{"longest_edge", longest}}}};
}

void finish_qwen2(Draft& draft) {
  json& vision = draft.vision;
  vision["depth"] = vision["num_hidden_layers"];
  vision["num_heads"] = vision["num_attention_heads"];
  vision["embed_dim"] = vision["hidden_size"];
  vision["mlp_ratio"] = vision["intermediate_size"].get<int>() / vision["hidden_size"].get<int>();
  draft.image = draft.video = {{"min_pixels", 4 * 28 * 28}, {"max_pixels", 16384 * 28 * 28}};
}

void finish_qwen2_5(Draft& draft) {
  finish_qwen2(draft);
  const Config& metadata = draft.headers.vision;
  const int period = metadata.count("clip.vision.n_wa_pattern");
  json& full = draft.vision["fullatt_block_indexes"] = json::array();
  for (int i = period - 1; i < std::min(metadata.count("clip.vision.block_count"), kMostLayers);
       i += period)
    full.push_back(i);
  draft.vision["tokens_per_second"] = 2;
  copy_keys(metadata, "clip.vision.", {{"window_size", "window_size"}}, draft.vision);
}

void finish_qwen3(Draft& draft) {
  finish_qwen2(draft);
  const ModelHeaders& headers = draft.headers;
  draft.vision["num_position_embeddings"] = headers.tensor("v.position_embd.weight").rows();
  copy_keys(headers.vision, "clip.vision.", {{"spatial_merge_size", "spatial_merge_size"}},
            draft.vision);
  json& deepstack = draft.vision["deepstack_visual_indexes"] = json::array();
  for (int i = 0; i < std::min(headers.vision.count("clip.vision.block_count"), kMostLayers); ++i) {
    if (headers.tensors.contains(fmt::format("v.deepstack.{}.fc1.weight", i)))
      deepstack.push_back(i);
  }
  draft.image = {{"min_pixels", 65536}, {"max_pixels", 16777216}};
  draft.video = {{"min_pixels", 4096}, {"max_pixels", 25165824}};
}

void finish_qwen3_5(Draft& draft) {
  finish_qwen3(draft);
  const ModelHeaders& headers = draft.headers;
  json& text = draft.text;
  copy_text_keys(headers,
                 {{"ssm.conv_kernel", "linear_conv_kernel_dim"},
                  {"ssm.state_size", "linear_key_head_dim"},
                  {"ssm.group_count", "linear_num_key_heads"},
                  {"ssm.time_step_rank", "linear_num_value_heads"}},
                 text);
  text["linear_value_head_dim"] =
      headers.count("ssm.inner_size") / headers.count("ssm.time_step_rank");
  text["partial_rotary_factor"] =
      1.0 * headers.count("rope.dimension_count") / headers.count("attention.key_length");
  json is_linear = json::array();
  for (int i = 0; i < std::min(headers.layers(), kMostLayers); ++i) {
    is_linear.push_back(headers.tensors.contains(fmt::format("blk.{}.ssm_a", i)));
  }
  text["layer_types"] = layer_types(is_linear, "linear_attention");
}

json gemma_ropes(const ModelHeaders& headers, json full) {
  return {{"full_attention", std::move(full)},
          {"sliding_attention",
           {{"rope_theta", headers.text.get(headers.key("rope.freq_base_swa"), 1e4)}}}};
}

void finish_gemma3(Draft& draft) {
  const ModelHeaders& headers = draft.headers;
  draft.text["rope_parameters"] = gemma_ropes(headers, rope_of(headers));
  // The scale of attention is not stored. The 27B model, which has 62 layers, has its own.
  draft.text["query_pre_attn_scalar"] =
      headers.layers() == 62 ? 168 : headers.count("attention.key_length");
  const int size = headers.vision.count("clip.vision.image_size");
  const std::int64_t across = size / headers.vision.count("clip.vision.patch_size") /
                              headers.vision.count("clip.vision.projector.scale_factor", 4);
  draft.model["mm_tokens_per_image"] = across * across;
  draft.image = {{"size", {{"height", size}, {"width", size}}}};
}

void finish_gemma4(Draft& draft) {
  const ModelHeaders& headers = draft.headers;
  json& text = draft.text;
  copy_text_keys(headers,
                 {{"attention.key_length", "global_head_dim"},
                  {"attention.key_length_swa", "head_dim"},
                  {"attention.shared_kv_layers", "num_kv_shared_layers"},
                  {"attention.sliding_window_pattern", "layer_types"},
                  {"embedding_length_per_layer_input", "hidden_size_per_layer_input"},
                  {"expert_used_count", "top_k_experts"}},
                 text);
  const json is_sliding = text["layer_types"];
  text["layer_types"] = layer_types(is_sliding, "sliding_attention");
  // These two may be lists, with a value for each layer. The first layer slides, and the last does
  // not.
  const auto kv_heads = headers.text.get<std::vector<int>>(headers.key("attention.head_count_kv"));
  const auto mlp_widths = headers.text.get<std::vector<int>>(headers.key("feed_forward_length"));
  const auto first_full =
      std::find(is_sliding.begin(), is_sliding.end(), false) - is_sliding.begin();
  if (kv_heads.empty() || mlp_widths.empty())
    headers.text.reject(headers.key("block_count"), "has no layers' sizes");
  json full_rope = rope_of(headers);
  full_rope.update({{"rope_type", "proportional"}, {"partial_rotary_factor", 0.25}});
  text.update({{"num_key_value_heads", kv_heads.front()},
               {"num_global_key_value_heads", kv_heads.back()},
               {"attention_k_eq_v",
                !headers.tensors.contains(fmt::format("blk.{}.attn_v.weight", first_full))},
               {"intermediate_size", mlp_widths.front()},
               {"use_double_wide_mlp", mlp_widths.back() != mlp_widths.front()},
               {"enable_moe_block", headers.tensors.contains("blk.0.ffn_gate_inp.weight")},
               {"vocab_size_per_layer_input", text["vocab_size"]},
               {"rope_parameters", gemma_ropes(headers, full_rope)}});
  // This is not stored. It holds for the releases that have no per-layer embeddings.
  if (!headers.tensors.contains("per_layer_token_embd.weight"))
    text["use_bidirectional_attention"] = "vision";

  const int head_size = headers.tensor("v.blk.0.attn_q_norm.weight").columns();
  draft.vision.update(
      {{"head_dim", head_size},
       {"num_key_value_heads", headers.tensor("v.blk.0.attn_k.weight").rows() / head_size},
       {"position_embedding_size", headers.tensor("v.position_embd.weight").rows() / 2},
       {"use_clipped_linears", headers.tensors.contains("v.blk.0.attn_q.input_min")},
       {"standardize", headers.tensors.contains("v.std_bias")}});
}

struct Conversion {
  std::string_view architecture;
  std::string_view projector;
  std::string_view model_type;
  void (*finish)(Draft&);
};

constexpr Conversion kConversions[] = {
    {"llama", "idefics3", "smolvlm", finish_smolvlm},
    {"qwen2vl", "qwen2vl_merger", "qwen2_vl", finish_qwen2},
    {"qwen2vl", "qwen2.5vl_merger", "qwen2_5_vl", finish_qwen2_5},
    {"qwen3vl", "qwen3vl_merger", "qwen3_vl", finish_qwen3},
    {"qwen3vlmoe", "qwen3vl_merger", "qwen3_vl_moe", finish_qwen3},
    {"qwen35", "qwen3vl_merger", "qwen3_5", finish_qwen3_5},
    {"qwen35moe", "qwen3vl_merger", "qwen3_5_moe", finish_qwen3_5},
    {"gemma3", "gemma3", "gemma3", finish_gemma3},
    {"gemma4", "gemma4v", "gemma4", finish_gemma4},
};

const Conversion& find_conversion(const ModelHeaders& headers) {
  const auto projector = headers.vision.get(
      "clip.vision.projector_type", headers.vision.get<std::string>("clip.projector_type", "none"));
  for (const Conversion& known : kConversions) {
    if (known.architecture == headers.architecture() && known.projector == projector) return known;
  }
  headers.text.reject("general.architecture",
                      fmt::format("is {:?}, which is not supported with an mmproj of the type {:?}",
                                  headers.architecture(), projector));
}

}  // namespace

const TensorInfo& ModelHeaders::tensor(const std::string& name) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) (name.starts_with("v.") ? vision : text).reject(name, "is missing");
  return found->second;
}

Settings rebuild_settings(const ModelHeaders& headers) {
  const Conversion& conversion = find_conversion(headers);
  for (const std::string& key : headers.text.keys()) {
    // Such weights are rotated, and are right only with activations that are rotated too.
    if (key.find("hadamard") != std::string::npos) headers.text.reject(key, "is not supported");
  }
  Draft draft{headers,
              {{"model_type", conversion.model_type},
               {"tie_word_embeddings", !headers.tensors.contains("output.weight")}}};
  conversion.finish(draft);
  for (json* processor : {&draft.image, &draft.video}) {
    copy_keys(headers.vision, "clip.vision.",
              {{"image_mean", "image_mean"}, {"image_std", "image_std"}}, *processor);
  }
  draft.model["text_config"] = std::move(draft.text);
  draft.model["vision_config"] = std::move(draft.vision);
  return {std::move(draft.model),
          {{"image_processor", draft.image}, {"video_processor", draft.video}}};
}

}  // namespace stillframe::gguf
