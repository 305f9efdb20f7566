// Plugins that have been built rely on all of this. A line here may be added, and never changed,
// but for a size that grows with a field at the end.

#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include "stillframe/plugin.h"
#pragma GCC diagnostic pop

namespace {

using Numbers = std::vector<std::size_t>;

/// The offsets of the fields, and then the size.
template <class Struct, class... Fields>
Numbers layout(Fields Struct::*... fields) {
  const Struct value{};
  const auto* const start = reinterpret_cast<const char*>(&value);
  return {static_cast<std::size_t>(reinterpret_cast<const char*>(&(value.*fields)) - start)...,
          sizeof value};
}

TEST(Layout, OfOpenOptions) {
  using T = StillframeOpenOptions;
  EXPECT_EQ(layout(&T::size, &T::threads, &T::allows_int8), (Numbers{0, 8, 12, 16}));
}

TEST(Layout, OfDeviceInfo) {
  using T = StillframeDeviceInfo;
  EXPECT_EQ(layout(&T::size, &T::description, &T::total_bytes, &T::free_bytes, &T::numbers,
                   &T::max_head_size, &T::is_software, &T::scratch_bytes, &T::host_bytes,
                   &T::max_kv_bytes),
            (Numbers{0, 8, 16, 24, 32, 40, 44, 48, 56, 64, 72}));
}

TEST(Layout, OfTensor) {
  using T = StillframeTensor;
  EXPECT_EQ(layout(&T::memory, &T::offset, &T::stride, &T::rows, &T::columns),
            (Numbers{0, 8, 16, 24, 28, 32}));
}

TEST(Layout, OfPack) {
  using T = StillframePack;
  EXPECT_EQ(layout(&T::size, &T::outputs, &T::inputs, &T::precision, &T::read, &T::source,
                   &T::group_size, &T::read_levels),
            (Numbers{0, 8, 12, 16, 24, 32, 40, 48, 56}));
  using S = StillframeGroupScale;
  EXPECT_EQ(layout(&S::step, &S::offset), (Numbers{0, 4, 8}));
}

TEST(Layout, OfLinear) {
  using T = StillframeLinear;
  EXPECT_EQ(layout(&T::size, &T::out, &T::x, &T::weights, &T::activation, &T::bias, &T::gate,
                   &T::residual),
            (Numbers{0, 8, 40, 72, 80, 88, 120, 152, 184}));
}

TEST(Layout, OfKvShape) {
  using T = StillframeKvShape;
  EXPECT_EQ(layout(&T::size, &T::pages, &T::page_size, &T::heads, &T::head_size),
            (Numbers{0, 8, 12, 16, 20, 24}));
}

TEST(Layout, OfWriteKv) {
  using T = StillframeWriteKv;
  EXPECT_EQ(layout(&T::size, &T::store, &T::keys, &T::values, &T::slots),
            (Numbers{0, 8, 16, 48, 80, 88}));
}

TEST(Layout, OfKeyRange) {
  using T = StillframeKeyRange;
  EXPECT_EQ(layout(&T::first, &T::last), (Numbers{0, 4, 8}));
}

TEST(Layout, OfSequence) {
  using T = StillframeSequence;
  EXPECT_EQ(layout(&T::pages, &T::visible, &T::page_count, &T::query_count),
            (Numbers{0, 8, 16, 20, 24}));
}

TEST(Layout, OfAttend) {
  using T = StillframeAttend;
  EXPECT_EQ(layout(&T::size, &T::out, &T::queries, &T::store, &T::heads, &T::head_size,
                   &T::sequences, &T::sequence_count, &T::scale),
            (Numbers{0, 8, 40, 72, 80, 84, 88, 96, 100, 104}));
}

TEST(Layout, OfNormalize) {
  using T = StillframeNormalize;
  EXPECT_EQ(layout(&T::size, &T::out, &T::x, &T::kind, &T::epsilon, &T::weight, &T::bias),
            (Numbers{0, 8, 40, 72, 76, 80, 112, 144}));
}

TEST(Layout, OfRotate) {
  using T = StillframeRotate;
  EXPECT_EQ(layout(&T::size, &T::x, &T::rotations), (Numbers{0, 8, 40, 72}));
}

TEST(Layout, OfCopyRows) {
  using T = StillframeCopyRows;
  EXPECT_EQ(layout(&T::size, &T::to, &T::from, &T::to_rows, &T::from_rows, &T::count),
            (Numbers{0, 8, 40, 72, 80, 88, 96}));
}

TEST(Layout, OfAdd) {
  using T = StillframeAdd;
  EXPECT_EQ(layout(&T::size, &T::out, &T::x, &T::y), (Numbers{0, 8, 40, 72, 104}));
}

TEST(Layout, OfStateShape) {
  using T = StillframeStateShape;
  EXPECT_EQ(
      layout(&T::size, &T::slots, &T::heads, &T::head_size, &T::groups, &T::state_size, &T::taps),
      (Numbers{0, 8, 12, 16, 20, 24, 28, 32}));
}

TEST(Layout, OfScan) {
  using S = StillframeScanSequence;
  EXPECT_EQ(layout(&S::rows, &S::from, &S::to), (Numbers{0, 4, 8, 12}));
  using T = StillframeScan;
  EXPECT_EQ(layout(&T::size, &T::out, &T::x, &T::store, &T::taps, &T::bias, &T::step_bias,
                   &T::log_rates, &T::skip, &T::sequences, &T::sequence_count),
            (Numbers{0, 8, 40, 72, 80, 112, 144, 176, 208, 240, 248, 256}));
}

TEST(Layout, OfEmbed) {
  using T = StillframeEmbed;
  EXPECT_EQ(layout(&T::size, &T::out, &T::table, &T::tokens, &T::scale),
            (Numbers{0, 8, 40, 72, 80, 88}));
}

TEST(Layout, OfSquaredNorms) {
  using T = StillframeSquaredNorms;
  EXPECT_EQ(layout(&T::size, &T::out, &T::x), (Numbers{0, 8, 40, 72}));
}

TEST(Layout, OfTopLogits) {
  using E = StillframeTokenLogit;
  EXPECT_EQ(layout(&E::token, &E::logit), (Numbers{0, 4, 8}));
  using T = StillframeTopLogits;
  EXPECT_EQ(layout(&T::size, &T::logits, &T::top, &T::log_sum_exps, &T::k),
            (Numbers{0, 8, 40, 48, 56, 64}));
}

TEST(Layout, OfElementwise) {
  using T = StillframeElementwise;
  EXPECT_EQ(layout(&T::size, &T::out, &T::x, &T::gate, &T::activation, &T::scale, &T::low, &T::high,
                   &T::gain),
            (Numbers{0, 8, 40, 72, 104, 112, 116, 120, 124, 128}));
}

TEST(Layout, OfRoutedExperts) {
  using T = StillframeRoutedExperts;
  EXPECT_EQ(
      layout(&T::size, &T::out, &T::x, &T::logits, &T::gate, &T::up, &T::down, &T::hidden,
             &T::top_k, &T::activation, &T::scales, &T::shared, &T::shared_logits, &T::residual),
      (Numbers{0, 8, 40, 72, 104, 112, 120, 128, 132, 136, 144, 176, 208, 240, 272}));
}

TEST(Layout, OfDeltaRule) {
  using T = StillframeDeltaRule;
  EXPECT_EQ(layout(&T::size, &T::out, &T::x, &T::gates, &T::store, &T::taps, &T::step_bias,
                   &T::log_rates, &T::sequences, &T::sequence_count, &T::state_size, &T::epsilon),
            (Numbers{0, 8, 40, 72, 104, 112, 144, 176, 208, 216, 224, 228, 232}));
}

TEST(Layout, OfPlatform) {
  using T = StillframePlatform;
  EXPECT_EQ(
      layout(&T::size, &T::find_device, &T::open, &T::close, &T::supports, &T::allocate,
             &T::release, &T::upload, &T::download, &T::packed_bytes, &T::pack, &T::release_matrix,
             &T::linear, &T::kv_bytes, &T::make_kv_store, &T::release_kv_store, &T::write_kv,
             &T::attend, &T::normalize, &T::rotate, &T::copy_rows, &T::add, &T::limit_workspace,
             &T::state_bytes, &T::make_state_store, &T::release_state_store, &T::scan,
             &T::begin_step, &T::end_step, &T::synchronize, &T::allocate_lasting, &T::embed,
             &T::squared_norms, &T::top_logits, &T::elementwise, &T::routed_experts,
             &T::delta_rule),
      (Numbers{0,   8,   16,  24,  32,  40,  48,  56,  64,  72,  80,  88,  96,
               104, 112, 120, 128, 136, 144, 152, 160, 168, 176, 184, 192, 200,
               208, 216, 224, 232, 240, 248, 256, 264, 272, 280, 288, 296}));
}

TEST(Layout, OfPruneTask) {
  using T = StillframePruneTask;
  EXPECT_EQ(layout(&T::size, &T::tokens, &T::groups, &T::rows, &T::columns, &T::rate, &T::seed,
                   &T::changed),
            (Numbers{0, 8, 12, 16, 20, 24, 32, 40, 48}));
}

TEST(Layout, OfSelection) {
  using T = StillframeSelection;
  EXPECT_EQ(layout(&T::size, &T::embeddings, &T::width, &T::kept_count, &T::kept, &T::merged),
            (Numbers{0, 8, 16, 20, 24, 32, 40}));
}

TEST(Layout, OfPruner) {
  using T = StillframePruner;
  EXPECT_EQ(layout(&T::size, &T::traits, &T::select, &T::count), (Numbers{0, 8, 16, 24, 32}));
}

TEST(Layout, OfPlugin) {
  using T = StillframePlugin;
  EXPECT_EQ(layout(&T::size, &T::major, &T::minor, &T::platform, &T::pruner),
            (Numbers{0, 8, 12, 16, 24, 32}));
}

TEST(Layout, OfConstants) {
  EXPECT_EQ((Numbers{STILLFRAME_FLOAT32, STILLFRAME_BFLOAT16, STILLFRAME_INT8}),
            (Numbers{0, 1, 2}));
  EXPECT_EQ((Numbers{STILLFRAME_EXACT, STILLFRAME_FINE, STILLFRAME_COARSE}), (Numbers{0, 1, 2}));
  EXPECT_EQ((Numbers{STILLFRAME_NO_ACTIVATION, STILLFRAME_GELU, STILLFRAME_GELU_TANH,
                     STILLFRAME_QUICK_GELU, STILLFRAME_SILU, STILLFRAME_RELU_SQUARED,
                     STILLFRAME_SIGMOID, STILLFRAME_TANH}),
            (Numbers{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ((Numbers{STILLFRAME_RMS_NORM, STILLFRAME_LAYER_NORM, STILLFRAME_ZERO_CENTRED_NORM}),
            (Numbers{0, 1, 2}));
  EXPECT_EQ(
      (Numbers{STILLFRAME_PACK, STILLFRAME_LINEAR, STILLFRAME_MAKE_KV_STORE, STILLFRAME_WRITE_KV,
               STILLFRAME_ATTEND, STILLFRAME_NORMALIZE, STILLFRAME_ROTATE, STILLFRAME_COPY_ROWS,
               STILLFRAME_ADD, STILLFRAME_MAKE_STATE_STORE, STILLFRAME_SCAN, STILLFRAME_EMBED,
               STILLFRAME_SQUARED_NORMS, STILLFRAME_TOP_LOGITS, STILLFRAME_ELEMENTWISE,
               STILLFRAME_ROUTED_EXPERTS, STILLFRAME_DELTA_RULE}),
      (Numbers{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}));
  EXPECT_EQ((Numbers{STILLFRAME_PRUNES_IMAGES, STILLFRAME_PRUNES_VIDEOS, STILLFRAME_NEEDS_RATE,
                     STILLFRAME_NEEDS_CHANGES, STILLFRAME_MERGES}),
            (Numbers{1, 2, 4, 8, 16}));
}

}  // namespace
