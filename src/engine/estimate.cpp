#include "engine/estimate.h"

#include <algorithm>

#include "base/indices.h"
#include "checkpoint/random_weights.h"
#include "nn/batch.h"

namespace stillframe {
namespace {

constexpr int kTrialRows = 384;
constexpr int kTrialWidth = 512;

/// Takes the fastest of a few runs, because the first also starts threads and touches memory.
template <class Trial>
double seconds_for(const Trial& trial) {
  Stopwatch::Clock::duration best = Stopwatch::Clock::duration::max();
  for (int run = 0; run < 3; ++run) {
    const Stopwatch stopwatch;
    trial();
    best = std::min(best, stopwatch.elapsed());
  }
  return std::chrono::duration<double>(best).count();
}

double product_ops_per_second(Platform& platform, const Tensor& x, Precision precision) {
  const auto weights =
      platform.pack(RandomWeights().get("", {kTrialWidth, kTrialWidth}), precision);
  return 2.0 * kTrialRows * kTrialWidth * kTrialWidth /
         seconds_for([&] { platform.download(platform.linear(x, *weights, {}).slice(0, 1)); });
}

double attention_ops_per_second(Platform& platform, const Tensor& x, Precision precision) {
  constexpr int kHeadSize = 64;
  std::vector<int> rows = indices_below(kTrialRows);
  const auto pages = std::span(rows).first(kTrialRows / kPageSize);
  nn::Batch batch;
  batch.add_bidirectional(pages, rows, kTrialRows);
  const auto store = platform.make_kv_store(
      {kTrialRows / kPageSize, kTrialWidth / kHeadSize, kHeadSize, precision});
  platform.write_kv(*store, x, x, batch.slots());
  return 4.0 * kTrialRows * kTrialRows * kTrialWidth / seconds_for([&] {
           platform.download(platform.paged_attention(x, *store, batch.sequences(), 1).slice(0, 1));
         });
}

}  // namespace

std::chrono::duration<double> estimate_first_token(const PromptPlan& plan, Platform& platform) {
  const auto [encoder, decoder] = plan.model->family->costs();
  const double rows = plan.max_length;
  double encoder_ops = 0;
  double attention_ops = 0;
  for (const MediaItem& item : plan.items) {
    const double patches = item.layout().slice.patches();
    encoder_ops += item.layout().slices * patches * encoder.product_ops;
    attention_ops += item.layout().slices * patches * patches * encoder.attention_ops;
  }
  const Tensor x =
      platform.upload(RandomWeights().get("", {kTrialRows, kTrialWidth}).read_all(), kTrialWidth);
  return std::chrono::duration<double>(
      encoder_ops / product_ops_per_second(platform, x, Precision::kCoarse) +
      rows * decoder.product_ops / product_ops_per_second(platform, x, Precision::kFine) +
      attention_ops / attention_ops_per_second(platform, x, Precision::kCoarse) +
      rows * rows / 2 * decoder.attention_ops /
          attention_ops_per_second(platform, x, Precision::kFine));
}

}  // namespace stillframe
