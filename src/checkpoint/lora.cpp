#include "checkpoint/lora.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.h"
#include "base/lazy.h"
#include "checkpoint/config.h"
#include "checkpoint/stored_tensor.h"
#include "checkpoint/tensor_names.h"

namespace stillframe {
namespace {

constexpr std::string_view kHead = "lm_head.weight";

void refuse_unsupported_settings(const Config& config) {
  if (const auto type = config.get<std::string>("peft_type"); type != "LORA") {
    config.reject("peft_type", fmt::format("is '{}', and only LORA is supported", type));
  }
  for (const char* key :
       {"alora_invocation_tokens", "arrow_config", "fan_in_fan_out", "layer_replication",
        "lora_bias", "target_parameters", "trainable_token_indices", "use_qalora"}) {
    const nlohmann::json* const value = config.raw(key);
    if (value != nullptr && *value != false && !value->empty())
      config.reject(key, "is not supported");
  }
  // Methods such as PiSSA take their starting point out of the base model's weights.
  const nlohmann::json* const start = config.raw("init_lora_weights");
  if (start != nullptr && start->is_string() && *start != "gaussian" && *start != "eva" &&
      *start != "orthogonal") {
    config.reject(
        "init_lora_weights",
        fmt::format("is {}, which changes the base model; save it as a plain LoRA", start->dump()));
  }
  for (const std::string& pattern : config.section("alpha_pattern").keys()) {
    if (pattern.find_first_of("\\^$*+?|()[{") == std::string::npos) continue;
    config.reject("alpha_pattern",
                  fmt::format("has {:?}, and only plain names are supported", pattern));
  }
}

/// PEFT wraps the model, and each layer that it adapts.
std::string unwrapped(std::string name) {
  for (const std::string_view wrapper : {"base_model.model.", "base_layer."}) {
    if (const std::size_t at = name.find(wrapper); at != std::string::npos)
      name.erase(at, wrapper.size());
  }
  return name;
}

/// W + scale * B A. With DoRA, each row is then scaled to the length that was learnt for it.
struct Update {
  std::vector<float> a;        ///< [rank, inputs]
  std::vector<float> b;        ///< [outputs, rank]
  std::vector<float> lengths;  ///< [outputs], or empty.
  float scale;

  void apply(std::size_t output, std::span<float> row) const {
    const std::size_t rank = a.size() / row.size();
    for (std::size_t k = 0; k < rank; ++k) {
      const float factor = scale * b[output * rank + k];
      for (std::size_t i = 0; i < row.size(); ++i) row[i] += factor * a[k * row.size() + i];
    }
    if (lengths.empty()) return;
    const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (float& weight : row) weight *= static_cast<float>(lengths[output] / length);
  }
};

class MergedWeights final : public Weights {
 public:
  MergedWeights(std::unique_ptr<Weights> base, const Repository& adapter)
      : base_(std::move(base)), config_(Config::load(adapter.get("adapter_config.json"))) {
    refuse_unsupported_settings(config_);
    for (const auto& [name, tensor] :
         open_safetensors_file(adapter.get("adapter_model.safetensors"))) {
      if (name.find("lora_embedding_") != std::string::npos)
        fail("{}: adapts the token embeddings, which is not supported", adapter.name());
      tensors_.emplace(short_name(unwrapped(name)), tensor);
    }
    if (tensors_.empty()) fail("{}: adapter_model.safetensors holds no tensors", adapter.name());
    adapter.mark_whole();
  }

  bool contains(const std::string& name) const override {
    return base_->contains(name) ||
           (short_name(name) == kHead && (find(name) != nullptr || replaced_embeddings()));
  }

  MatrixSource get(const std::string& name, const std::vector<int>& shape) const override {
    // An adapter may hold whole tensors too: modules_to_save, and biases.
    const StoredTensor* const whole = find(name);
    if (whole != nullptr) whole->require_shape(shape);
    const bool is_left_head = short_name(name) == kHead && !base_->contains(name);
    MatrixSource matrix =
        whole != nullptr
            ? whole->as_matrix()
            : base_->get(is_left_head ? replaced_embeddings().value_or(name) : name, shape);
    const std::optional<Factors> factors = find_factors(name);
    if (!factors) return matrix;

    const Lazy<Update> update = read_update(*factors, shape);
    return {matrix.rows, matrix.columns, [=](int row, std::span<float> out) {
              matrix.read(row, out);
              for (; !out.empty(); out = out.subspan(matrix.columns)) {
                update->apply(row++, out.first(matrix.columns));
              }
            }};
  }

  std::vector<std::string> names() const override {
    std::vector<std::string> names = base_->names();
    for (const auto& [key, tensor] : tensors_) names.push_back(unwrapped(tensor.name));
    return names;
  }

  std::vector<std::string> stored_as(const std::string& name) const override {
    std::vector<std::string> names = base_->stored_as(name);
    const Factors factors = find_factors(name).value_or(Factors{});
    for (const StoredTensor* tensor : {find(name), factors.a, factors.b, factors.lengths}) {
      if (tensor != nullptr) names.push_back(unwrapped(tensor->name));
    }
    return names;
  }

 private:
  struct Factors {
    const StoredTensor* a;
    const StoredTensor* b;
    const StoredTensor* lengths;
  };

  const StoredTensor* find(const std::string& name) const {
    const auto found = tensors_.find(short_name(name));
    return found == tensors_.end() ? nullptr : &found->second;
  }

  /// The name of the base's token embeddings, if the adapter has a copy of its own. Unless told to
  /// keep them tied, PEFT trains that copy alone, and a tied head keeps the base's matrix.
  std::optional<std::string> replaced_embeddings() const {
    if (config_.get("ensure_weight_tying", false)) return std::nullopt;
    for (const std::string& name : base_->names()) {
      if ((name.ends_with("embed_tokens.weight") || name.ends_with(".embeddings.weight")) &&
          find(name) != nullptr)
        return name;
    }
    return std::nullopt;
  }

  std::optional<Factors> find_factors(const std::string& name) const {
    const std::string module = module_of(name);
    const Factors factors{find(module + "lora_A.weight"), find(module + "lora_B.weight"),
                          find(module + "lora_magnitude_vector")};
    if (!name.ends_with(".weight") || factors.a == nullptr || factors.b == nullptr)
      return std::nullopt;
    return factors;
  }

  float read_alpha(const StoredTensor& a) const {
    const Config patterns = config_.section("alpha_pattern");
    for (const std::string& pattern : patterns.keys()) {
      if (a.name.ends_with(fmt::format(".{}.lora_A.weight", pattern)))
        return patterns.get<float>(pattern);
    }
    return config_.get("lora_alpha", 8.0F);
  }

  Lazy<Update> read_update(const Factors& factors, std::vector<int> shape) const {
    constexpr std::int64_t kMostRank = 1 << 16;
    const int rank = static_cast<int>(std::clamp<std::int64_t>(
        factors.a->shape.empty() ? 1 : factors.a->shape.front(), 1, kMostRank));
    // A convolution's B has more axes, each of length 1.
    std::vector<int> b_shape{shape.front(), rank};
    b_shape.resize(std::max(shape.size(), b_shape.size()), 1);
    factors.b->require_shape(b_shape);
    if (factors.lengths != nullptr) factors.lengths->require_shape({shape.front()});
    shape.front() = rank;
    factors.a->require_shape(shape);

    const auto divisor =
        static_cast<float>(config_.get("use_rslora", false) ? std::sqrt(rank) : rank);
    return Lazy<Update>([a = factors.a->as_matrix(), b = factors.b->as_matrix(),
                         scale = read_alpha(*factors.a) / divisor,
                         lengths = factors.lengths != nullptr
                                       ? factors.lengths->as_matrix().read_all()
                                       : std::vector<float>()] {
      return Update{a.read_all(), b.read_all(), lengths, scale};
    });
  }

  std::unique_ptr<Weights> base_;
  Config config_;
  TensorMap tensors_;  // By their short names.
};

}  // namespace

std::unique_ptr<Weights> with_lora(std::unique_ptr<Weights> base, const Repository& adapter) {
  return std::make_unique<MergedWeights>(std::move(base), adapter);
}

}  // namespace stillframe
