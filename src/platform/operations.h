#pragma once

// The arguments of a platform's operations.

#include <limits>
#include <span>

#include "platform/tensor.h"

namespace stillframe {

/// How coarsely a platform that quantizes may round the operands of a matrix product.
enum class Precision {
  kExact,   ///< Not at all.
  kFine,    ///< With a scale for each small group of inputs. Decoders need this.
  kCoarse,  ///< With much larger groups, which is faster, and enough for vision encoders.
};

struct EmbedOptions {
  /// At least the table's width. The columns beyond that are zero: text has no DeepStack features.
  int columns;
  float scale = 1;  ///< Multiplies the embeddings. Gemma's is the square root of its width.
};

enum class Activation {
  kNone,
  kGelu,       ///< x * Phi(x)
  kGeluTanh,   ///< GELU's approximation by tanh.
  kQuickGelu,  ///< x * sigmoid(1.702 x)
  kSilu,
  kReluSquared,
  kSigmoid,
  kTanh,
};

/// A linear layer's fused epilogue: y = activation(x W' + bias) * gate + residual. An empty tensor
/// is left out.
struct LinearOptions {
  Tensor bias{};  ///< [1, outputs]
  Activation activation = Activation::kNone;
  Tensor gate{};      ///< [rows, outputs]
  Tensor residual{};  ///< [rows, outputs]
};

/// y = gain * activation(clamp(scale * x, low, high)) * gate. That covers a scalar factor, a clamp
/// and soft capping.
struct ElementwiseOptions {
  float scale = 1;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  Activation activation = Activation::kNone;
  float gain = 1;
  Tensor gate{};  ///< As x, or empty.
};

/// Each row goes to the `top_k` experts with the highest logits, whose softmax weights the results.
struct ExpertOptions {
  int top_k;  ///< At most kMaxTopLogits.
  Activation activation;
  Tensor residual{};  ///< As x, or empty.
};

enum class NormKind {
  kRms,          ///< RMSNorm divides by the root mean square.
  kLayer,        ///< LayerNorm subtracts the mean first.
  kZeroCentred,  ///< RMSNorm that multiplies by 1 + weight: see `Platform::has_zero_centred_norm`.
};

/// A row that is wider than the weight is normalised in pieces of the weight's width. That serves
/// norms of each attention head (QK-norm), and Mamba's group norm.
struct NormOptions {
  NormKind kind;
  float epsilon;
  Tensor weight;  ///< [1, width]
  Tensor bias{};  ///< [1, width], or empty.
};

/// The KV cache is made of pages (vLLM's blocks) of this many slots. A slot holds one token's key
/// and value, and slot s lies in page s / kPageSize.
inline constexpr int kPageSize = 16;
inline constexpr int kMaxHeadSize = 512;

struct KvShape {
  int pages;
  int heads;
  int head_size;
  Precision precision = Precision::kExact;  ///< What attention over this store may round to.
};

/// The keys that one query attends to, both ends included, counted from the start of its sequence.
/// This one form of mask covers causal, sliding-window and bidirectional attention.
struct KeyRange {
  int first;
  int last;
};

/// The most rows in a step of speculative decoding. So few cost little more than one, since such a
/// step waits for its weights.
inline constexpr int kSpeculativeRows = 8;

/// The queries of one sequence, which are consecutive rows of the batch.
struct AttentionSequence {
  /// The page table (vLLM's block table): key k is in slot k % kPageSize of pages[k / kPageSize].
  /// Every key between the lowest and the highest visible one has been written. Earlier pages may
  /// hold anything.
  std::span<const int> pages;
  std::span<const KeyRange> visible;  ///< One for each query.
  /// Whether they are a decoded token and its draft, which should each get what they would alone.
  bool has_draft = false;
};

inline constexpr int kMaxStateSize = 256;

/// A recurrent layer keeps each sequence's state in one slot: for each head a matrix S,
/// [state_size, head_size], and the last inputs of the causal convolution. The names are Mamba-2's.
/// In the gated delta rule, a head is a value head, a group is a key head, and `state_size` is a
/// key's size.
struct StateShape {
  int slots;
  int heads;
  int head_size;
  int groups;  ///< Consecutive heads share one group's B and C.
  int state_size;
  int conv_kernel;  ///< Tokens that the convolution covers, the newest included.

  int inner_width() const { return heads * head_size; }
  /// The convolution's channels: x of each head, B of each group, and C of each group.
  int channels() const { return inner_width() + 2 * groups * state_size; }
};

/// For each token, x, B and C are silu(convolution), and dt = softplus(the token's dt + dt_bias).
/// Then S = exp(-dt * exp(A_log)) S + dt B x', and y = C' S + D * x.
struct ScanWeights {
  Tensor conv_weight;  ///< [conv_kernel, channels], for the oldest token first.
  Tensor conv_bias;    ///< [1, channels], or empty.
  Tensor dt_bias;      ///< [1, heads]
  Tensor A_log;        ///< [1, heads]
  Tensor D;            ///< [1, heads]
};

/// For each token, q, k and v are silu(convolution). Each head's q and k are scaled to length 1,
/// and q is then divided by sqrt(state_size). With the token's a and b:
///   S = exp(-softplus(a + dt_bias) * exp(A_log)) S,   S += sigmoid(b) k (v' - k' S),   y = q' S.
struct DeltaWeights {
  static constexpr float kEpsilon = 1e-6F;  ///< Added to the squared lengths of q and k.

  Tensor conv_weight;  ///< [conv_kernel, channels], for the oldest token first.
  Tensor dt_bias;      ///< [1, heads]
  Tensor A_log;        ///< [1, heads]
};

/// One sequence's consecutive rows of a batch. They start from the state in slot `from`, and leave
/// their final state in slot `to`, which may be the same. No other sequence of the batch reads or
/// writes a slot that is written.
struct ScanSequence {
  static constexpr int kBlank = -1;

  int rows;
  int from;  ///< Or kBlank, to start from a state of zeros.
  int to;
};

/// The most tokens that `Platform::top_logits` brings back for a row.
inline constexpr int kMaxTopLogits = 128;

struct TokenLogit {
  int token;
  float logit;
};

/// The higher logit comes first, and of equal logits the lower token id.
inline bool is_likelier(const TokenLogit& a, const TokenLogit& b) {
  return a.logit != b.logit ? a.logit > b.logit : a.token < b.token;
}

}  // namespace stillframe
