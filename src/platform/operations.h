#pragma once

// The arguments of a platform's operations.

#include <span>

#include "platform/tensor.h"

namespace stillframe {

/// How much rounding a product can take, on a platform that quantizes.
enum class Precision {
  kExact,   ///< None.
  kFine,    ///< A scale for each few inputs. Decoders need this.
  kCoarse,  ///< A scale for about a row: faster, and enough for vision encoders.
};

enum class Activation {
  kNone,
  kGelu,       ///< x * Phi(x)
  kGeluTanh,   ///< Its approximation by tanh.
  kQuickGelu,  ///< x * sigmoid(1.702 x)
  kSilu,
  kReluSquared,
};

/// y = activation(x W' + bias) * gate + residual. An empty tensor is left out.
struct LinearOptions {
  Tensor bias{};  ///< [1, outputs]
  Activation activation = Activation::kNone;
  Tensor gate{};      ///< [rows, outputs]
  Tensor residual{};  ///< [rows, outputs]
};

enum class NormKind {
  kRms,    ///< Divides by the root mean square.
  kLayer,  ///< Takes out the mean first.
};

/// A row that is wider than the weight is normalised in runs of its width: head by head, say.
struct NormOptions {
  NormKind kind;
  float epsilon;
  Tensor weight;  ///< [1, width]
  Tensor bias{};  ///< [1, width], or empty.
};

/// Keys and values are stored in pages of this many slots. Slot s lies in page s / kPageSize.
inline constexpr int kPageSize = 16;
inline constexpr int kMaxHeadSize = 256;

struct KvShape {
  int pages;
  int heads;
  int head_size;
  Precision precision = Precision::kExact;  ///< That attention over it can take.
};

/// The keys that one query sees, both ends included, counted from the start of its sequence. This
/// one form covers causal, sliding and two-way attention.
struct KeyRange {
  int first;
  int last;
};

/// The queries of one sequence, which are consecutive rows of the batch.
struct AttentionSequence {
  /// Key k is in slot k % kPageSize of pages[k / kPageSize]. Every key between the lowest and the
  /// highest visible one has been written.
  std::span<const int> pages;
  std::span<const KeyRange> visible;  ///< One to a query.
};

inline constexpr int kMaxStateSize = 256;

/// A Mamba-2 layer remembers each sequence in one slot: for each head a matrix S of
/// [state_size, head_size], and the last rows that its convolution was given.
struct StateShape {
  int slots;
  int heads;
  int head_size;
  int groups;  ///< Consecutive heads share one group's B and C.
  int state_size;
  int taps;  ///< Rows that the convolution covers, the newest included.

  int inner_width() const { return heads * head_size; }
  /// x of each head, B of each group, and C of each group.
  int channels() const { return inner_width() + 2 * groups * state_size; }
};

/// For each row: x, B and C are silu(convolution), and dt = softplus(the row's own + step_bias).
/// Then S = exp(-dt * exp(log_rates)) S + dt B x', and y = C' S + skip * x.
struct ScanWeights {
  Tensor taps;       ///< [taps, channels], for the oldest row first.
  Tensor bias;       ///< [1, channels], of the convolution, or empty.
  Tensor step_bias;  ///< [1, heads]
  Tensor log_rates;  ///< [1, heads]
  Tensor skip;       ///< [1, heads]
};

/// Consecutive rows of a batch, which continue the state in one slot and leave theirs in the same
/// or another. No other sequence of the batch uses a slot that is written.
struct ScanSequence {
  static constexpr int kBlank = -1;

  int rows;
  int from;  ///< Or kBlank, for a state of zeros.
  int to;
};

}  // namespace stillframe
