#include "platform/conformance/cases.h"

namespace stillframe::conformance {
namespace {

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

}  // namespace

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

}  // namespace stillframe::conformance
