#include "platform/conformance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <random>
#include <variant>

#include "base/grid.h"
#include "base/indices.h"
#include "base/numbers.h"
#include "platform/reference/reference_platform.h"

namespace stillframe {
namespace {

/// For comparison, an element that is plainly wrong has an error of about 1.
double tolerance_for(DType dtype, bool rounded_product) {
  // bfloat16 rounds an element of 8 standard deviations by up to 0.03, and may round it twice.
  if (dtype == DType::kBfloat16) return 0.08;
  // With 7-bit activations the error has a standard deviation near 0.017, and gates and activation
  // functions make its worst case several times larger.
  return dtype == DType::kInt8 && rounded_product ? 0.2 : 1e-4;
}

/// Makes the same inputs on whichever platform it is given.
class Inputs {
 public:
  Inputs(Platform& platform, DType dtype, bool aligned)
      : platform_(platform), dtype_(dtype), aligned_(aligned) {}

  /// Values that the platform can hold exactly, so that any error is the operation's own.
  std::vector<float> values(int count, float deviation = 1, float mean = 0) {
    return draw(count, deviation, mean, dtype_ == DType::kBfloat16);
  }

  /// Values that every platform can hold exactly, even in a table of embeddings.
  std::vector<float> bfloat16_values(int count) { return draw(count, 1, 0, true); }

  Tensor tensor(int rows, int columns, float deviation = 1, float mean = 0) {
    return view_of(values(rows * columns, deviation, mean), columns);
  }

  /// Uploads the values as a view into a wider tensor of NaNs, so that every case also checks
  /// strides and offsets.
  Tensor view_of(std::span<const float> values, int columns) {
    const int offset = aligned_ ? 64 : 3;
    const int wider = columns + (aligned_ ? 64 : 5);
    const std::size_t rows = values.size() / columns;
    std::vector<float> all(rows * wider, NAN);
    for (std::size_t row = 0; row < rows; ++row) {
      std::ranges::copy(values.subspan(row * columns, columns), &all[row * wider + offset]);
    }
    return platform_.upload(all, wider).slice(offset, columns);
  }

  /// Weights that keep a product's values near 1.
  MatrixSource weights(int outputs, int inputs) {
    return matrix_of(values(outputs * inputs, 1 / std::sqrt(static_cast<float>(inputs))), inputs);
  }

  std::vector<int> permutation(int count) {
    std::vector<int> order = indices_below(count);
    std::ranges::shuffle(order, random_);
    return order;
  }

 private:
  /// By Box and Muller's method. std::normal_distribution gives other values with each library, and
  /// may work in long double, which on Arm is software and would take most of the suite's time.
  float normal() {
    const auto uniform = [&] {
      return static_cast<float>(random_()) / static_cast<float>(std::minstd_rand::modulus);
    };
    const float radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }

  std::vector<float> draw(int count, float deviation, float mean, bool as_bfloat16) {
    const std::uint32_t kept_bits = as_bfloat16 ? 0xFFFF0000 : 0xFFFFFFFF;
    std::vector<float> drawn(count);
    for (float& value : drawn) {
      value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(mean + deviation * normal()) &
                                   kept_bits);
    }
    return drawn;
  }

  Platform& platform_;
  DType dtype_;
  bool aligned_;  // A device may use other kernels for views that are aligned to its vectors.
  std::minstd_rand random_;
};

/// What a case computed, on the host.
using Result = ConformanceSuite::Result;

struct Case {
  std::string name;
  std::function<std::variant<Tensor, Result>(Platform&, Inputs&)> run;
  bool rounded_product = false;
  bool is_optional = false;
};
using Cases = std::vector<Case>;

constexpr std::pair<Precision, const char*> kPrecisions[] = {
    {Precision::kExact, "exact"}, {Precision::kFine, "fine"}, {Precision::kCoarse, "coarse"}};

void add_memory_cases(Cases& cases) {
  cases.push_back({"upload and download", [](Platform&, Inputs& in) { return in.tensor(5, 19); }});
  cases.push_back({"gather and join rows", [](Platform& platform, Inputs& in) {
                     const std::vector<int> rows{4, 0, 0, 6, 2, 1};
                     return platform.gather(in.tensor(7, 21), rows).join_rows(2);
                   }});
  cases.push_back({"join some rows", [](Platform& platform, Inputs& in) {
                     return platform.keep(in.tensor(9, 21)).slice_rows(3, 4).join_rows(2);
                   }});
  cases.push_back({"concat rows", [](Platform& platform, Inputs& in) {
                     const Tensor parts[] = {in.tensor(1, 24), in.tensor(9, 24).slice_rows(2, 5),
                                             platform.keep(in.tensor(3, 24))};
                     return platform.concat_rows(parts);
                   }});
  cases.push_back({"scatter", [](Platform& platform, Inputs& in) {
                     Tensor x = in.tensor(7, 21);
                     platform.scatter(x, std::vector{6, 0, 3}, in.tensor(3, 21));
                     return x;
                   }});
  cases.push_back({"gather and scatter whole vectors", [](Platform& platform, Inputs& in) {
                     Tensor x = in.tensor(7, 128);
                     const Tensor chosen = platform.gather(in.tensor(9, 128), std::vector{8, 2, 2});
                     platform.scatter(x, std::vector{6, 0, 3}, chosen);
                     return x;
                   }});
  cases.push_back({"join columns", [](Platform& platform, Inputs& in) {
                     const Tensor parts[] = {in.tensor(6, 9), in.tensor(6, 1), in.tensor(6, 32)};
                     return platform.join_columns(parts);
                   }});
  for (const int width : {35, 128}) {
    cases.push_back({fmt::format("add rows of {}", width), [=](Platform& platform, Inputs& in) {
                       const Tensor x = in.tensor(18, width);
                       return platform.add(x, in.tensor(18, width));
                     }});
  }
}

/// Token ids are spelled out bit by bit, so that a wrong one is an error of 1, as is a NaN or an
/// infinity that went unnoticed.
Result run_top_logits(Platform& platform, Inputs& in, int vocabulary, int k) {
  constexpr int kRows = 5;
  constexpr int kSoundRows = 2;
  // Rounded to bfloat16, many logits are tied.
  std::vector<float> values = in.bfloat16_values(kRows * vocabulary);
  values[2 * vocabulary - 1] = 6;
  values[2 * vocabulary] = NAN;
  values[4 * vocabulary - 1] = INFINITY;
  values[4 * vocabulary + vocabulary / 2] = -INFINITY;
  const Tensor logits = in.view_of(values, vocabulary);
  std::vector<TokenLogit> top(kRows * k);
  std::vector<float> totals(kRows);
  platform.top_logits(logits, top, totals);

  std::vector<float> result;
  for (int row = 0; row < kRows; ++row) {
    if (row >= kSoundRows) {
      result.push_back(std::isfinite(totals[row]) ? 1 : 0);
      continue;
    }
    result.push_back(totals[row]);
    for (const auto [token, logit] : std::span(top).subspan(row * k, k)) {
      result.push_back(logit);
      for (int bit = 0; bit < 16; ++bit) result.push_back(static_cast<float>(token >> bit & 1));
    }
  }
  return {1, result};
}

void add_token_cases(Cases& cases) {
  for (const auto& [width, options] :
       {std::pair(64, EmbedOptions{.columns = 192}), {35, {.columns = 35, .scale = 1.5F}}}) {
    cases.push_back({.name = fmt::format("embed tokens of {}", width),
                     .run = [width, options](Platform& platform, Inputs& in) {
                       const auto table = platform.load_embeddings(
                           matrix_of(in.bfloat16_values(150 * width), width));
                       return platform.embed(*table, std::vector{149, 0, 70, 70, 3}, options);
                     }});
  }
  for (const auto& [vocabulary, k] :
       {std::pair(3, 3), {77, 1}, {5003, 21}, {1100, kMaxTopLogits}}) {
    cases.push_back({fmt::format("top {} of {} logits", k, vocabulary),
                     [vocabulary, k](Platform& platform, Inputs& in) {
                       return run_top_logits(platform, in, vocabulary, k);
                     }});
  }
}

struct LinearCase {
  int rows;
  int inputs;
  int outputs;
  Activation activation = Activation::kNone;
  bool bias = false;
  bool gate = false;
  bool residual = false;
  /// Puts the weights on a grid of 4 bits.
  std::function<MatrixSource(MatrixSource, Inputs&)> quantize{};

  Tensor run(Platform& platform, Inputs& in, Precision precision) const {
    const MatrixSource source = in.weights(outputs, inputs);
    const auto weights = platform.pack(quantize ? quantize(source, in) : source, precision);
    const Tensor x = in.tensor(rows, inputs);
    return platform.linear(x, *weights,
                           {.bias = bias ? in.tensor(1, outputs) : Tensor(),
                            .activation = activation,
                            .gate = gate ? in.tensor(rows, outputs, 0.25F, 1) : Tensor(),
                            .residual = residual ? in.tensor(rows, outputs) : Tensor()});
  }
};

void add_linear_cases(Cases& cases) {
  const LinearCase shapes[] = {
      {.rows = 1, .inputs = 576, .outputs = 192},
      {.rows = 2, .inputs = 5, .outputs = 3, .bias = true},
      {.rows = 3, .inputs = 64, .outputs = 65, .residual = true},
      {.rows = 4, .inputs = 130, .outputs = 47, .activation = Activation::kSilu},
      {.rows = 5, .inputs = 96, .outputs = 99, .activation = Activation::kGelu},
      {.rows = 7, .inputs = 96, .outputs = 33, .activation = Activation::kQuickGelu},
      {.rows = 11, .inputs = 2304, .outputs = 80, .gate = true},
      {.rows = 103, .inputs = 300, .outputs = 135, .activation = Activation::kGeluTanh},
      {.rows = 9, .inputs = 128, .outputs = 70, .activation = Activation::kReluSquared},
      {13, 192, 70, Activation::kGeluTanh, true, true, true},
      {1, 1024, 256, Activation::kSilu, true, true, true},
      {.rows = 8, .inputs = 1280, .outputs = 128, .bias = true, .residual = true},
      {.rows = 40, .inputs = 128, .outputs = 192, .bias = true, .residual = true},
      {.rows = 33, .inputs = 64, .outputs = 128, .activation = Activation::kSilu, .gate = true},
  };
  for (const LinearCase& shape : shapes) {
    for (const auto& [precision, name] : kPrecisions) {
      cases.push_back(
          {fmt::format("linear {}x{}x{}, {}", shape.rows, shape.inputs, shape.outputs, name),
           [shape, precision](Platform& platform, Inputs& in) {
             return shape.run(platform, in, precision);
           },
           precision != Precision::kExact, shape.activation == Activation::kReluSquared});
    }
  }
}

void add_int4_cases(Cases& cases) {
  const auto rounded = [](MatrixSource source, Inputs& /*in*/) {
    return rounded_to_4_bits(std::move(source));
  };
  const auto shuffled = [](const MatrixSource& source, Inputs& in) {
    return permute_columns(rounded_to_4_bits(source), in.permutation(source.columns));
  };
  const LinearCase shapes[] = {
      {.rows = 1, .inputs = 2304, .outputs = 130, .quantize = rounded},
      {.rows = 3, .inputs = 32, .outputs = 7, .bias = true, .quantize = rounded},
      {.rows = 103, .inputs = 96, .outputs = 65, .residual = true, .quantize = shuffled},
  };
  for (const LinearCase& shape : shapes) {
    cases.push_back(
        {fmt::format("linear {}x{}x{}, 4 bits", shape.rows, shape.inputs, shape.outputs),
         [shape](Platform& platform, Inputs& in) {
           return shape.run(platform, in, Precision::kFine);
         },
         true});
  }
}

struct ExpertCase {
  int rows;
  int experts;
  int top_k;
  bool has_shared_expert;

  Tensor run(Platform& platform, Inputs& in, Precision precision) const {
    constexpr int kWidth = 72;
    std::vector<std::unique_ptr<PackedMatrix>> matrices;
    const auto pack = [&](int outputs, int inputs) {
      return matrices.emplace_back(platform.pack(in.weights(outputs, inputs), precision)).get();
    };
    std::vector<Expert> all;
    for (int i = 0; i < experts; ++i) {
      const int hidden = 40 + 8 * i;
      all.push_back({pack(hidden, kWidth), pack(hidden, kWidth), pack(kWidth, hidden),
                     i % 2 == 0 ? 1 : 0.5F});
    }
    const Tensor x = in.tensor(rows, kWidth);
    const Tensor logits = in.tensor(rows, experts);
    return platform.routed_experts(x, logits, all,
                                   {top_k, Activation::kSilu, has_shared_expert,
                                    has_shared_expert ? in.tensor(rows, kWidth) : Tensor()});
  }
};

void add_expert_cases(Cases& cases) {
  for (const ExpertCase& shape :
       {ExpertCase{1, 9, 3, true}, {110, 5, 2, true}, {4, 20, 1, false}}) {
    for (const auto& [precision, name] : std::span(kPrecisions).first(2)) {
      cases.push_back({fmt::format("experts, {} rows to {} of {}, {}", shape.rows, shape.top_k,
                                   shape.experts, name),
                       [shape, precision](Platform& platform, Inputs& in) {
                         return shape.run(platform, in, precision);
                       },
                       precision != Precision::kExact, true});
    }
  }
}

void add_elementwise_cases(Cases& cases) {
  const std::pair<const char*, ElementwiseOptions> kinds[] = {
      {"clamp", {.scale = 2, .low = -1, .high = 1.5F, .activation = Activation::kGeluTanh}},
      {"soft cap", {.scale = 0.5F, .activation = Activation::kTanh, .gain = 2}},
      {"sigmoid", {.activation = Activation::kSigmoid}}};
  for (const auto& [name, options] : kinds) {
    const auto run = [options](Platform& platform, Inputs& in) {
      ElementwiseOptions gated = options;
      gated.gate = in.tensor(19, 35);
      return platform.elementwise(in.tensor(19, 35, 3), gated);
    };
    cases.push_back({.name = fmt::format("elementwise {}", name), .run = run, .is_optional = true});
  }
}

void add_row_cases(Cases& cases) {
  for (const int width : {7, 64, 200, 3584}) {
    for (const NormKind kind : {NormKind::kRms, NormKind::kLayer}) {
      const bool layer = kind == NormKind::kLayer;
      cases.push_back({fmt::format("{} norm of {}", layer ? "layer" : "rms", width),
                       [=](Platform& platform, Inputs& in) {
                         const Tensor x = in.tensor(37, width, 0.5F, 2);
                         return platform.normalize(
                             x, {.kind = kind,
                                 .epsilon = 0.1F,
                                 .weight = in.tensor(1, width),
                                 .bias = layer ? in.tensor(1, width) : Tensor()});
                       }});
    }
  }
  for (const int width : {7, 1152}) {
    cases.push_back(
        {fmt::format("squared lengths of {}", width), [=](Platform& platform, Inputs& in) {
           const Tensor parts[] = {in.tensor(20, width), in.tensor(17, width, 2)};
           return platform.squared_norms(platform.concat_rows(parts).slice(1, width - 1));
         }});
  }
  cases.push_back({"norm of each head", [](Platform& platform, Inputs& in) {
                     const Tensor x = in.tensor(9, 3 * 20);
                     return platform.normalize(x, {NormKind::kRms, 0.1F, in.tensor(1, 20)});
                   }});
  for (const int head_size : {8, 64, 72, 128}) {
    cases.push_back(
        {fmt::format("rotate heads of {}", head_size), [=](Platform& platform, Inputs& in) {
           Tensor x = in.tensor(19, 4 * head_size);
           platform.rope(x.slice(0, 3 * head_size), in.tensor(19, head_size));
           return x;
         }});
  }
}

struct AttentionCase {
  struct Sequence {
    int keys;
    int queries;  ///< The queries are those of the last tokens.
  };

  std::string name;
  int query_heads;
  int key_heads;
  int head_size;
  std::vector<Sequence> sequences;
  std::function<KeyRange(int position, int keys)> mask;
  float sharpness = 1;

  Tensor run(Platform& platform, Inputs& in, Precision precision) const {
    int page_count = 0;
    for (const Sequence& sequence : sequences) page_count += ceil_div(sequence.keys, kPageSize);
    const auto store = platform.make_kv_store({page_count, key_heads, head_size, precision});
    const int width = key_heads * head_size;

    // Pages start full of NaN: what an earlier sequence left there must not reach the result.
    const std::vector<int> all_slots = in.permutation(page_count * kPageSize);
    const Tensor stale = platform.upload(std::vector(all_slots.size() * width, NAN), width);
    platform.write_kv(*store, stale, stale, all_slots);

    const std::vector<int> pages = in.permutation(page_count);
    std::span<const int> free_pages = pages;
    std::vector<std::vector<KeyRange>> ranges;
    std::vector<AttentionSequence> batch;
    int rows = 0;
    for (const auto [keys, queries] : sequences) {
      const auto own_pages = free_pages.first(ceil_div(keys, kPageSize));
      free_pages = free_pages.subspan(own_pages.size());
      std::vector<int> slots = in.permutation(keys);
      for (int& key : slots) key = own_pages[key / kPageSize] * kPageSize + key % kPageSize;
      const Tensor both = in.tensor(keys, 2 * width);
      platform.write_kv(*store, both.slice(0, width), both.slice(width, width), slots);

      auto& visible = ranges.emplace_back();
      for (int key = keys - queries; key < keys; ++key) visible.push_back(mask(key, keys));
      batch.push_back({own_pages, visible});
      // A page that has left a sliding window may belong to anyone.
      const int gone =
          std::ranges::min(visible, {}, &KeyRange::first).first / kPageSize * kPageSize;
      if (gone > 0) {
        slots.resize(gone);
        for (int key = 0; key < gone; ++key) {
          slots[key] = own_pages[key / kPageSize] * kPageSize + key % kPageSize;
        }
        const Tensor others = in.tensor(gone, width, 100);
        platform.write_kv(*store, others, others, slots);
      }
      rows += queries;
    }
    return platform.paged_attention(in.tensor(rows, query_heads * head_size), *store, batch,
                                    sharpness / std::sqrt(static_cast<float>(head_size)));
  }
};

void add_attention_cases(Cases& cases) {
  const auto causal = [](int position, int) { return KeyRange{0, position}; };
  const auto two_way = [](int, int keys) { return KeyRange{0, keys - 1}; };
  const auto sliding = [](int position, int) {
    return KeyRange{std::max(0, position - 20), position};
  };
  const auto long_sliding = [](int position, int) { return KeyRange{position - 777, position}; };
  const auto windows = [](int position, int keys) {
    const int first = position - position % 24;
    return KeyRange{first, std::min(first + 24, keys) - 1};
  };
  const AttentionCase attentions[] = {
      {"causal prefill", 6, 2, 64, {{83, 83}}, causal},
      {"packed prefill and generation", 4, 1, 32, {{1, 1}, {600, 1}, {290, 50}, {16, 2}}, causal},
      {"two-way, some rows", 2, 2, 72, {{300, 53}, {64, 64}}, two_way},
      {"two-way, grouped heads", 4, 2, 64, {{384, 21}, {400, 9}}, two_way},
      {"sliding window", 2, 1, 128, {{330, 70}}, sliding},
      {"separate windows", 1, 1, 80, {{310, 310}}, windows},
      {"sharp scores", 2, 2, 8, {{520, 9}}, two_way, 30},
      {"one query, many keys", 7, 1, 128, {{2100, 1}}, causal},
      {"one query, some of many keys", 2, 2, 16, {{1000, 1}}, long_sliding},
      {"wide head", 1, 1, 256, {{50, 50}}, causal},
      {"widest head", 2, 1, kMaxHeadSize, {{40, 20}}, causal},
  };
  for (const AttentionCase& attention : attentions) {
    for (const auto& [precision, name] : kPrecisions) {
      // int8 keys err in proportion to the largest score, which is too much for a sharp softmax.
      if (attention.sharpness > 1 && precision == Precision::kCoarse) continue;
      cases.push_back({fmt::format("attention, {}, {}", attention.name, name),
                       [attention, precision](Platform& platform, Inputs& in) {
                         return attention.run(platform, in, precision);
                       },
                       precision != Precision::kExact, attention.head_size > 256});
    }
  }
}

struct ScanCase {
  const char* name;
  StateShape shape;
  std::vector<std::vector<ScanSequence>>
      steps;  ///< Only the last is compared, but it depends on all.
  float dt_bias = -3;
  bool bias = true;

  Tensor run(Platform& platform, Inputs& in, bool is_delta_rule) const {
    const auto store = platform.make_state_store(shape);
    const ScanWeights weights{
        .conv_weight = in.tensor(shape.conv_kernel, shape.channels(), 0.1F, 0.3F),
        .conv_bias = bias ? in.tensor(1, shape.channels(), 0.5F) : Tensor(),
        .dt_bias = in.tensor(1, shape.heads, 0.5F, dt_bias),
        .A_log = in.tensor(1, shape.heads, 0.5F),
        .D = in.tensor(1, shape.heads)};
    const int channels = shape.channels();
    const int width = channels + (is_delta_rule ? 2 : 1) * shape.heads;
    const auto step = [&](const Tensor& x, std::span<const ScanSequence> sequences) {
      if (!is_delta_rule) return platform.selective_scan(x, weights, *store, sequences);
      return platform.gated_delta_rule(x.slice(0, channels), x.slice(channels, width - channels),
                                       {weights.conv_weight, weights.dt_bias, weights.A_log},
                                       *store, sequences);
    };
    // Slots start full of NaN: what an earlier sequence left there must not reach the result.
    for (int slot = 0; slot < shape.slots; ++slot) {
      const ScanSequence stale{shape.conv_kernel, ScanSequence::kBlank, slot};
      step(platform.upload(std::vector(shape.conv_kernel * width, NAN), width), {&stale, 1});
    }
    Tensor y;
    for (const std::vector<ScanSequence>& sequences : steps) {
      int rows = 0;
      for (const ScanSequence& sequence : sequences) rows += sequence.rows;
      y = step(in.tensor(rows, width), sequences);
    }
    return y;
  }
};

void add_scan_cases(Cases& cases) {
  constexpr int kBlank = ScanSequence::kBlank;
  const ScanCase scans[] = {
      {"a prompt", {1, 4, 80, 2, 128, 4}, {{{97, kBlank, 0}}}},
      {"row by row",
       {1, 2, 16, 1, 8, 4},
       {{{1, kBlank, 0}}, {{1, 0, 0}}, {{2, 0, 0}}, {{1, 0, 0}}}},
      {"packed, from a shared slot",
       {4, 12, 21, 2, 13, 3},
       {{{40, kBlank, 2}}, {{1, 2, 0}, {33, 2, 3}}, {{5, 3, 3}, {1, 0, 0}, {31, kBlank, 1}}}},
      {"long steps", {1, 3, 5, 3, kMaxStateSize, 2}, {{{64, kBlank, 0}}, {{35, 0, 0}}}, 100, false},
  };
  for (const ScanCase& scan : scans) {
    for (const bool is_delta_rule : {false, true}) {
      cases.push_back(
          {.name = fmt::format("{}, {}", is_delta_rule ? "delta rule" : "scan", scan.name),
           .run = [=](Platform& platform,
                      Inputs& in) { return scan.run(platform, in, is_delta_rule); },
           .is_optional = true});
    }
  }
}

Result run_on(Platform& platform, const Case& test, DType dtype, bool aligned) {
  Inputs inputs(platform, dtype, aligned);
  const std::variant<Tensor, Result> result = test.run(platform, inputs);
  const Tensor* const tensor = std::get_if<Tensor>(&result);
  return tensor ? Result{tensor->columns(), platform.download(*tensor)} : std::get<Result>(result);
}

double relative_error(const Result& actual, const Result& expected) {
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  const std::size_t count = expected.values.size();
  if (actual.columns != expected.columns || actual.values.size() != count) return kWrong;
  double worst = 0;
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double wanted = expected.values[i];
    const double error = std::abs(actual.values[i] - wanted);
    if (std::isnan(error)) return kWrong;
    worst = std::max(worst, error);
    squares += wanted * wanted;
  }
  return worst / std::sqrt(squares / static_cast<double>(count));
}

Cases all_cases() {
  Cases cases;
  add_memory_cases(cases);
  add_linear_cases(cases);
  add_int4_cases(cases);
  add_expert_cases(cases);
  add_elementwise_cases(cases);
  add_row_cases(cases);
  add_attention_cases(cases);
  add_scan_cases(cases);
  add_token_cases(cases);
  return cases;
}

}  // namespace

std::string ConformanceResult::line() const {
  const char* const verdict = is_skipped ? "skip" : passed() ? "ok" : "FAIL";
  if (!obstacle.empty()) return fmt::format("{:6}{}: {}", verdict, name, obstacle);
  if (tolerance == 0) return fmt::format("{:6}{}", verdict, name);
  return fmt::format("{:6}{}: {:.2g} of {:g}", verdict, name, error, tolerance);
}

ConformanceSuite::ConformanceSuite(DType dtype) : dtype_(dtype) {
  const auto reference = make_reference_platform();
  for (const Case& test : all_cases()) expected_.push_back(run_on(*reference, test, dtype, true));
}

std::vector<ConformanceResult> ConformanceSuite::check(Platform& platform) const {
  std::vector<ConformanceResult> results;
  auto next_expected = expected_.begin();
  for (const Case& test : all_cases()) {
    const Result& expected = *next_expected++;
    for (const bool aligned : {true, false}) {
      ConformanceResult result{.name = test.name + (aligned ? "" : ", unaligned"),
                               .tolerance = tolerance_for(dtype_, test.rounded_product)};
      try {
        result.error = relative_error(run_on(platform, test, dtype_, aligned), expected);
      } catch (const Error& refusal) {
        result.obstacle = refusal.what();
        result.is_skipped = test.is_optional;
      } catch (const std::runtime_error& error) {
        result.obstacle = error.what();
      }
      results.push_back(std::move(result));
    }
  }
  return results;
}

}  // namespace stillframe
