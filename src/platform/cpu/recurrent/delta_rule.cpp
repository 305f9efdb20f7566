#include "platform/cpu/recurrent/delta_rule.h"

#include <algorithm>
#include <cmath>

#include "platform/cpu/recurrent/convolution.h"
#include "platform/host_platform.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/recurrent/delta_rule.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

// The columns of a head's state do not depend on each other. So a few at a time stay in the L1
// cache for a whole run of tokens, and each token makes one pass over them: it applies its own
// update, and reads the result with the next token's key and query.

constexpr int kPanelWidth = SlotStore::kPanelWidth;
constexpr int kRunRows = 64;

/// What a token brings to one head, beside its value.
struct DeltaToken {
  const float* query;
  const float* key;
  float key_factor;    ///< Scales the key to length 1.
  float query_factor;  ///< Likewise, and over sqrt(state_size).
  float overlap;       ///< query . key, as they are stored.
  float decay;
  float beta;
};

HWY_INLINE float dot(const float* a, const float* b, int count) {
  return sum_along(count, [&](auto tag, int i) HWY_ATTR {
    return hn::Mul(hn::LoadU(tag, a + i), hn::LoadU(tag, b + i));
  });
}

DeltaToken read_token(const RecurrentJob& job, const Tensor& gates, const DeltaWeights& weights,
                      int head, int row) {
  const StateShape& shape = job.store.shape();
  const int size = shape.state_size;
  const float* const query = host_row(job.mixed, row) + head * shape.groups / shape.heads * size;
  const float* const key = query + shape.groups * size;
  const float dt = softplus(host_row(gates, row)[head] + host_row(weights.dt_bias, 0)[head]);
  return {.query = query,
          .key = key,
          .key_factor = 1 / std::sqrt(dot(key, key, size) + DeltaWeights::kEpsilon),
          .query_factor = 1 / std::sqrt((dot(query, query, size) + DeltaWeights::kEpsilon) * size),
          .overlap = dot(query, key, size),
          .decay = flushed(std::exp(-dt * std::exp(host_row(weights.A_log, 0)[head]))),
          .beta = 1 / (1 + std::exp(-host_row(gates, row)[shape.heads + head]))};
}

/// Runs `tokens` through Vectors * kLanes columns of a state. Their values are replaced by their
/// outputs. Each vector of the state has its own address, and its rows are kPanelWidth apart.
template <int Vectors>
HWY_INLINE void run_columns(std::span<const DeltaToken> tokens, float* const (&state)[Vectors],
                            int state_size, Strided<float> values) {
  Vector by_key[Vectors];
  Vector by_query[Vectors];
  // Sets each entry to update(entry, its row, its vector), and multiplies the state by `reader`.
  const auto pass = [&](const DeltaToken& reader, const auto& update) HWY_ATTR {
    for (int v = 0; v < Vectors; ++v) by_key[v] = by_query[v] = hn::Zero(kFloats);
    const float* const key = reader.key;
    const float* const query = reader.query;
    for (int n = 0; n < state_size; ++n) {
      const Vector key_n = hn::Set(kFloats, key[n]);
      const Vector query_n = hn::Set(kFloats, query[n]);
      Vector entries[Vectors];
      for (int v = 0; v < Vectors; ++v) {
        entries[v] = update(hn::Load(kFloats, state[v] + n * kPanelWidth), n, v);
        by_key[v] = hn::MulAdd(entries[v], key_n, by_key[v]);
        by_query[v] = hn::MulAdd(entries[v], query_n, by_query[v]);
      }
      for (int v = 0; v < Vectors; ++v) hn::Store(entries[v], kFloats, state[v] + n * kPanelWidth);
    }
  };

  pass(tokens.front(), [](Vector entry, int /*n*/, int /*v*/) HWY_ATTR { return entry; });
  for (int row = 0; row < std::ssize(tokens); ++row) {
    const DeltaToken token = tokens[row];
    const Vector decay = hn::Set(kFloats, token.decay);
    Vector deltas[Vectors];
    for (int v = 0; v < Vectors; ++v) {
      float* const place = values[row] + v * kLanes;
      const Vector surprise = hn::NegMulAdd(
          by_key[v], hn::Set(kFloats, token.decay * token.key_factor), hn::Load(kFloats, place));
      deltas[v] = hn::Mul(surprise, hn::Set(kFloats, token.beta * token.key_factor));
      const Vector output =
          hn::MulAdd(deltas[v], hn::Set(kFloats, token.overlap), hn::Mul(by_query[v], decay));
      hn::Store(hn::Mul(output, hn::Set(kFloats, token.query_factor)), kFloats, place);
    }
    const DeltaToken& next = tokens[std::min<std::size_t>(row + 1, tokens.size() - 1)];
    pass(next, [&](Vector entry, int n, int v) HWY_ATTR {
      return hn::MulAdd(deltas[v], hn::Set(kFloats, token.key[n]), hn::Mul(entry, decay));
    });
  }
}

/// Covers the head's columns from `column` on, for the tokens that begin at `first_row`.
template <int Vectors = kTileVectors>
void run_head_columns(const RecurrentJob& job, int head, std::span<const DeltaToken> tokens,
                      int first_row, int column = 0) {
  constexpr int kWidth = Vectors * kLanes;
  const StateShape& shape = job.store.shape();
  float* const matrix = job.store.matrix(job.sequence.to, head);
  for (; column + kWidth <= round_up(shape.head_size, kLanes); column += kWidth) {
    float* state[Vectors];
    for (int v = 0; v < Vectors; ++v) {
      const auto [panel, within] = std::div(column + v * kLanes, kPanelWidth);
      state[v] = matrix + panel * kPanelWidth * shape.state_size + within;
    }
    const int place = head * shape.head_size + column;
    const int count = std::min(kWidth, shape.head_size - column);
    HWY_ALIGN float values[kRunRows][kWidth];
    for (int row = 0; row < std::ssize(tokens); ++row) {
      const float* const v =
          host_row(job.mixed, first_row + row) + 2 * shape.groups * shape.state_size;
      std::fill(std::copy_n(v + place, count, values[row]), std::end(values[row]), 0.0F);
    }
    run_columns(tokens, state, shape.state_size, {values[0], kWidth});
    for (int row = 0; row < std::ssize(tokens); ++row) {
      std::copy_n(values[row], count, host_row(job.y, first_row + row) + place);
    }
  }
  if constexpr (Vectors > 1) run_head_columns<1>(job, head, tokens, first_row, column);
}

void run_head(const RecurrentJob& job, const Tensor& gates, const DeltaWeights& weights, int head) {
  const auto [rows, from, to] = job.sequence;
  if (from != to) job.store.copy_matrix(from, to, head);
  for (int done = 0; done < rows; done += kRunRows) {
    DeltaToken tokens[kRunRows];
    const int count = std::min(kRunRows, rows - done);
    for (int i = 0; i < count; ++i) {
      tokens[i] = read_token(job, gates, weights, head, job.first_row + done + i);
    }
    run_head_columns(job, head, std::span(tokens, count), job.first_row + done);
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(run_head);

void gated_delta_rule(const RecurrentBatch& batch, const Tensor& gates, const DeltaWeights& weights,
                      const Threads& threads) {
  const StateShape& shape = batch.store.shape();
  expect(batch.x.columns() == shape.channels() && gates.columns() == 2 * shape.heads,
         "q, k, v, a and b");
  convolve(batch, {weights.conv_weight, {}}, threads);
  for_each_job(batch, shape.heads, threads, [&](const RecurrentJob& job, int head) {
    HWY_DYNAMIC_DISPATCH(run_head)(job, gates, weights, head);
  });
}

}  // namespace stillframe::cpu
#endif
