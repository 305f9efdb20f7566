#include "checkpoint/checkpoint.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/gguf/gguf_files.h"
#include "checkpoint/lora.h"
#include "checkpoint/quantized/packed.h"
#include "checkpoint/random_weights.h"
#include "checkpoint/safetensors.h"
#include "checkpoint/tensor_names.h"
#include "checkpoint/unsupported.h"

namespace stillframe {
namespace {

/// Quantizers leave some layers out, and only the tensors' names say reliably which.
RandomWeights::GroupSizes packed_layers(const Repository& repository, int group_size) {
  std::set<std::string> stored;
  for (const std::string& name : list_tensors(repository)) stored.insert(short_name(name));
  return [=](const std::string& name, const std::vector<int>& shape) -> std::optional<int> {
    const std::string module = module_of(short_name(name));
    const auto is_stored = [&](const char* part) { return stored.contains(module + part); };
    // A folder of settings alone is taken to have the usual choice: the decoder's layers.
    const bool is_packed = stored.empty() ? module.starts_with("layers.")
                                          : std::ranges::any_of(kPackedWeightNames, is_stored);
    return is_packed ? std::optional(std::min(group_size, shape[1])) : std::nullopt;
  };
}

}  // namespace

Checkpoint::Checkpoint(const std::string& model, const CheckpointOptions& options) {
  const GgufName name = GgufName::parse(model);
  repository_ =
      std::make_unique<TrackedRepository>(open_repository(name.repository, options.repository));
  if (const auto files = choose_gguf_files(*repository_, name, options.mmproj)) {
    gguf_ = std::make_unique<GgufModel>(model, *repository_, *files);
  } else {
    if (options.mmproj) fail_option("mmproj", "is only for a model in GGUF");
    refuse_unsupported_files(*repository_);
    scheme_ = QuantizationScheme::read(*repository_);
  }
  if (!options.lora) return;
  adapter_ = std::make_unique<TrackedRepository>(
      open_repository(*options.lora, {.on_progress = options.repository.on_progress}));
  with_adapter(std::make_unique<RandomWeights>());  // To refuse a bad one now.
}

const Repository& Checkpoint::files() const {
  if (gguf_) return *gguf_;
  return *repository_;
}

std::unique_ptr<Weights> Checkpoint::open_weights() const {
  return with_adapter(gguf_ ? gguf_->open_weights() : open_safetensors(*repository_, scheme_));
}

std::unique_ptr<Weights> Checkpoint::dummy_weights() const {
  RandomWeights::GroupSizes group_sizes;
  if (gguf_) group_sizes = std::bind_front(&GgufModel::group_size, gguf_.get());
  if (scheme_.is_4_bit) group_sizes = packed_layers(*repository_, scheme_.group_size);
  return with_adapter(std::make_unique<RandomWeights>(std::move(group_sizes)));
}

Digest Checkpoint::fingerprint() const {
  const Digest own =
      repository_->fingerprint(gguf_ ? gguf_->weight_files() : weight_files(*repository_));
  return adapter_ ? Hasher().add(own).add(adapter_->fingerprint({})).finish() : own;
}

std::set<std::filesystem::path> Checkpoint::folders() const {
  std::set<std::filesystem::path> folders;
  for (const TrackedRepository* repository : {repository_.get(), adapter_.get()}) {
    if (repository == nullptr) continue;
    for (const auto& path : repository->paths())
      folders.insert(std::filesystem::absolute(path).parent_path());
  }
  return folders;
}

std::unique_ptr<Weights> Checkpoint::with_adapter(std::unique_ptr<Weights> weights) const {
  return adapter_ ? with_lora(std::move(weights), *adapter_) : std::move(weights);
}

}  // namespace stillframe
