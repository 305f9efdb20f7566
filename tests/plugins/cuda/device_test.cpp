#include <gmock/gmock.h>

#include <atomic>
#include <barrier>

#include "base/error.h"
#include "base/indices.h"
#include "on_card.h"
#include "plugin/arguments.h"

namespace stillframe {
namespace {

using emulation::counts;
using emulation::machine;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Card = OnCard;

TEST_F(Card, ItsAbsenceIsExplained) {
  const auto absence_on = [](emulation::Machine other) {
    machine = other;
    return stillframe_plugin()->platform->find_device();
  };
  EXPECT_EQ(absence_on({}), nullptr);
  EXPECT_EQ(absence_on({.major = 8}), nullptr);
  EXPECT_STREQ(absence_on({.driver_version = 0}), "no NVIDIA driver is installed");
  EXPECT_THAT(absence_on({.driver_version = 12040}),
              HasSubstr("is for CUDA 12.4, and this plugin needs CUDA 13"));
  EXPECT_STREQ(absence_on({.cards = 0}), "the NVIDIA driver finds no card");
  EXPECT_THAT(absence_on({.major = 7, .minor = 5}),
              HasSubstr("has compute capability 7.5, and this plugin needs 8.0"));
}

TEST_F(Card, AFullOneFailsToOpen) {
  machine.memory_bytes = 1 << 20;
  EXPECT_THAT([] { open_emulated_device(); }, ThrowsMessage<Error>(HasSubstr("has no room")));
}

TEST_F(Card, AnOlderOneRunsKernelsOneAfterTheOther) {
  machine.major = 8;
  const auto platform = open_emulated_platform();
  const Tensor x = platform->upload(std::vector{1.0F, 2.0F}, 2);
  EXPECT_EQ(platform->download(platform->add(x, x)), (std::vector{2.0F, 4.0F}));
}

TEST_F(Card, RefusesWhatItDoesNotKnow) {
  const auto device = open_emulated_device();
  const auto takes = [&](int page_size, int head_size) {
    return device->supports(
        STILLFRAME_MAKE_KV_STORE,
        StillframeKvShape{sizeof(StillframeKvShape), 1, page_size, 1, head_size});
  };
  EXPECT_TRUE(takes(32, 256));
  EXPECT_FALSE(takes(24, 64));
  EXPECT_FALSE(takes(16, 513));

  StillframeAttend attend{};
  attend.size = sizeof attend;
  attend.scale = -1;
  EXPECT_FALSE(device->supports(STILLFRAME_ATTEND, attend));

  StillframeLinear layer{};
  layer.size = sizeof layer;
  EXPECT_TRUE(device->supports(STILLFRAME_LINEAR, layer));
  EXPECT_FALSE(device->supports(STILLFRAME_DELTA_RULE + 1, layer));
  layer.activation = STILLFRAME_TANH + 1;
  EXPECT_FALSE(device->supports(STILLFRAME_LINEAR, layer));
}

TEST_F(Card, TakesTheMemoryThatItAnnounces) {
  const auto platform = open_emulated_platform();
  const std::int64_t before = counts.held_bytes;
  const auto weights = platform->pack(matrix_of(draw(37 * 21), 21), Precision::kExact);
  const auto store = platform->make_kv_store({5, 3, 20});
  EXPECT_EQ(counts.held_bytes - before, platform->packed_bytes({37, 21, {}}, Precision::kExact) +
                                            5 * platform->kv_bytes({1, 3, 20}));
}

TEST_F(Card, HoldsEmbeddingsAtTheirExactSizeAndOutsideThePool) {
  const auto platform = open_emulated_platform();
  const Tensor x = platform->upload(draw(37 * 21), 21);
  const std::int64_t before = counts.held_bytes;
  const auto table = platform->load_embeddings(matrix_of(draw(300 * 21), 21));
  EXPECT_THAT(platform->embedding_footprint(300, 21),
              testing::FieldsAre(counts.held_bytes - before, false));
  const std::int64_t with_table = counts.held_bytes;
  Tensor kept = platform->keep(x);
  EXPECT_EQ(counts.held_bytes - with_table, 37 * 21 * 2);
  kept = {};
  platform->synchronize();
  EXPECT_EQ(counts.held_bytes, with_table);
}

TEST_F(Card, FindsTheTopOfALargeVocabularyWithOneWait) {
  constexpr int kVocabulary = 20'001;  // Each thread of the largest block has several runs.
  const auto platform = open_emulated_platform();
  std::vector<float> values = draw(kVocabulary);
  for (const int token : {8195, 3, 16'387, 4}) values[token] = 9;  // All fall to one thread.
  values.back() = 8;
  const Tensor logits = platform->upload(values, kVocabulary);
  const int waits = counts.waits;
  TokenLogit top[5];
  float log_sum_exp = 0;
  platform->top_logits(logits, top, {&log_sum_exp, 1});
  EXPECT_EQ(counts.waits, waits + 1);

  using testing::FieldsAre;
  EXPECT_THAT(top, testing::ElementsAre(FieldsAre(3, 9), FieldsAre(4, 9), FieldsAre(8195, 9),
                                        FieldsAre(16'387, 9), FieldsAre(kVocabulary - 1, 8)));
  double sum = 0;
  for (const double value : values) sum += std::exp(value);
  EXPECT_NEAR(log_sum_exp, std::log(sum), 1e-5);
}

constexpr int kPanelledOutputs = 1001;
constexpr int kPanelledInputs = 1031;

TEST_F(Card, PacksOnSeveralThreads) {
  const auto platform = open_emulated_platform(3);
  const std::vector<float> values = draw(kPanelledOutputs * kPanelledInputs);
  MatrixSource source = matrix_of(values, kPanelledInputs);
  std::barrier all_reading(3);  // Which one thread alone would never pass.
  std::atomic<int> panels = 0;
  source.read = [&, read = source.read](int first_row, std::span<float> out) {
    if (++panels <= 3) all_reading.arrive_and_wait();
    read(first_row, out);
  };
  const auto weights = platform->pack(source, Precision::kFine);

  std::vector<float> last_input(kPanelledInputs);
  last_input.back() = 1;
  const std::vector<float> column = platform->download(
      platform->linear(platform->upload(last_input, kPanelledInputs), *weights, {}));
  for (int i = 0; i < kPanelledOutputs; ++i) {
    ASSERT_EQ(column[i], values[(i + 1) * kPanelledInputs - 1]) << i;
  }
}

TEST_F(Card, PassesOnAnErrorFromAnyPanel) {
  const auto device = open_emulated_device(3);
  const auto read = [](void*, int first_row, int rows, float* out) -> StillframeError {
    std::fill_n(out, rows * kPanelledInputs, 0.0F);
    return first_row > kPanelledOutputs / 2 ? "damaged" : nullptr;
  };
  const StillframePack source{sizeof source, kPanelledOutputs, kPanelledInputs, 0, read, nullptr, 0,
                              nullptr};
  StillframeMatrix* matrix = nullptr;
  EXPECT_STREQ(device->ask(&StillframePlatform::pack, &source, &matrix), "damaged");
}

/// The engine's outputs have no gaps today, but the boundary allows any view.
TEST_F(Card, WritesOnlyWithinAView) {
  const auto device = open_emulated_device();
  const auto platform = plugin::make_platform(device);
  constexpr int kWidth = 24;
  const std::vector<float> weights = draw(kWidth * kWidth, 2);
  const auto read = [](void* source, int first_row, int rows, float* out) -> StillframeError {
    std::copy_n(static_cast<const float*>(source) + first_row * kWidth, rows * kWidth, out);
    return nullptr;
  };
  const StillframePack source{
      sizeof source, kWidth, kWidth, 0, read, const_cast<float*>(weights.data()), 0, nullptr};
  const auto matrix =
      device->make("pack", &StillframePlatform::pack, &StillframePlatform::release_matrix, &source);

  for (const int rows : {3, 12}) {
    const Tensor x = platform->upload(draw(rows * kWidth), kWidth);
    const auto multiply_into = [&](const Tensor& out) {
      const StillframeLinear layer{
          sizeof layer, plugin::view_of(out), plugin::view_of(x), matrix.get(), 0, {}, {}, {}};
      device->call("linear", &StillframePlatform::linear, &layer);
      return platform->download(out);
    };
    const std::vector<float> expected =
        multiply_into(platform->upload(draw(rows * kWidth), kWidth));
    for (const int margin : {8, 3}) {
      const std::vector<float> before = draw(rows * (kWidth + 2 * margin), 3);
      const Tensor wide = platform->upload(before, kWidth + 2 * margin);
      const Tensor inner = wide.slice(margin, kWidth);
      const std::vector<float> inner_before = platform->download(inner);
      EXPECT_EQ(multiply_into(inner), expected);

      const StillframeTensor to = plugin::view_of(inner);
      device->call("upload", &StillframePlatform::upload, &to, inner_before.data());
      EXPECT_EQ(platform->download(wide), before);
    }
  }
}

/// Layers as a model calls them.
class Steps : public OnCard {
 protected:
  static constexpr int kWidth = 32;

  void run_layer(const Tensor& x, std::span<const int> slots, std::span<const KeyRange> visible) {
    const Tensor y =
        platform->linear(platform->normalize(x, {NormKind::kRms, 1, gain}), *weights, {});
    platform->write_kv(*store, y, y, slots);
    const AttentionSequence sequence{pages, visible};
    result = platform->paged_attention(y, *store, {&sequence, 1}, 1);
  }

  std::unique_ptr<Platform> platform = open_emulated_platform();
  std::unique_ptr<PackedMatrix> weights =
      platform->pack(matrix_of(draw(kWidth * kWidth), kWidth), Precision::kFine);
  Tensor gain = platform->upload(draw(kWidth), kWidth);
  std::unique_ptr<KvStore> store = platform->make_kv_store({2, 1, kWidth});
  std::vector<int> pages{0, 1};
  Tensor result;
};

TEST_F(Steps, LaterLayersNeitherWaitNorSendNorAllocateNorSearch) {
  const int waits = counts.waits;
  const Tensor x = platform->upload(draw(20 * kWidth), kWidth);
  const std::vector<int> slots = indices_below(20);
  const std::vector whole(20, KeyRange{0, 19});
  const std::vector window(20, KeyRange{4, 11});
  const auto run_two_layers = [&] {
    run_layer(x, slots, window);
    run_layer(x, slots, whole);
  };
  run_two_layers();
  const emulation::Counts first = counts;
  for (int i = 0; i < 5; ++i) run_two_layers();

  EXPECT_EQ(counts.waits, waits);
  EXPECT_EQ(counts.copies_to_card, first.copies_to_card);
  EXPECT_EQ(counts.allocations, first.allocations);
  EXPECT_EQ(counts.library_searches, 1);
  platform->download(result);
  EXPECT_EQ(counts.waits, waits + 1);
}

TEST_F(Steps, ArraysAreKnownByTheirContentsAndNotByTheirAddresses) {
  const std::vector<float> values = draw(2 * kPageSize * kWidth);
  const Tensor all = platform->upload(values, kWidth);
  const Tensor query = platform->upload(draw(kWidth), kWidth);
  platform->write_kv(*store, all, all, indices_below(2 * kPageSize));

  // More arrays than are remembered, twice over, and all queued before any runs.
  std::vector<std::pair<Tensor, int>> results;
  KeyRange only{};
  for (int i = 0; i < 24; ++i) {
    if (i % 2 == 0) {
      only = {i % 12, i % 12};
    } else {
      std::swap(pages[0], pages[1]);
    }
    const AttentionSequence sequence{pages, {&only, 1}};
    results.emplace_back(platform->paged_attention(query, *store, {&sequence, 1}, 1),
                         pages[0] * kPageSize + only.first);
  }
  for (const auto& [attended, slot] : results) {
    EXPECT_THAT(platform->download(attended),
                testing::ElementsAreArray(&values[slot * kWidth], kWidth));
  }
}

TEST_F(Steps, TheSameRangesServeAnotherNumberOfHeads) {
  const std::vector<float> values = draw(kWidth);
  const Tensor one = platform->upload(values, kWidth);
  platform->write_kv(*store, one, one, std::vector{0});
  const KeyRange only{0, 0};
  const AttentionSequence sequence{pages, {&only, 1}};
  for (const int heads : {1, 3}) {
    const Tensor queries = platform->upload(draw(heads * kWidth), heads * kWidth);
    const Tensor attended = platform->paged_attention(queries, *store, {&sequence, 1}, 1);
    EXPECT_EQ(platform->download(attended.slice((heads - 1) * kWidth, kWidth)), values);
  }
}

}  // namespace
}  // namespace stillframe
