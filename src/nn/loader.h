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

struct LoadOptions {
  /// Only counts bytes, so that with dummy weights a model's size is known before its own are even
  /// downloaded. The layers that it builds cannot be run.
  bool only_measures = false;
  bool rounds_decoder_to_4_bits = false;
  std::function<void(std::int64_t)> on_progress{};  ///< Takes Loader::bytes() after each tensor.
};

/// Loads a checkpoint's weights onto a platform. A loader stands for a prefix of tensor names, such
/// as "model.layers.3.", and all loaders that derive from one share its count of bytes.
class Loader {
 public:
  Loader(Platform& platform, const Weights& weights, LoadOptions options = {});

  /// One level down: loader["layers"][3]["mlp"].
  Loader operator[](std::string_view name) const;
  Loader operator[](int index) const;
  /// ["layers"][index] of a decoder. Only below this are weights ever rounded to 4 bits.
  Loader decoder_layer(int index) const;

  Platform& platform() const;

  /// Always false for a loader that is only measuring.
  bool contains(std::string_view name) const;
  /// The result reads from the checkpoint's file, so a layer must not hold on to it.
  MatrixSource source(std::string_view name, const std::vector<int>& shape) const;
  /// A tensor with no axes that is the bound of a clamp, and so may be infinite.
  float bound(std::string_view name) const;
  Tensor upload(const MatrixSource& values) const;
  std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) const;
  std::unique_ptr<PackedExperts> pack(ExpertSources experts, Precision precision) const;
  std::unique_ptr<EmbeddingTable> load_embeddings(const MatrixSource& table) const;
  /// A float32 copy in the host's memory, for a table that the model's own code reads while it
  /// runs, by which time the file may have changed.
  MatrixSource copy_to_host(const MatrixSource& table) const;
  /// Marks a tensor that the checkpoint may hold and the model does not need.
  void ignore(std::string_view name) const;
  /// Likewise for all tensors below this loader.
  void ignore_all() const;

  /// The memory taken by all that has been loaded so far.
  std::int64_t bytes() const;
  /// The part of `bytes` that stays on the host, even if the platform has memory of its own.
  std::int64_t host_bytes() const;
  std::int64_t parameters() const;
  /// The checkpoint's tensors that were neither asked for nor ignored.
  std::vector<std::string> unused() const;

 private:
  struct Tally;

  /// Notes the stored tensors behind this one as used, and returns its full name.
  std::string use(std::string_view name) const;
  /// The weights, rounded to 4 bits if the options ask for that here.
  MatrixSource as_packed(const MatrixSource& weights, Precision precision) const;

  std::shared_ptr<Tally> tally_;
  std::string prefix_;
  bool is_in_decoder_layer_ = false;
};

}  // namespace stillframe::nn
