#pragma once

// The arguments of a platform's operations.

#include <span>

#include "platform/tensor.h"

namespace stillframe {

/// How much rounding a product can take, on a platform that quantizes.
enum class Precision {
  kExact,   ///< None.
  kFine,    ///< A scale for each few inputs. Decoders need this.
  kCoarse,  ///< A scale for about a row: faster, and enough for vision towers.
};

enum class Activation {
  kNone,
  kGelu,       ///< x * Phi(x)
  kGeluTanh,   ///< Its approximation by tanh.
  kQuickGelu,  ///< x * sigmoid(1.702 x)
  kSilu,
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

}  // namespace stillframe
