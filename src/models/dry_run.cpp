#include "models/dry_run.h"

#include "base/indices.h"
#include "checkpoint/random_weights.h"
#include "models/patch_cache.h"

namespace stillframe {
namespace {

void dry_run(const VisionEncoder& encoder, SliceShape shape, Platform& platform) {
  const Image frame = black_image(shape.pixels);
  PatchCache cache(encoder, platform, shape);
  for (std::vector<int> patches : {indices_below(shape.patches()), std::vector{0}}) {
    platform.keep(cache.encode({&frame, 1}, patches).finish());
  }
}

void dry_run(const Decoder& decoder, Platform& platform) {
  const nn::KvCache kv(platform, decoder.kv_layout(), 1);
  const int first[] = {0};
  const nn::Position origin[] = {{}};
  nn::Batch batch;
  batch.add_causal(first, 0, 1);
  batch.add_state(ScanSequence::kBlank, 0);
  batch.add_window_pages(first);
  const Tensor token = decoder.embed(first);
  decoder.forward({platform.concat_rows({&token, 1}), origin, batch, first, first}, kv);
}

}  // namespace

void dry_run(const Family& family, const Platform& platform) {
  const std::unique_ptr<Platform> stand_in = platform.for_dry_run();
  if (!stand_in) return;
  const RandomWeights weights;
  const auto [encoder, decoder] = family.load(nn::Loader(*stand_in, weights));
  dry_run(*encoder, family.lay_out({.size = {64, 64}}, {}).slice, *stand_in);
  dry_run(*decoder, *stand_in);
}

}  // namespace stillframe
