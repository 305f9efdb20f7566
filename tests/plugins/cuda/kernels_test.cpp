// The kernels against the reference platform, on drawn shapes and with tighter bounds than the
// conformance suite can ask of every device.

#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/indices.h"
#include "base/numbers.h"
#include "on_card.h"
#include "platform/reference/reference_platform.h"
#include "support/generators.h"

namespace stillframe {
namespace {

constexpr float kHalfUnit =
    0x1p-8F;  // The most that rounding to bfloat16 moves a number, relatively.

bool toss() { return between(0, 1) == 1; }

/// Views amid NaN, whose rows start on a run, on half a run, or anywhere.
struct Inputs {
  Platform& platform;
  int margin;
  std::minstd_rand random{};

  Tensor operator()(int rows, int columns, float deviation = 1) {
    const int wider = columns + 2 * margin;
    std::vector<float> all(static_cast<std::size_t>(rows) * wider, NAN);
    for (int row = 0; row < rows; ++row) {
      std::ranges::copy(draw(random, columns, deviation), all.begin() + row * wider + margin);
    }
    return platform.upload(all, wider).slice(margin, columns);
  }
};

int any_margin() { return *rc::gen::element(0, 8, 8, 4, 3); }

/// The largest error, in roundings of the right number or of `floor`, whichever is larger.
float roundings_off(int margin, float floor, const std::function<Tensor(Inputs&)>& run) {
  const auto result_on = [&](const std::unique_ptr<Platform>& platform) {
    Inputs inputs{*platform, margin};
    return platform->download(run(inputs));
  };
  const std::vector<float> actual = result_on(open_emulated_platform());
  const std::vector<float> expected = result_on(make_reference_platform());
  float worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(actual[i])) return INFINITY;
    const float unit = kHalfUnit * std::max(std::abs(expected[i]), floor);
    worst = std::max(worst, std::abs(actual[i] - expected[i]) / unit);
  }
  return worst;
}

constexpr float kOneRounding = 1.05F;

struct Layer {
  int rows;
  int inputs;
  int outputs;
  Activation activation;
  bool bias;
  bool gate;
  bool residual;

  Tensor operator()(Inputs& in) const {
    const float deviation = 1 / std::sqrt(static_cast<float>(inputs));
    const auto weights = in.platform.pack(
        matrix_of(draw(in.random, outputs * inputs, deviation), inputs), Precision::kFine);
    const Tensor x = in(rows, inputs);
    return in.platform.linear(x, *weights,
                              {.bias = bias ? in(1, outputs, 0.5F) : Tensor(),
                               .activation = activation,
                               .gate = gate ? in(rows, outputs, 0.5F) : Tensor(),
                               .residual = residual ? in(rows, outputs, 0.5F) : Tensor()});
  }
};

int any_width(int most) { return toss() ? 8 * between(1, most / 8) : between(1, most); }

Layer any_layer(int rows, int most_inputs) {
  return {rows,          any_width(most_inputs),
          any_width(50), static_cast<Activation>(between(0, 4)),
          toss(),        toss(),
          toss()};
}

using Kernels = OnCard;

TEST_F(Kernels, ThinProductsAreRoundedOnce) {
  EXPECT_TRUE(rc::check([] {
    RC_ASSERT(roundings_off(any_margin(), 0.01F, any_layer(between(1, 8), 2500)) < kOneRounding);
  }));
  EXPECT_EQ(emulation::counts.library_products, 0);
}

TEST_F(Kernels, LibraryProductsAreRoundedTwiceAtMost) {
  EXPECT_TRUE(rc::check(
      [] { RC_ASSERT(roundings_off(any_margin(), 2, any_layer(between(9, 30), 100)) < 3); }));
}

TEST_F(Kernels, EveryEpilogueIsRightAndTheLibraryFusesThoseThatItCan) {
  for (int activation = 0; activation <= 4; ++activation) {
    for (int terms = 0; terms < 8; ++terms) {
      const Layer layer{20,
                        32,
                        24,
                        static_cast<Activation>(activation),
                        terms % 2 == 1,
                        terms / 2 % 2 == 1,
                        terms / 4 == 1};
      const bool fuses =
          !layer.gate && (layer.activation == Activation::kNone ||
                          (layer.activation == Activation::kGeluTanh && !layer.residual));
      SCOPED_TRACE(testing::Message() << "activation " << activation << ", terms " << terms);
      emulation::counts.kernels = 0;
      EXPECT_LT(roundings_off(8, fuses ? 0.01F : 2, layer), fuses ? kOneRounding : 3);
      EXPECT_EQ(emulation::counts.kernels, fuses ? 0 : 1);
    }
  }
}

TEST_F(Kernels, ActivationsHoldFarFromZero) {
  for (int activation = 1; activation <= 4; ++activation) {
    const auto run = [&](Inputs& in) {
      const auto one = in.platform.pack(matrix_of({1.0F}, 1), Precision::kFine);
      const std::vector<float> x{-0x1p60F, -200, -88, -12, 12, 88, 200, 0x1p60F};
      return in.platform.linear(in.platform.upload(x, 1), *one,
                                {.activation = static_cast<Activation>(activation)});
    };
    EXPECT_LT(roundings_off(0, 0.01F, run), kOneRounding) << activation;
  }
}

TEST_F(Kernels, NormsAreRoundedOnce) {
  EXPECT_TRUE(rc::check([] {
    const int width = any_width(*rc::gen::element(256, 1500, 6000));
    const int rows = between(1, 5);
    const int heads = width <= 256 ? between(1, 5) : between(1, 2);
    const NormKind kind = toss() ? NormKind::kLayer : NormKind::kRms;
    const bool has_bias = toss();
    RC_ASSERT(roundings_off(any_margin(), 0.01F, [&](Inputs& in) {
                const Tensor x = in(rows, heads * width);
                return in.platform.normalize(
                    x, {kind, 0.01F, in(1, width), has_bias ? in(1, width) : Tensor()});
              }) < kOneRounding);
  }));
}

TEST_F(Kernels, RotationsAreRoundedOnceAndLeaveTheNextHeadAlone) {
  EXPECT_TRUE(rc::check([] {
    const int head_size = 2 * any_width(64);
    const int rows = between(1, 12);
    const int heads = between(1, 5);
    RC_ASSERT(roundings_off(any_margin(), 0.01F, [&](Inputs& in) {
                Tensor x = in(rows, (heads + 1) * head_size);
                in.platform.rope(x.slice(0, heads * head_size), in(rows, head_size));
                return x;
              }) < kOneRounding);
  }));
}

struct Attending {
  int heads;
  int group;
  int head_size;
  std::vector<std::vector<KeyRange>> sequences;
  float sharpness = 2;  ///< So that one key too many or too few shows.

  /// Only the keys from the lowest to the highest that is seen are written; the rest are NaN.
  Tensor operator()(Inputs& in) const {
    const auto pages_of = [](const std::vector<KeyRange>& visible) {
      return std::ranges::max(visible, {}, &KeyRange::last).last / kPageSize + 1;
    };
    std::vector<int> pages = indices_below(
        std::transform_reduce(sequences.begin(), sequences.end(), 0, std::plus(), pages_of));
    std::ranges::shuffle(pages, in.random);
    const auto store =
        in.platform.make_kv_store({static_cast<int>(pages.size()), heads, head_size});

    std::span<const int> free_pages = pages;
    std::vector<AttentionSequence> batch;
    int rows = 0;
    for (const std::vector<KeyRange>& visible : sequences) {
      const auto own = free_pages.first(pages_of(visible));
      free_pages = free_pages.subspan(own.size());
      std::vector<int> slots;
      const int last = std::ranges::max(visible, {}, &KeyRange::last).last;
      for (int key = std::ranges::min(visible, {}, &KeyRange::first).first; key <= last; ++key) {
        slots.push_back(own[key / kPageSize] * kPageSize + key % kPageSize);
      }
      const Tensor keys = in(static_cast<int>(slots.size()), heads * head_size);
      in.platform.write_kv(*store, keys, in(keys.rows(), keys.columns()), slots);
      batch.push_back({own, visible});
      rows += static_cast<int>(visible.size());
    }
    return in.platform.paged_attention(in(rows, heads * group * head_size), *store, batch,
                                       sharpness / std::sqrt(static_cast<float>(head_size)));
  }

  /// Both the weights and the result are rounded.
  bool is_right(int margin = 8) const { return roundings_off(margin, 1.5F, *this) < 2.5F; }
};

std::vector<KeyRange> causal(int keys, int queries, int window = 1 << 20) {
  std::vector<KeyRange> visible;
  for (int key = keys - queries; key < keys; ++key)
    visible.push_back({std::max(key - window, 0), key});
  return visible;
}

TEST_F(Kernels, AttentionTakesAnyRanges) {
  EXPECT_TRUE(rc::check([] {
    emulation::machine.multiprocessors = *rc::gen::element(1, 4, 132);
    Attending attending{
        between(1, 2), between(1, 7), any_width(*rc::gen::element(24, 90, 256)), {}};
    attending.sequences.resize(between(1, 2));
    for (std::vector<KeyRange>& visible : attending.sequences) {
      const int keys = between(1, 260);
      const int longest = *rc::gen::element(1, 20, keys);
      visible.resize(between(1, *rc::gen::element(2, 24)));
      for (KeyRange& range : visible) {
        range.first = between(0, keys - 1);
        range.last = std::min(range.first + between(0, longest), keys - 1);
      }
    }
    RC_ASSERT(attending.is_right(any_margin()));
  }));
}

class EachHeadSize : public OnCard, public testing::WithParamInterface<int> {};

INSTANTIATE_TEST_SUITE_P(Kernels, EachHeadSize, testing::Values(64, 72, 80, 100, 128, 256));

TEST_P(EachHeadSize, PrefillsInTallAndShortTiles) {
  for (const int multiprocessors : {1, 132}) {
    emulation::machine.multiprocessors = multiprocessors;
    EXPECT_TRUE((Attending{1, 7, GetParam(), {causal(190, 35), causal(17, 17)}}.is_right()));
  }
}

TEST_P(EachHeadSize, GeneratesOverSplitKeys) {
  emulation::machine.multiprocessors = 132;
  EXPECT_TRUE((Attending{2, 7, GetParam(), {causal(700, 1, 650), causal(3, 1)}}.is_right(0)));
  EXPECT_EQ(emulation::counts.kernels, 4);  // Two writes, and a merge after the attention.
}

TEST_F(Kernels, TallTilesAreSplitToo) {
  emulation::machine.multiprocessors = 1;
  EXPECT_TRUE((Attending{1, 4, 80, {causal(2100, 30)}}.is_right(0)));
  EXPECT_EQ(emulation::counts.kernels, 3);
}

TEST_F(Kernels, APartMayHoldNoKeyOfSomeRow) {
  emulation::machine.multiprocessors = 132;
  EXPECT_TRUE((Attending{1, 2, 64, {{{0, 5}, {890, 899}, {300, 500}}}}.is_right(0)));
  EXPECT_EQ(emulation::counts.kernels, 3);
}

TEST_F(Kernels, ScoresMayRiseALittleOrBeyondTheRangeOfExp) {
  emulation::machine.multiprocessors = 132;
  for (const float sharpness : {8.0F, 300.0F}) {
    EXPECT_TRUE((Attending{1, 2, 16, {causal(400, 2), causal(90, 90)}, sharpness}.is_right()));
  }
}

}  // namespace
}  // namespace stillframe
