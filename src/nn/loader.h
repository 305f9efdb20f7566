#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/weights.h"
#include "platform/platform.h"

namespace stillframe::nn {

/// Loads a checkpoint's weights onto a platform. A loader stands for a prefix of tensor names, such
/// as "model.layers.3.", and all loaders that derive from one share its count of bytes.
class Loader {
 public:
  /// `on_progress` is called with bytes() after each tensor.
  Loader(Platform& platform, const Weights& weights,
         std::function<void(std::int64_t)> on_progress = {});

  /// Only counts bytes, so that a model's size is known before its weights are even downloaded.
  /// The layers that it builds cannot be run.
  static Loader measuring(Platform& platform);

  /// One level down: loader["layers"][3]["mlp"].
  Loader operator[](std::string_view name) const;
  Loader operator[](int index) const;

  Platform& platform() const;

  /// Always false for a loader that is only measuring.
  bool contains(std::string_view name) const;
  /// The result reads from the checkpoint's file, so a layer must not hold on to it.
  MatrixSource source(std::string_view name, const std::vector<int>& shape) const;
  Tensor upload(const MatrixSource& values) const;
  std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) const;
  std::unique_ptr<EmbeddingTable> load_embeddings(const MatrixSource& table) const;
  /// A float32 copy in the host's memory, for a table that the model's own code reads while it
  /// runs, by which time the file may have changed.
  MatrixSource copy_to_host(const MatrixSource& table) const;
  /// Marks a tensor that the checkpoint may hold and the model does not need.
  void ignore(std::string_view name) const;

  /// The memory taken by all that has been loaded so far.
  std::int64_t bytes() const;
  /// The part of `bytes` that stays on the host, even if the platform has memory of its own.
  std::int64_t host_bytes() const;
  std::int64_t parameters() const;
  /// The checkpoint's tensors that were neither asked for nor ignored.
  std::vector<std::string> unused() const;

 private:
  struct Tally;

  Loader(std::shared_ptr<Tally> tally, std::string prefix);

  std::shared_ptr<Tally> tally_;
  std::string prefix_;
};

}  // namespace stillframe::nn
