// The operations on plain tensors.

#include "platform/conformance/cases.h"

namespace stillframe::conformance {
namespace {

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

}  // namespace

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
  cases.push_back({"zero-centred norm", [](Platform& platform, Inputs& in) {
                     const Tensor x = in.tensor(9, 200);
                     const bool adds_one = platform.has_zero_centred_norm();
                     std::vector<float> weight = in.values(200, 0.25F);
                     for (float& value : weight) value += adds_one ? 0 : 1;
                     return platform.normalize(
                         x, {adds_one ? NormKind::kZeroCentred : NormKind::kRms, 0.1F,
                             in.view_of(weight, 200)});
                   }});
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

}  // namespace stillframe::conformance
