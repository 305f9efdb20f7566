#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/matrix_source.h"
#include "platform/operations.h"
#include "platform/tensor.h"

namespace stillframe {

/// A linear layer's weights, in the format that its platform multiplies fastest.
class PackedMatrix {
 public:
  virtual ~PackedMatrix() = default;
};

/// A linear layer's weights, and its bias or an empty tensor.
struct PackedLayer {
  const PackedMatrix* weights = nullptr;
  Tensor bias{};
};

/// An MLP: down(activation(activated(x)) * gate(x)). In transformers' gated MLPs, `activated` is
/// gate_proj and `gate` is up_proj.
struct MlpLayers {
  PackedLayer activated;
  Activation activation;
  PackedLayer gate{};  ///< Without weights, if it is not gated.
  PackedLayer down;
};

/// One expert of a mixture: scale * down(activation(gate(x)) * up(x)).
struct ExpertSource {
  MatrixSource gate;
  MatrixSource up;
  MatrixSource down;
  float scale = 1;
};

struct ExpertSources {
  std::vector<ExpertSource> routed;  ///< All of one shape.
  /// It takes every row, weighted by the sigmoid of the row's last logit. Its scale is 1.
  std::optional<ExpertSource> shared{};
};

/// The weights of a mixture of experts. They take what `pack` would take for each matrix.
class PackedExperts {
 public:
  virtual ~PackedExperts() = default;
};

/// A decoder's token embeddings, wherever its platform looks them up.
class EmbeddingTable {
 public:
  virtual ~EmbeddingTable() = default;
};

/// One layer of a paged KV cache, in the layout that its platform's attention reads fastest.
class KvStore {
 public:
  virtual ~KvStore() = default;
};

/// One recurrent layer's state, with a slot for each sequence.
class StateStore {
 public:
  virtual ~StateStore() = default;
};

/// A platform's compute type: the least precise one that any of its operations uses.
enum class DType { kFloat32, kBfloat16, kInt8 };

struct DeviceMemory {
  std::int64_t total;
  std::int64_t free;
};

/// What a platform holds beyond the objects that it is asked for.
struct Overhead {
  std::int64_t scratch_bytes = 0;  ///< Where its tensors are.
  std::int64_t host_bytes = 0;
};

struct TableFootprint {
  std::int64_t bytes;
  bool is_on_host;  ///< In the host's memory, even if the platform has memory of its own.
};

/// A compute back end: everything that a device must offer to run a model. Operations are few and
/// coarse, so that each can be one fused kernel. They take only objects that this platform made,
/// and are called from one thread at a time. They take effect in order, but any that returns
/// nothing to the host may return before its work is done.
class Platform {
 public:
  virtual ~Platform() = default;

  /// Shown to users: "cpu (int8, avx512-vnni, 8 threads)".
  virtual std::string description() const = 0;
  virtual DType dtype() const { return DType::kFloat32; }

  /// A platform that computes nothing, but refuses and warns as this one would, so that a model can
  /// be checked before its weights are read. Null if this platform supports every operation.
  virtual std::unique_ptr<Platform> for_dry_run() const { return nullptr; }

  // ---- Memory planning ----

  /// Empty if the platform computes in the host's memory.
  virtual std::optional<DeviceMemory> own_memory() const { return std::nullopt; }
  virtual Overhead overhead() const { return {}; }
  /// The memory that `pack` will take. It reads none of the weights.
  virtual std::int64_t packed_bytes(const MatrixSource& weights, Precision precision) const = 0;
  virtual TableFootprint embedding_footprint(int vocabulary, int width) const = 0;
  virtual std::int64_t kv_bytes(KvShape shape) const = 0;
  /// A driver may bound the size of one store, however much memory is free.
  virtual std::optional<std::int64_t> max_kv_bytes() const { return std::nullopt; }
  virtual std::int64_t state_bytes(StateShape shape) const = 0;

  /// Caps the workspace, which is the pool that activations are recycled through, at `bytes` beyond
  /// the tensors that exist now. It grows past that only while more is in use at once.
  virtual void limit_workspace(std::int64_t bytes) = 0;

  // ---- Steps ----

  /// These two bracket the operations of one engine step. A graph library records them in between,
  /// and launches them at the end. A download within a step still sees all earlier operations.
  virtual void begin_step() {}
  /// May return before the step's work is done.
  virtual void end_step() {}
  /// Waits until the work of all earlier calls is done.
  virtual void synchronize() {}

  // ---- Moving data ----

  virtual Tensor upload(std::span<const float> values, int columns) = 0;
  /// out: [rows, columns]
  virtual void download_to(const Tensor& x, std::span<float> out) = 0;
  std::vector<float> download(const Tensor& x) {
    std::vector<float> values(static_cast<std::size_t>(x.rows()) * x.columns());
    download_to(x, values);
    return values;
  }

  /// A contiguous copy of exactly the tensor's size, outside the workspace, for embeddings that
  /// outlive a step. Unlike other tensors, it and its views may be dropped on any thread, at any
  /// time before the platform is destroyed.
  virtual Tensor keep(const Tensor& x) = 0;

  /// The given rows of `x`, in the given order.
  virtual Tensor gather(const Tensor& x, std::span<const int> rows) = 0;
  /// Writes row i of `values` over row rows[i] of `x`. No row is given twice.
  virtual void scatter(const Tensor& x, std::span<const int> rows, const Tensor& values) = 0;
  /// A new tensor with the parts one below another.
  virtual Tensor concat_rows(std::span<const Tensor> parts) = 0;
  /// A new tensor with the parts side by side.
  virtual Tensor join_columns(std::span<const Tensor> parts) = 0;

  // ---- Layers ----

  /// table: [vocabulary, width]. It is copied, since its file may change while the model runs.
  virtual std::unique_ptr<EmbeddingTable> load_embeddings(const MatrixSource& table) = 0;
  /// Embedding lookup. Returns [tokens, options.columns].
  virtual Tensor embed(const EmbeddingTable& table, std::span<const int> tokens,
                       const EmbedOptions& options) = 0;

  /// weights: [outputs, inputs]. A platform that quantizes should keep their grid, if they have
  /// one.
  virtual std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) = 0;
  virtual Tensor linear(const Tensor& x, const PackedMatrix& weights,
                        const LinearOptions& options) = 0;
  /// residual + mlp(x), where the residual may be empty. A platform may fuse the layers.
  virtual Tensor mlp(const Tensor& x, const MlpLayers& layers, const Tensor& residual) {
    const auto& [activated, activation, gate, down] = layers;
    const Tensor hidden =
        linear(x, *activated.weights,
               {.bias = activated.bias,
                .activation = activation,
                .gate = gate.weights ? linear(x, *gate.weights, {.bias = gate.bias}) : Tensor()});
    return linear(hidden, *down.weights, {.bias = down.bias, .residual = residual});
  }
  virtual std::unique_ptr<PackedExperts> pack_experts(const ExpertSources& experts,
                                                      Precision precision) = 0;
  /// A mixture of experts. logits: [rows, experts], from the router. Returns [rows, x's columns].
  virtual Tensor routed_experts(const Tensor& x, const Tensor& logits, const PackedExperts& experts,
                                const ExpertOptions& options) = 0;

  virtual Tensor add(const Tensor& x, const Tensor& y) = 0;
  virtual Tensor elementwise(const Tensor& x, const ElementwiseOptions& options) = 0;
  /// RMSNorm or LayerNorm.
  virtual Tensor normalize(const Tensor& x, const NormOptions& options) = 0;
  /// Only a platform whose tensors would round 1 + weight needs NormKind::kZeroCentred.
  virtual bool has_zero_centred_norm() const { return false; }
  /// The sum of the squares of each row: [rows, 1].
  virtual Tensor squared_norms(const Tensor& x) = 0;

  /// Rotary position embedding, in place, in the "rotate half" form of transformers: angle i turns
  /// elements i and i + head_size / 2 of each head. x: [rows, heads * head_size]. A row of
  /// `rotations` holds head_size / 2 cosines, and then as many sines.
  virtual void rope(const Tensor& x, const Tensor& rotations) = 0;

  virtual std::unique_ptr<KvStore> make_kv_store(KvShape shape) = 0;
  /// keys, values: [slots.size(), heads * head_size]
  virtual void write_kv(KvStore& store, const Tensor& keys, const Tensor& values,
                        std::span<const int> slots) = 0;
  /// Paged attention: softmax(scale * q k') v, over the keys and values in `store`.
  /// queries: [rows, query_heads * head_size], the sequences one after another. Consecutive query
  /// heads share one of the store's heads (grouped-query attention).
  virtual Tensor paged_attention(const Tensor& queries, const KvStore& store,
                                 std::span<const AttentionSequence> sequences, float scale) = 0;

  virtual std::unique_ptr<StateStore> make_state_store(StateShape shape) = 0;
  /// Mamba-2's causal convolution and selective scan. x: [rows, channels + heads], the sequences
  /// one after another, with each head's dt in the last columns. Returns [rows, inner_width].
  virtual Tensor selective_scan(const Tensor& x, const ScanWeights& weights, StateStore& store,
                                std::span<const ScanSequence> sequences) = 0;
  /// The causal convolution and the gated delta rule. x: [rows, channels], with q of each group, k
  /// of each group and v of each head. gates: [rows, 2 * heads], with each head's a and then each
  /// head's b. Returns [rows, inner_width].
  virtual Tensor gated_delta_rule(const Tensor& x, const Tensor& gates, const DeltaWeights& weights,
                                  StateStore& store, std::span<const ScanSequence> sequences) = 0;

  /// Copies to the host only the top-k and the log-sum-exp of `logits`, [rows, vocabulary], which
  /// is all that sampling usually needs.
  ///
  /// `top`, [rows, k], gets each row's k likeliest tokens in the order of
  /// `is_likelier`, where 1 <= k <= min(vocabulary, kMaxTopLogits). `log_sum_exps`, [rows], gets
  /// each row's log-sum-exp. If a row holds a NaN or an infinity, its log-sum-exp is not finite and
  /// its part of `top` is undefined.
  virtual void top_logits(const Tensor& logits, std::span<TokenLogit> top,
                          std::span<float> log_sum_exps) = 0;
};

}  // namespace stillframe
