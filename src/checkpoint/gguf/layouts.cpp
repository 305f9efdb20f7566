#include "checkpoint/gguf/layouts.h"

#include <cmath>

#include "base/indices.h"

namespace stillframe::gguf {
namespace {

/// For `count` entries whose last are [outer, inner, run], where the converter swapped the first
/// two axes: the place that it gave each. Those before stay where they were.
std::vector<int> swapped_places(int count, int outer, int inner, int run) {
  std::vector<int> places = indices_below(count);
  const std::int64_t first = count - std::int64_t{outer} * inner * run;
  for (int i = 0; first >= 0 && i < count - first; ++i) {
    const int block = i / run;
    places[first + i] =
        static_cast<int>(first) + (block % inner * outer + block / inner) * run + i % run;
  }
  return places;
}

/// ggml's RoPE pairs neighbours, where transformers pairs the two halves of a head.
MatrixSource undo_llama(const ModelHeaders& headers, std::string_view name, MatrixSource matrix) {
  const bool is_query = name.ends_with(".attn_q.weight");
  if (!is_query && !name.ends_with(".attn_k.weight")) return matrix;
  const int size = std::max(
      matrix.rows / headers.count(is_query ? "attention.head_count" : "attention.head_count_kv"),
      1);
  const std::vector<int> within = swapped_places(size, 2, size / 2, 1);
  std::vector<int> rows = indices_below(matrix.rows - matrix.rows % size);
  for (int& row : rows) row += within[row % size] - row % size;
  return select_rows(std::move(matrix), std::move(rows));
}

/// The value heads that share a key head are neighbours in transformers, and a stride apart in
/// ggml.
MatrixSource undo_linear_attention(const ModelHeaders& headers, std::string_view name,
                                   MatrixSource matrix) {
  const int key_heads = headers.count("ssm.group_count");
  const int value_heads = headers.count("ssm.time_step_rank");
  const int head_size = headers.count("ssm.inner_size") / value_heads;
  const auto places = [&](int count, int run) {
    return swapped_places(count, key_heads, value_heads / key_heads, run);
  };
  const std::string_view part = name.substr(name.find('.', name.find('.') + 1) + 1);
  if (part == "attn_qkv.weight" || part == "attn_gate.weight" || part == "ssm_conv1d.weight") {
    return select_rows(matrix, places(matrix.rows, head_size));
  }
  if (part == "ssm_alpha.weight" || part == "ssm_beta.weight")
    return select_rows(matrix, places(matrix.rows, 1));
  if (part == "ssm_out.weight") return permute_columns(matrix, places(matrix.columns, head_size));
  if (part == "ssm_a")
    matrix = transformed(std::move(matrix), [](float a) { return std::log(-a); });
  return part == "ssm_a" || part == "ssm_dt.bias"
             ? permute_columns(matrix, places(matrix.columns, 1))
             : matrix;
}

}  // namespace

MatrixSource undo_conversion(const ModelHeaders& headers, std::string_view name,
                             MatrixSource matrix) {
  const std::string architecture = headers.architecture();
  const bool is_qwen3_5 = architecture.starts_with("qwen35");
  if (architecture == "gemma4" && name == "v.patch_embd.weight") {
    return permute_columns(matrix, swapped_places(matrix.columns, matrix.columns / 3, 3, 1));
  }
  if (name.starts_with("v.")) return matrix;
  // These families multiply by 1 + weight, and the converter has added the 1.
  if ((is_qwen3_5 || architecture == "gemma3") && name.ends_with("norm.weight") &&
      !name.ends_with("ssm_norm.weight")) {
    return transformed(std::move(matrix), [](float weight) { return weight - 1; });
  }
  if (architecture == "llama") return undo_llama(headers, name, std::move(matrix));
  return is_qwen3_5 ? undo_linear_attention(headers, name, std::move(matrix)) : matrix;
}

}  // namespace stillframe::gguf
