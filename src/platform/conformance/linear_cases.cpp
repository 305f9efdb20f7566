#include "base/grid.h"
#include "platform/conformance/cases.h"

namespace stillframe::conformance {
namespace {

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

struct ExpertCase {
  int rows;
  int width;
  int hidden;
  int routed;
  int top_k;
  bool has_shared_expert;
  bool is_4_bits = false;

  Tensor run(Platform& platform, Inputs& in, Precision precision) const {
    const auto weights = [&](int outputs, int inputs) {
      const MatrixSource source = in.weights(outputs, inputs);
      return is_4_bits ? rounded_to_4_bits(source) : source;
    };
    const auto expert = [&](int size, float scale) {
      return ExpertSource{weights(size, width), weights(size, width), weights(width, size), scale};
    };
    ExpertSources sources;
    for (int i = 0; i < routed; ++i) {
      sources.routed.push_back(expert(hidden, has_shared_expert || i % 2 == 0 ? 1 : 0.5F));
    }
    if (has_shared_expert) sources.shared = expert(hidden + 8, 1);
    const auto experts = platform.pack_experts(sources, precision);
    const Tensor x = in.tensor(rows, width);
    const Tensor logits = distinct_logits(in);
    return platform.routed_experts(
        x, logits, *experts,
        {top_k, Activation::kSilu, has_shared_expert ? in.tensor(rows, width) : Tensor()});
  }

  /// Of two experts with equal logits, a platform may take either.
  Tensor distinct_logits(Inputs& in) const {
    const int columns = routed + (has_shared_expert ? 1 : 0);
    std::vector<float> logits;
    for (int row = 0; row < rows; ++row) {
      for (const int rank : in.permutation(columns))
        logits.push_back(static_cast<float>(rank) / 4 - 1);
    }
    return in.view_of(logits, columns);
  }
};

}  // namespace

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
      {.rows = 6, .inputs = 64, .outputs = 40, .activation = Activation::kSigmoid, .gate = true},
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
           precision != Precision::kExact, shape.activation >= Activation::kReluSquared});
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

void add_expert_cases(Cases& cases) {
  for (const ExpertCase& shape : {ExpertCase{1, 72, 40, 8, 3, true},
                                  {110, 64, 96, 4, 2, true},
                                  {4, 35, 21, 20, 1, false},
                                  {3, 64, 32, 6, 2, false, true}}) {
    for (const auto& [precision, name] : std::span(kPrecisions).first(2)) {
      cases.push_back({fmt::format("experts, {} rows to {} of {}, {}", shape.rows, shape.top_k,
                                   shape.routed, name),
                       [shape, precision](Platform& platform, Inputs& in) {
                         return shape.run(platform, in, precision);
                       },
                       precision != Precision::kExact, true});
    }
  }
}

}  // namespace stillframe::conformance
