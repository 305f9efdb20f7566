#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/matrix_source.h"
#include "platform/operations.h"
#include "platform/tensor.h"

namespace stillframe {

/// A layer's weights, in the format that its platform multiplies fastest.
class PackedMatrix {
 public:
  virtual ~PackedMatrix() = default;
};

/// One layer's pages of keys and values, in the layout that its platform attends over fastest.
class KvStore {
 public:
  virtual ~KvStore() = default;
};

/// One Mamba-2 layer's slots of recurrent state.
class StateStore {
 public:
  virtual ~StateStore() = default;
};

/// The coarsest numbers that a platform computes in.
enum class DType { kFloat32, kBfloat16, kInt8 };

struct DeviceMemory {
  std::int64_t total;
  std::int64_t free;
};

/// Everything a device must offer to run a model. Operations are few and coarse, so that each can
/// be one fused kernel. They take only objects that this platform made, from one thread at a time.
class Platform {
 public:
  virtual ~Platform() = default;

  /// For people: "cpu (int8, avx512-vnni, 8 threads)".
  virtual std::string description() const = 0;
  virtual DType dtype() const { return DType::kFloat32; }

  /// A stand-in that computes nothing, but refuses and warns as this platform would. Null if this
  /// one can do everything.
  virtual std::unique_ptr<Platform> for_dry_run() const { return nullptr; }

  /// Nothing if it uses the host's.
  virtual std::optional<DeviceMemory> own_memory() const { return std::nullopt; }
  virtual std::int64_t packed_bytes(int outputs, int inputs, Precision precision) const = 0;
  virtual std::int64_t kv_bytes(KvShape shape) const = 0;
  virtual std::int64_t state_bytes(StateShape shape) const = 0;

  /// From now on, memory that is kept for activations stays within `bytes` beyond the tensors that
  /// exist now, unless more is in use at once.
  virtual void limit_workspace(std::int64_t bytes) = 0;

  /// `linear`, `attend` and `scan` call this as they start, and every few milliseconds while they
  /// last, on their caller's thread. It may run other operations meanwhile, or throw to abandon
  /// this one.
  virtual void set_interlude(std::function<void()> interlude) = 0;

  virtual Tensor upload(std::span<const float> values, int columns) = 0;
  /// out: [rows, columns]
  virtual void download_to(const Tensor& x, std::span<float> out) = 0;
  std::vector<float> download(const Tensor& x) {
    std::vector<float> values(static_cast<std::size_t>(x.rows()) * x.columns());
    download_to(x, values);
    return values;
  }
  /// The given rows of `x`, in the given order.
  virtual Tensor gather(const Tensor& x, std::span<const int> rows) = 0;
  /// Writes row i of `values` over row rows[i] of `x`. No row is given twice.
  virtual void scatter(const Tensor& x, std::span<const int> rows, const Tensor& values) = 0;
  /// The parts side by side.
  virtual Tensor join_columns(std::span<const Tensor> parts) = 0;
  virtual Tensor add(const Tensor& x, const Tensor& y) = 0;

  /// weights: [outputs, inputs]
  virtual std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) = 0;
  virtual Tensor linear(const Tensor& x, const PackedMatrix& weights,
                        const LinearOptions& options) = 0;

  virtual Tensor normalize(const Tensor& x, const NormOptions& options) = 0;

  /// Rotary position embedding, in place. x: [rows, heads * head_size]. A row of `rotations` holds
  /// head_size / 2 cosines and then their sines; angle i turns elements i and i + head_size / 2.
  virtual void rope(const Tensor& x, const Tensor& rotations) = 0;

  virtual std::unique_ptr<KvStore> make_kv_store(KvShape shape) = 0;
  /// keys, values: [slots.size(), heads * head_size]
  virtual void write_kv(KvStore& store, const Tensor& keys, const Tensor& values,
                        std::span<const int> slots) = 0;
  /// softmax(scale * q k') v. queries: [rows, query_heads * head_size], the sequences one after the
  /// other. Consecutive query heads share one of the store's heads.
  virtual Tensor paged_attention(const Tensor& queries, const KvStore& store,
                                 std::span<const AttentionSequence> sequences, float scale) = 0;

  virtual std::unique_ptr<StateStore> make_state_store(StateShape shape) = 0;
  /// Mamba-2's causal convolution and selective scan. x: [rows, channels + heads], the sequences
  /// one after the other, with each head's dt last. Returns [rows, inner_width].
  virtual Tensor selective_scan(const Tensor& x, const ScanWeights& weights, StateStore& store,
                                std::span<const ScanSequence> sequences) = 0;
};

}  // namespace stillframe
