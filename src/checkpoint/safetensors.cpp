#include "checkpoint/safetensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "checkpoint/config.h"
#include "checkpoint/names.h"
#include "checkpoint/quantized/packed.h"
#include "checkpoint/quantized/scaled.h"
#include "checkpoint/stored_tensor.h"
#include "checkpoint/tensor_names.h"

namespace stillframe {
namespace {

constexpr const char* kSingleFile = "model.safetensors";
constexpr const char* kShardIndex = "model.safetensors.index.json";

class Safetensors final : public Weights {
 public:
  Safetensors(std::string model, TensorMap tensors, const QuantizationScheme& scheme)
      : model_(std::move(model)), tensors_(std::move(tensors)), scheme_(scheme) {}

  bool contains(const std::string& name) const override { return !stored_as(name).empty(); }

  MatrixSource get(const std::string& name, const std::vector<int>& shape) const override {
    if (tensors_.contains(name)) {
      const StoredTensor& tensor = tensors_.at(name);
      // The type is checked before the shape: for a quantized tensor it gives the clearer error.
      MatrixSource matrix = with_scale(tensor, find_scale(tensors_, name), scheme_);
      tensor.require_shape(shape);
      return matrix;
    }
    if (shape.size() == 2 && !packed_tensors(tensors_, name).empty()) {
      return unpack(tensors_, name, shape[0], shape[1], scheme_);
    }
    if (shape.size() == 2 && contains(name)) return get_stacked(*parse_expert(name), shape);
    fail("{}: has no tensor {} of shape {}", model_, name, shape);
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> names;
    names.reserve(tensors_.size());
    for (const auto& [name, tensor] : tensors_) {
      // These are for rounding activations and the KV cache, which a platform does its own way.
      const bool is_for_activations = std::ranges::any_of(
          std::array{".input_scale", ".input_zero_point", ".q_scale", ".k_scale", ".v_scale",
                     ".q_zero_point", ".k_zero_point", ".v_zero_point"},
          [&](const char* suffix) { return name.ends_with(suffix); });
      if (!is_for_activations) names.push_back(name);
    }
    return names;
  }

  std::vector<std::string> stored_as(const std::string& name) const override {
    if (tensors_.contains(name)) return scaled_tensors(tensors_, name);
    std::vector<std::string> packed = packed_tensors(tensors_, name);
    const std::optional<ExpertName> expert = parse_expert(name);
    return packed.empty() && expert ? scaled_tensors(tensors_, stack_of(*expert)) : packed;
  }

 private:
  static std::string stack_of(const ExpertName& expert) {
    return expert.prefix + (expert.projection == "down_proj" ? "down_proj" : "gate_up_proj");
  }

  /// All experts of a layer may be in two tensors: gate_up_proj, [experts, 2 * hidden, width], and
  /// down_proj, [experts, width, hidden]. Qwen3-VL was published with each matrix transposed.
  MatrixSource get_stacked(const ExpertName& expert, const std::vector<int>& shape) const {
    const bool is_down = expert.projection == "down_proj";
    const int width = shape[is_down ? 0 : 1];
    const int hidden = shape[is_down ? 1 : 0];
    // A square matrix does not show its orientation, but then the other one does.
    const auto telling =
        tensors_.find(expert.prefix + (width == hidden ? "gate_up_proj" : "down_proj"));
    const bool is_transposed = telling != tensors_.end() && telling->second.shape.size() == 3 &&
                               (telling->second.shape[1] == width) == (width == hidden);

    const std::string name = stack_of(expert);
    const StoredTensor tensor = tensors_.at(name)[expert.index];
    std::optional<StoredTensor> scale = find_scale(tensors_, name);
    if (scale) scale = (*scale)[expert.index];
    MatrixSource matrix = with_scale(tensor, scale, scheme_);
    std::vector wanted{(is_down ? 1 : 2) * shape[0], shape[1]};
    if (is_transposed) std::ranges::reverse(wanted);
    tensor.require_shape(wanted);
    if (is_transposed) matrix = transposed(std::move(matrix));
    return rows_of(std::move(matrix), expert.projection == "up_proj" ? hidden : 0, shape[0]);
  }

  std::string model_;
  TensorMap tensors_;
  QuantizationScheme scheme_;
};

std::set<std::string> shards_in(const Config& index) {
  const Config shard_of = index.section("weight_map");
  std::set<std::string> shards;
  for (const std::string& name : shard_of.keys()) {
    const auto shard = shard_of.get<std::string>(name);
    if (!is_inner_path(shard)) {
      index.reject("weight_map", fmt::format("must name files inside the model, not {:?}", shard));
    }
    shards.insert(shard);
  }
  if (shards.empty()) index.reject("weight_map", "is missing or empty");
  return shards;
}

TensorMap open_shards(const Repository& repository, const Config& index) {
  const Config shard_of = index.section("weight_map");
  // Each shard's own header lists its tensors. The index decides only when a name is in several.
  TensorMap tensors;
  for (const std::string& shard : shards_in(index)) {
    for (auto& [name, tensor] : open_safetensors_file(repository.get(shard))) {
      if (!tensors.contains(name) || shard_of.find<std::string>(name) == shard) {
        tensors.insert_or_assign(name, std::move(tensor));
      }
    }
  }
  return tensors;
}

TensorMap open_tensors(const Repository& repository) {
  if (const auto single = repository.find(kSingleFile)) return open_safetensors_file(*single);
  if (const auto index = repository.find(kShardIndex)) {
    return open_shards(repository, Config::load(*index));
  }
  for (const char* pickle : {"pytorch_model.bin", "pytorch_model.bin.index.json"}) {
    if (repository.contains(pickle)) {
      fail("{}: has its weights only as {}; save them as safetensors to load them here",
           repository.name(), pickle);
    }
  }
  // This lets the repository word the error, since it knows if the file is absent or unreachable.
  return open_safetensors_file(repository.get(kSingleFile));
}

}  // namespace

std::set<std::string> weight_files(const Repository& repository) {
  if (repository.contains(kSingleFile)) return {kSingleFile};
  const auto index = repository.find(kShardIndex);
  return index ? shards_in(Config::load(*index)) : std::set<std::string>();
}

std::set<std::string> list_tensors(const Repository& repository) {
  std::vector<std::string> names;
  if (repository.contains(kSingleFile)) {
    names =
        list_safetensors_header(std::bind_front(&Repository::read_start, &repository, kSingleFile),
                                fmt::format("{}: {}", repository.name(), kSingleFile));
  } else if (const auto index = repository.find(kShardIndex)) {
    names = Config::load(*index).section("weight_map").keys();
  }
  return {names.begin(), names.end()};
}

std::unique_ptr<Weights> open_safetensors(const Repository& repository,
                                          const QuantizationScheme& scheme) {
  TensorMap tensors = open_tensors(repository);
  repository.mark_whole();
  return std::make_unique<Safetensors>(repository.name(), std::move(tensors), scheme);
}

}  // namespace stillframe
