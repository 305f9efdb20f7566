#include "platform/reference/reference_platform.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "platform/host_platform.h"
#include "platform/reference/activation.h"
#include "platform/reference/recurrent_state.h"

namespace stillframe {
namespace {

using reference::activate;
using reference::RecurrentState;

double dot(const float* a, const float* b, int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

void normalize_run(const float* x, const NormOptions& options, float* out) {
  const int width = options.weight.columns();
  const double mean =
      options.kind == NormKind::kLayer ? std::accumulate(x, x + width, 0.0) / width : 0;
  double variance = 0;
  for (int i = 0; i < width; ++i) variance += (x[i] - mean) * (x[i] - mean) / width;
  for (int i = 0; i < width; ++i) {
    double value = (x[i] - mean) / std::sqrt(variance + options.epsilon);
    value *= host_row(options.weight, 0)[i];
    if (options.bias) value += host_row(options.bias, 0)[i];
    out[i] = static_cast<float>(value);
  }
}

struct PlainMatrix final : PackedMatrix {
  Tensor weights;  // [outputs, inputs]
};

struct PlainKvStore final : KvStore {
  KvShape shape{};
  Tensor keys;  // [slots, heads * head_size]
  Tensor values;

  void attend(const float* query, int head, std::span<const int> pages, KeyRange visible,
              float scale, float* out) const {
    const auto head_of = [&](const Tensor& stored, int key) {
      const int slot = pages[key / kPageSize] * kPageSize + key % kPageSize;
      return host_row(stored, slot) + head * shape.head_size;
    };
    std::vector<double> weights;
    for (int key = visible.first; key <= visible.last; ++key) {
      weights.push_back(scale * dot(query, head_of(keys, key), shape.head_size));
    }
    const double highest = std::ranges::max(weights);
    for (double& weight : weights) weight = std::exp(weight - highest);
    const double total = std::reduce(weights.begin(), weights.end());
    std::vector<double> sums(shape.head_size);
    for (int key = visible.first; key <= visible.last; ++key) {
      const float* const value = head_of(values, key);
      for (int i = 0; i < shape.head_size; ++i) sums[i] += weights[key - visible.first] * value[i];
    }
    for (int i = 0; i < shape.head_size; ++i) out[i] = static_cast<float>(sums[i] / total);
  }
};

struct PlainStateStore final : StateStore {
  StateShape shape{};
  std::map<int, RecurrentState> slots;

  /// Calls step(state, row) for each row in turn, with the state of the row's sequence.
  void advance(std::span<const ScanSequence> sequences, const auto& step) {
    int row = 0;
    for (const auto [rows, from, to] : sequences) {
      RecurrentState state = from == ScanSequence::kBlank ? RecurrentState(shape) : slots.at(from);
      for (const int end = row + rows; row < end; ++row) step(state, row);
      slots.insert_or_assign(to, std::move(state));
    }
  }
};

class ReferencePlatform final : public HostPlatform {
 public:
  std::string description() const override { return "reference (float32, 1 thread)"; }

  std::int64_t packed_bytes(const MatrixSource& weights, Precision /*precision*/) const override {
    return std::int64_t{sizeof(float)} * weights.rows * weights.columns;
  }

  std::int64_t kv_bytes(KvShape shape) const override {
    return std::int64_t{2 * sizeof(float)} * shape.pages * kPageSize * shape.heads *
           shape.head_size;
  }

  std::int64_t state_bytes(StateShape shape) const override {
    return std::int64_t{sizeof(float)} * shape.slots *
           (shape.conv_kernel * shape.channels() + shape.inner_width() * shape.state_size);
  }

  std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights,
                                     Precision /*precision*/) override {
    auto matrix = std::make_unique<PlainMatrix>();
    matrix->weights = upload(weights.read_all(), weights.columns);
    return matrix;
  }

  Tensor linear(const Tensor& x, const PackedMatrix& matrix,
                const LinearOptions& options) override {
    const Tensor& weights = static_cast<const PlainMatrix&>(matrix).weights;
    expect(x.columns() == weights.columns(), "as many inputs as the weights have");
    Tensor y = allocate(x.rows(), weights.rows());
    for (int row = 0; row < y.rows(); ++row) {
      for (int i = 0; i < y.columns(); ++i) {
        double value = dot(host_row(x, row), host_row(weights, i), x.columns());
        if (options.bias) value += host_row(options.bias, 0)[i];
        value = activate(options.activation, value);
        if (options.gate) value *= host_row(options.gate, row)[i];
        if (options.residual) value += host_row(options.residual, row)[i];
        host_row(y, row)[i] = static_cast<float>(value);
      }
    }
    return y;
  }

  Tensor routed_experts(const Tensor& x, const Tensor& logits, const PackedExperts& packed,
                        const ExpertOptions& options) override {
    const auto& experts = static_cast<const HostExperts&>(packed);
    const int routed = experts.routed;
    Tensor y = allocate(x.rows(), x.columns());
    for (int row = 0; row < x.rows(); ++row) {
      std::vector<double> sums(x.columns());
      const auto add_expert = [&](const Expert& expert, double weight) {
        const Tensor input = x.slice_rows(row, 1);
        const Tensor hidden =
            linear(input, *expert.gate,
                   {.activation = options.activation, .gate = linear(input, *expert.up, {})});
        const Tensor output = linear(hidden, *expert.down, {});
        for (int i = 0; i < x.columns(); ++i) {
          sums[i] += weight * expert.scale * host_row(output, 0)[i];
        }
      };
      std::vector<TokenLogit> top(options.top_k);
      float unused = 0;
      top_logits(logits.slice_rows(row, 1).slice(0, routed), top, {&unused, 1});
      double total = 0;
      for (const auto [index, logit] : top) total += std::exp(logit - top.front().logit);
      for (const auto [index, logit] : top) {
        add_expert(experts.all[index], std::exp(logit - top.front().logit) / total);
      }
      if (experts.has_shared()) {
        add_expert(experts.all.back(),
                   activate(Activation::kSigmoid, host_row(logits, row)[routed]));
      }
      std::ranges::copy(sums, host_row(y, row));
    }
    return options.residual ? add(y, options.residual) : y;
  }

  Tensor elementwise(const Tensor& x, const ElementwiseOptions& options) override {
    Tensor y = allocate(x.rows(), x.columns());
    for (int row = 0; row < x.rows(); ++row) {
      for (int i = 0; i < x.columns(); ++i) {
        double value = std::clamp(options.scale * host_row(x, row)[i], options.low, options.high);
        value = options.gain * activate(options.activation, value);
        if (options.gate) value *= host_row(options.gate, row)[i];
        host_row(y, row)[i] = static_cast<float>(value);
      }
    }
    return y;
  }

  Tensor normalize(const Tensor& x, const NormOptions& options) override {
    Tensor y = allocate(x.rows(), x.columns());
    for (int row = 0; row < x.rows(); ++row) {
      for (int column = 0; column < x.columns(); column += options.weight.columns()) {
        normalize_run(host_row(x, row) + column, options, host_row(y, row) + column);
      }
    }
    return y;
  }

  Tensor squared_norms(const Tensor& x) override {
    Tensor y = allocate(x.rows(), 1);
    for (int row = 0; row < x.rows(); ++row) {
      *host_row(y, row) = static_cast<float>(dot(host_row(x, row), host_row(x, row), x.columns()));
    }
    return y;
  }

  void rope(const Tensor& x, const Tensor& rotations) override {
    const int half = rotations.columns() / 2;
    for (int row = 0; row < x.rows(); ++row) {
      const float* cosines = host_row(rotations, row);
      const float* sines = cosines + half;
      for (int column = 0; column < x.columns(); column += 2 * half) {
        float* head = host_row(x, row) + column;
        for (int i = 0; i < half; ++i) {
          const float a = head[i];
          const float b = head[i + half];
          head[i] = a * cosines[i] - b * sines[i];
          head[i + half] = b * cosines[i] + a * sines[i];
        }
      }
    }
  }

  std::unique_ptr<KvStore> make_kv_store(KvShape shape) override {
    auto store = std::make_unique<PlainKvStore>();
    store->shape = shape;
    store->keys = allocate(shape.pages * kPageSize, shape.heads * shape.head_size);
    store->values = allocate(shape.pages * kPageSize, shape.heads * shape.head_size);
    return store;
  }

  void write_kv(KvStore& any_store, const Tensor& keys, const Tensor& values,
                std::span<const int> slots) override {
    const auto& store = static_cast<PlainKvStore&>(any_store);
    for (int row = 0; row < keys.rows(); ++row) {
      std::copy_n(host_row(keys, row), keys.columns(), host_row(store.keys, slots[row]));
      std::copy_n(host_row(values, row), values.columns(), host_row(store.values, slots[row]));
    }
  }

  Tensor paged_attention(const Tensor& queries, const KvStore& any_store,
                         std::span<const AttentionSequence> sequences, float scale) override {
    const auto& store = static_cast<const PlainKvStore&>(any_store);
    const int head_size = store.shape.head_size;
    const int heads = queries.columns() / head_size;
    Tensor y = allocate(queries.rows(), queries.columns());
    int row = 0;
    for (const AttentionSequence& sequence : sequences) {
      for (const KeyRange visible : sequence.visible) {
        for (int head = 0; head < heads; ++head) {
          store.attend(host_row(queries, row) + head * head_size, head * store.shape.heads / heads,
                       sequence.pages, visible, scale, host_row(y, row) + head * head_size);
        }
        ++row;
      }
    }
    return y;
  }

  std::unique_ptr<StateStore> make_state_store(StateShape shape) override {
    auto store = std::make_unique<PlainStateStore>();
    store->shape = shape;
    return store;
  }

  Tensor selective_scan(const Tensor& x, const ScanWeights& weights, StateStore& any_store,
                        std::span<const ScanSequence> sequences) override {
    auto& store = static_cast<PlainStateStore&>(any_store);
    Tensor y = allocate(x.rows(), store.shape.inner_width());
    store.advance(sequences, [&](RecurrentState& state, int row) {
      state.scan_step(host_row(x, row), weights, host_row(y, row));
    });
    return y;
  }

  Tensor gated_delta_rule(const Tensor& x, const Tensor& gates, const DeltaWeights& weights,
                          StateStore& any_store, std::span<const ScanSequence> sequences) override {
    auto& store = static_cast<PlainStateStore&>(any_store);
    Tensor y = allocate(x.rows(), store.shape.inner_width());
    store.advance(sequences, [&](RecurrentState& state, int row) {
      state.delta_step(host_row(x, row), host_row(gates, row), weights, host_row(y, row));
    });
    return y;
  }

  void top_logits(const Tensor& logits, std::span<TokenLogit> top,
                  std::span<float> log_sum_exps) override {
    const std::size_t k = top.size() / logits.rows();
    for (int row = 0; row < logits.rows(); ++row) {
      const std::span<const float> values = host_span(logits, row);
      log_sum_exps[row] = NAN;
      if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) continue;
      const double highest = std::ranges::max(values);
      double sum = 0;
      std::vector<TokenLogit> tokens;
      for (int token = 0; token < logits.columns(); ++token) {
        sum += std::exp(values[token] - highest);
        tokens.push_back({token, values[token]});
      }
      log_sum_exps[row] = static_cast<float>(highest + std::log(sum));
      std::ranges::partial_sort_copy(tokens, top.subspan(row * k, k), is_likelier);
    }
  }

 private:
  Tensor allocate(int rows, int columns) override {
    const std::size_t count = static_cast<std::size_t>(rows) * columns;
    return {std::make_shared_for_overwrite<float[]>(count), rows, columns};
  }
};

}  // namespace

std::unique_ptr<Platform> make_reference_platform() {
  return std::make_unique<ReferencePlatform>();
}

}  // namespace stillframe
