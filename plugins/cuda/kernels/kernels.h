#pragma once

// Each function here queues one kernel. Views may have any alignment and width unless it says so.

#include <cuda_runtime.h>

#include "kernels/attention_tiles.h"
#include "stillframe/plugin.h"
#include "view.h"

namespace stillframe::cuda {

struct Queue {
  cudaStream_t stream;
  bool overlaps_kernels;  ///< Programmatic dependent launch: see `await_earlier_kernels`.
};

/// Either list may be null. If `to` is wider than `from`, the rest of its row becomes zero.
struct RowCopy {
  View to;
  View from;
  int count;
  const int* to_rows = nullptr;
  const int* from_rows = nullptr;
};
void copy_rows(Queue queue, const RowCopy& copy);

/// `tokens` is in the card's memory. If `out` is wider than the table, the rest becomes zero.
void embed(Queue queue, View out, View table, const int* tokens, float scale);

/// activation(x + bias) * gate + residual
struct Epilogue {
  View bias{};
  int activation = STILLFRAME_NO_ACTIVATION;
  View gate{};
  View residual{};
};
/// `x` may be `out` itself, or wider than it.
void apply_epilogue(Queue queue, View out, View x, const Epilogue& epilogue);

/// See StillframeElementwise.
struct Elementwise {
  View out;
  View x;
  View gate;
  int activation;
  float scale;
  float low;
  float high;
  float gain;
};
void elementwise(Queue queue, const Elementwise& work);

inline constexpr int kThinRows = 8;
inline constexpr int kThinOutputs = 16;
inline constexpr int kLevelBlock = 32;  ///< The 4-bit levels that a thread loads at once.

/// A linear layer's weights, [outputs, inputs], which nothing in the queue writes. They are in
/// bfloat16, or else in 4 bits.
struct WeightsView {
  View dense;                            ///< Aligned. Weights in 4 bits have only their shape here.
  const std::uint8_t* levels = nullptr;  ///< [outputs, inputs / 2], the even input in the low half.
  const float2* scales = nullptr;        ///< [outputs, groups]: the step and the offset.
  int group_size = 0;

  constexpr int groups() const { return ceil_div(dense.columns, group_size); }
};

/// out = epilogue(x weights'), for at most kThinRows. `x` is aligned, and as wide as the weights.
void multiply_thin(Queue queue, View out, View x, const WeightsView& weights,
                   const Epilogue& epilogue);
/// Fills `out` with the weights from `first_output` on, which are in 4 bits.
void dequantize(Queue queue, View out, const WeightsView& weights, int first_output);

/// Where the rows of a mixture of experts go, in the card's memory. Visit row * top_k + rank is a
/// row's to its expert of that rank.
struct Routes {
  int rows;
  int experts;
  int top_k;
  int* chosen;     ///< [visits]: the expert.
  float* weights;  ///< [visits]
  int* counts;     ///< [experts]: how many visits each gets.
  int* lists;      ///< [experts, rows]: which those are.
};
/// Fills `chosen` and `weights`. `scales` may be left out.
void choose_experts(Queue queue, const Routes& routes, View logits, View scales);
/// Fills `counts` and `lists`.
void list_visits(Queue queue, const Routes& routes);

/// For each visit, epilogue(x W'), where W is its expert's rows of the stack.
struct ExpertProduct {
  View out;  ///< [visits, an expert's outputs]
  View x;    ///< Aligned, with a row for each visit, or for each row of the routes.
  WeightsView stack;
  Epilogue epilogue;
};
void multiply_experts(Queue queue, const Routes& routes, const ExpertProduct& product);

/// See StillframeRoutedExperts.
struct Mixture {
  View out;
  View results;  ///< [visits, width]
  View shared;
  View shared_logits;
  View residual;
};
void mix_experts(Queue queue, const Routes& routes, const Mixture& mixture);

struct Norm {
  View out;
  View x;
  View weight;
  View bias;
  bool centers;
  float weight_offset;  ///< Added to each weight.
  float epsilon;
};
void normalize(Queue queue, const Norm& norm);

void squared_norms(Queue queue, View out, View x);

void rope(Queue queue, View x, View rotations);

/// One layer's keys and values, each [heads, slots, stored_size()].
struct KvView {
  Bf16* keys;
  Bf16* values;
  int slots;
  int heads;
  int head_size;

  /// A head is padded with zeros to whole runs.
  constexpr int stored_size() const { return round_up(head_size, kVectorWidth); }
  constexpr std::int64_t offset(int head, int slot) const {
    return (std::int64_t{head} * slots + slot) * stored_size();
  }
};
void write_kv(Queue queue, const KvView& kv, View keys, View values, const int* slots);

struct Attention {
  View out;
  View queries;
  KvView kv;
  int group;    ///< Query heads for each KV head.
  float scale;  ///< Positive.

  // An AttentionPlan, in the card's memory.
  const AttentionTile* tiles;
  const SplitRow* split_rows;
  const StillframeKeyRange* visible;
  const int* stretches;

  // The partial results of split-KV tiles, for `merge_parts`.
  float* partial_sums;     ///< [partials, heads, stored_size]: weighted sums of values.
  float2* partial_scales;  ///< [partials, heads]: the weights' base, and their sum.
};
void attend_tiles(Queue queue, const Attention& attention, int tile_count, int tile_rows);
/// For heads wider than kMaxTiledHeadSize.
void attend_wide(Queue queue, const Attention& attention, int tile_count);
void merge_parts(Queue queue, const Attention& attention, int split_row_count);

inline constexpr int kMaxStateSize = 256;

/// One layer's recurrent state. A slot holds the SSM state, [heads, head_size, state_size], and
/// then the convolution's last inputs, [taps - 1, channels].
struct StateView {
  float* slots;
  StillframeStateShape shape;

  constexpr int inner_width() const { return shape.heads * shape.head_size; }
  constexpr int channels() const { return inner_width() + 2 * shape.groups * shape.state_size; }
  constexpr std::int64_t matrix_floats() const {
    return std::int64_t{inner_width()} * shape.state_size;
  }
  constexpr std::int64_t slot_floats() const {
    return matrix_floats() + std::int64_t{shape.taps - 1} * channels();
  }
};

struct alignas(16) ScanRun {
  int first_row;
  int rows;
  int from;  ///< Or -1.
  int to;
};

/// See StillframeScan and StillframeDeltaRule.
struct Scan {
  View out;
  View x;
  StateView state;
  View conv_weight;
  View conv_bias;
  View dt_bias;
  View A_log;
  View D{};      ///< Only in Mamba-2.
  View gates{};  ///< These two only in the delta rule.
  float epsilon = 0;
  const ScanRun* runs = nullptr;  ///< In the card's memory.
  int run_count = 0;
  float* mixed = nullptr;  ///< [rows, channels], after the convolution.
};
void convolve(Queue queue, const Scan& work);
void selective_scan(Queue queue, const Scan& work);
void delta_rule(Queue queue, const Scan& work);

/// See StillframeTopLogits. The results are in the card's memory.
struct TopLogits {
  View logits;
  int k;
  StillframeTokenLogit* top;  ///< Aligned to its size.
  float* log_sum_exps;
};
void top_logits(Queue queue, const TopLogits& work);

}  // namespace stillframe::cuda
