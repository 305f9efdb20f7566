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

/// Puts weights on a platform. Each copy stands at one place in the checkpoint's tree of names, and
/// all copies keep one tally.
class Loader {
 public:
  /// `on_progress` is told bytes() after each tensor.
  Loader(Platform& platform, const Weights& weights,
         std::function<void(std::int64_t)> on_progress = {});

  /// Only counts bytes, so that a model's size is known before its weights are even downloaded.
  /// The layers that it builds cannot be run.
  static Loader measuring(Platform& platform);

  /// One level down: loader["layers"][3]["mlp"].
  Loader operator[](std::string_view name) const;
  Loader operator[](int index) const;

  Platform& platform() const;

  /// False while measuring.
  bool contains(std::string_view name) const;
  /// Reads from the checkpoint's file, so a layer must not hold it: see `keep`.
  MatrixSource source(std::string_view name, const std::vector<int>& shape) const;
  Tensor upload(const MatrixSource& values) const;
  std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) const;
  /// A copy in the host's memory, for a table that is read while the model runs, when its file may
  /// have changed. It is in bfloat16 if neither `precision` nor the platform calls for float32.
  MatrixSource keep(const MatrixSource& table, Precision precision) const;
  /// Marks a tensor that the checkpoint may hold and the model does not need.
  void ignore(std::string_view name) const;

  /// What has been loaded so far.
  std::int64_t bytes() const;
  /// The part of that which stays on the host, even if the platform has memory of its own.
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
