#include "checkpoint/gguf/gguf_weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/error.h"
#include "checkpoint/gguf/layouts.h"
#include "checkpoint/gguf/tensor_names.h"
#include "checkpoint/stored_tensor.h"
#include "checkpoint/tensor_names.h"

namespace stillframe::gguf {
namespace {

/// Two layers that read the same input, which some converters store as one.
struct Joined {
  std::string_view first;
  std::string_view second;
  std::string_view whole;
};

constexpr Joined kJoined[] = {{".attn_qkv.", ".attn_gate.", ".attn_qkv_gate."},
                              {".ssm_beta.", ".ssm_alpha.", ".ssm_beta_alpha."},
                              {".ffn_gate_exps.", ".ffn_up_exps.", ".ffn_gate_up_exps."}};
constexpr const char* kPatchWeight = "v.patch_embd.weight";
constexpr const char* kSecondFrameWeight = "v.patch_embd.weight.1";
constexpr const char* kRopeFactors = "rope_freqs.weight";

bool has_part(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

std::string with_part(std::string name, std::string_view part, std::string_view replacement) {
  return name.replace(name.find(part), part.size(), replacement);
}

/// Qwen's patch embedding is [width, 3, frames, size, size], and is stored as one tensor for each
/// frame.
MatrixSource interleave_frames(std::vector<MatrixSource> frames, int width) {
  const int plane = frames[0].columns * frames[0].columns;
  for (MatrixSource& frame : frames) frame = reshaped(std::move(frame), plane);
  std::vector<int> planes(6 * width);
  for (int i = 0; i < 6 * width; ++i) planes[i] = i % 2 * 3 * width + i / 2;
  return select_rows(stack(std::move(frames)), std::move(planes));
}

}  // namespace

GgufWeights::GgufWeights(std::string model, ModelHeaders headers, Files files)
    : model_(std::move(model)), headers_(std::move(headers)), files_(std::move(files)) {
  if (files_.empty()) return;
  for (const auto& [name, tensor] : headers_.tensors) {
    const File& file = *files_.at(tensor.file);
    if (tensor.offset + tensor.bytes() <= file.size()) continue;
    fail("{}: is cut off before the end of {:?}; delete it and download it again",
         file.path().string(), name);
  }
  if (headers_.architecture() == "gemma4") check_partial_rope();
}

MatrixSource GgufWeights::get(const std::string& name, const std::vector<int>& shape) const {
  if (!contains(name)) fail("{}: has no tensor for {} of shape {}", model_, name, shape);
  const bool has_rows = shape.size() > 1;
  const int rows = has_rows ? shape[0] : 1;
  const int columns =
      std::reduce(shape.begin() + (has_rows ? 1 : 0), shape.end(), 1, std::multiplies());
  const std::string converted = *converted_name(headers_, name);
  const std::optional<ExpertName> expert = parse_expert(name);
  const MatrixSource matrix =
      gather(converted, rows, expert ? std::optional(expert->index) : std::nullopt);
  // A convolution's axes may be grouped otherwise, but a plain matrix's may not.
  const bool is_plain = shape.size() == 2 && converted != kPatchWeight;
  if (std::int64_t{matrix.rows} * matrix.columns != std::int64_t{rows} * columns ||
      (is_plain && matrix.rows != rows)) {
    fail("{}: tensor {} has shape {}, but the model calls for {}; is the mmproj this model's own?",
         model_, converted, std::array{matrix.rows, matrix.columns}, shape);
  }
  return undo_conversion(headers_, converted, reshaped(matrix, columns));
}

std::vector<std::string> GgufWeights::names() const {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : headers_.tensors) {
    int layer = 0;
    if (name.starts_with("blk.")) std::from_chars(&name[4], name.data() + name.size(), layer);
    const bool is_for_sound = name.starts_with("a.") || name.starts_with("mm.a.");
    const bool is_checked = name == kRopeFactors && headers_.architecture() == "gemma4";
    if (layer < headers_.layers() && !is_for_sound && !is_checked) names.push_back(name);
  }
  return names;
}

std::vector<std::string> GgufWeights::stored_as(const std::string& name) const {
  const std::optional<std::string> converted = converted_name(headers_, name);
  return converted ? parts_of(*converted) : std::vector<std::string>();
}

std::vector<std::string> GgufWeights::parts_of(const std::string& name) const {
  const auto exists = [&](const std::string& part) { return headers_.tensors.contains(part); };
  if (name == kPatchWeight && exists(kSecondFrameWeight)) return {name, kSecondFrameWeight};
  if (exists(name)) return {name};
  std::vector<std::string> parts;
  if (name.starts_with("v.") && has_part(name, "_qkv.")) {
    parts = {with_part(name, "_qkv.", "_q."), with_part(name, "_qkv.", "_k."),
             with_part(name, "_qkv.", "_v.")};
  } else {
    for (const auto& [first, second, whole] : kJoined) {
      if (has_part(name, first)) parts = {with_part(name, first, whole)};
      if (has_part(name, second)) parts = {with_part(name, second, whole)};
    }
  }
  return std::ranges::all_of(parts, exists) ? parts : std::vector<std::string>();
}

MatrixSource GgufWeights::gather(const std::string& name, int rows,
                                 std::optional<int> expert) const {
  const std::vector<std::string> names = parts_of(name);
  std::vector<MatrixSource> parts;
  for (const std::string& part : names) {
    if (headers_.tensor(part).shape != headers_.tensor(names[0]).shape)
      fail("{}: {} and {} differ in shape", model_, part, names[0]);
    parts.push_back(stored(part));
  }
  if (names.size() == 2 && parts[0].rows == 3 * rows * parts[0].columns)
    return interleave_frames(std::move(parts), rows);
  MatrixSource matrix = stack(std::move(parts));
  if (expert) {
    const int experts = headers_.count("expert_count");
    matrix = rows_of(matrix, *expert * (matrix.rows / experts), matrix.rows / experts);
  }
  if (names.size() > 1 || names[0] == name || matrix.rows <= rows) return matrix;
  const bool is_second = std::ranges::any_of(
      kJoined, [&](const Joined& joined) { return has_part(name, joined.second); });
  return rows_of(matrix, is_second ? matrix.rows - rows : 0, rows);
}

MatrixSource GgufWeights::stored(const std::string& name) const {
  const TensorInfo& tensor = headers_.tensor(name);
  const auto file = files_.empty() ? nullptr : files_.at(tensor.file);
  return matrix_of_blocks(
      *tensor.type, tensor.rows(), tensor.columns(),
      [file, offset = tensor.offset](std::int64_t first, std::span<std::byte> out) {
        read_weight_bytes(*file, offset + first, out);
      });
}

// Only a tensor says how many pairs turn, and the config was made before it could be read.
void GgufWeights::check_partial_rope() const {
  const std::vector<float> divisors = stored(kRopeFactors).read_all();
  if (std::ranges::count(divisors, 1.0F) == std::ssize(divisors) / 4) return;
  fail("{}: {} must turn a quarter of each head, as in Gemma 4's releases", model_, kRopeFactors);
}

}  // namespace stillframe::gguf
