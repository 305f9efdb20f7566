#pragma once

// The way into checkpoint/, which finds a model's files and reads them. Whatever form a model is
// stored in, a `Checkpoint` shows it as transformers would have saved it. `Config` reads its JSON.

#include <memory>
#include <optional>

#include "checkpoint/gguf/gguf_model.h"
#include "checkpoint/quantized/scheme.h"
#include "checkpoint/tracked_repository.h"
#include "checkpoint/weights.h"

namespace stillframe {

struct CheckpointOptions {
  RepositoryOptions repository{};
  std::optional<std::string> lora{};
  std::optional<std::string> mmproj{};
};

class Checkpoint {
 public:
  /// Refuses a form that cannot be read, and downloads no weights but an adapter's.
  Checkpoint(const std::string& model, const CheckpointOptions& options);

  /// config.json, tokenizer.json and their like.
  const Repository& files() const;

  /// Downloads them if need be.
  std::unique_ptr<Weights> open_weights() const;
  /// Random weights that take as much memory as the real ones, which need not be here.
  std::unique_ptr<Weights> dummy_weights() const;

  /// A digest of every file that shapes an answer. It reads all weights that are in a local folder.
  Digest fingerprint() const;
  /// The folders of the files that have been read so far.
  std::set<std::filesystem::path> folders() const;

 private:
  std::unique_ptr<Weights> with_adapter(std::unique_ptr<Weights> weights) const;

  std::unique_ptr<const TrackedRepository> repository_;
  std::unique_ptr<const GgufModel> gguf_;  // Null for safetensors.
  QuantizationScheme scheme_;
  std::unique_ptr<const TrackedRepository> adapter_;
};

}  // namespace stillframe
