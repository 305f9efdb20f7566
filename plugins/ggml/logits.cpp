#include "logits.h"

#include <algorithm>
#include <cmath>

#include "tensors.h"

namespace stillframe::ggml {
namespace {

/// Of equal logits, ggml's top-k takes any. One more than is wanted shows whether that mattered.
int candidates_for(const StillframeTopLogits& call) {
  return std::min(static_cast<int>(call.k) + 1, call.logits.columns);
}

bool is_likelier(const StillframeTokenLogit& a, const StillframeTokenLogit& b) {
  return a.logit != b.logit ? a.logit > b.logit : a.token < b.token;
}

/// For each row: the ids of `count` likeliest tokens in any order, their logits, their
/// probabilities, and the sum of all logits, which is finite only if each of them is.
ggml_tensor* summarize(ggml_context* context, ggml_tensor* logits, int count) {
  const std::int64_t vocabulary = logits->ne[0];
  const std::int64_t rows = logits->ne[1];
  const auto as = [&](ggml_type type, ggml_tensor* values) {
    return ggml_cpy(context, values, ggml_new_tensor_2d(context, type, count, rows));
  };
  // In a row with a NaN, the ids could be anything. A float holds any token's id exactly.
  ggml_tensor* const ids =
      ggml_clamp(context, as(GGML_TYPE_F32, ggml_top_k(context, logits, count)), 0,
                 static_cast<float>(vocabulary - 1));
  ggml_tensor* const indices = as(GGML_TYPE_I32, ids);
  const auto of_top = [&](ggml_tensor* values) {
    ggml_tensor* const singles = ggml_reshape_3d(context, values, 1, vocabulary, rows);
    return ggml_reshape_2d(context, ggml_get_rows(context, singles, indices), count, rows);
  };
  ggml_tensor* summary = ids;
  for (ggml_tensor* part :
       {of_top(logits), of_top(ggml_soft_max(context, logits)), ggml_sum_rows(context, logits)}) {
    summary = ggml_concat(context, summary, part, 0);
  }
  return summary;
}

std::vector<StillframeTokenLogit> download_row(Graph& graph, const StillframeTensor& row) {
  std::vector<float> logits(row.columns);
  download(graph, row, logits.data());
  std::vector<StillframeTokenLogit> tokens(row.columns);
  for (int token = 0; token < row.columns; ++token) tokens[token] = {token, logits[token]};
  return tokens;
}

}  // namespace

bool can_find_top(Device& device, const StillframeTopLogits& call) {
  return device.can_run([&](ggml_context* context) {
    return ggml_top_k(context, ggml_new_tensor_1d(context, GGML_TYPE_F32, call.logits.columns),
                      candidates_for(call));
  });
}

void top_logits(Graph& graph, const StillframeTopLogits& call) {
  const int count = candidates_for(call);
  const int width = 3 * count + 1;
  std::vector<float> summaries(static_cast<std::size_t>(call.logits.rows) * width);
  const std::span bytes = std::as_writable_bytes(std::span(summaries));
  const Heap::Block block = graph.workspace().take(bytes.size());
  graph.record({block.hold(summarize(graph.context(), load(graph, call.logits), count))});
  graph.read(block, 0, bytes);

  for (int row = 0; row < call.logits.rows; ++row) {
    const std::span summary = std::span(summaries).subspan(row * width, width);
    call.log_sum_exps[row] = NAN;
    if (!std::isfinite(summary.back())) continue;
    const std::span logits = summary.subspan(count, count);
    const std::size_t best = std::ranges::max_element(logits) - logits.begin();
    call.log_sum_exps[row] = logits[best] - std::log(summary[2 * count + best]);

    std::vector<StillframeTokenLogit> tokens(count);
    for (int i = 0; i < count; ++i) tokens[i] = {static_cast<std::int32_t>(summary[i]), logits[i]};
    std::ranges::sort(tokens, is_likelier);
    if (count > call.k && tokens[count - 2].logit == tokens[count - 1].logit) {
      tokens = download_row(graph, rows_of(call.logits, row, 1));
    }
    std::ranges::partial_sort_copy(tokens, std::span(call.top + row * call.k, call.k), is_likelier);
  }
}

}  // namespace stillframe::ggml
