#include "platform/reference/reference_platform.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "platform/host_platform.h"

namespace stillframe {
namespace {

double dot(const float* a, const float* b, int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

double activate(Activation activation, double x) {
  switch (activation) {
    case Activation::kGelu:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::kQuickGelu:
      return x / (1 + std::exp(-1.702 * x));
    case Activation::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::kSilu:
      return x / (1 + std::exp(-x));
    case Activation::kReluSquared:
      return std::max(x, 0.0) * x;
    case Activation::kNone:
      break;
  }
  return x;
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

struct PlainState {
  std::vector<float> window;    // [conv_kernel, channels], the newest row last.
  std::vector<float> matrices;  // [heads, state_size, head_size]

  explicit PlainState(StateShape shape)
      : window(shape.conv_kernel * shape.channels()),
        matrices(shape.inner_width() * shape.state_size) {}

  std::vector<double> convolve(const float* row, const ScanWeights& weights) {
    const int channels = weights.conv_weight.columns();
    std::copy_n(row, channels, std::shift_left(window.begin(), window.end(), channels));
    std::vector<double> sums(channels);
    for (int i = 0; i < channels; ++i) {
      double sum = weights.conv_bias ? host_row(weights.conv_bias, 0)[i] : 0;
      for (int tap = 0; tap < weights.conv_weight.rows(); ++tap) {
        sum +=
            static_cast<double>(window[tap * channels + i]) * host_row(weights.conv_weight, tap)[i];
      }
      sums[i] = activate(Activation::kSilu, sum);
    }
    return sums;
  }

  void step(const float* row, const ScanWeights& weights, StateShape shape, float* out) {
    const std::vector<double> mixed = convolve(row, weights);
    for (int head = 0; head < shape.heads; ++head) {
      const double* x = &mixed[head * shape.head_size];
      const int group = head * shape.groups / shape.heads;
      const double* b = &mixed[shape.inner_width() + group * shape.state_size];
      const double* c = b + shape.groups * shape.state_size;
      const double raw = row[shape.channels() + head] + host_row(weights.dt_bias, 0)[head];
      const double dt = std::max(raw, 0.0) + std::log1p(std::exp(-std::abs(raw)));
      const double decay = std::exp(-dt * std::exp(host_row(weights.A_log, 0)[head]));
      for (int i = 0; i < shape.head_size; ++i) {
        double y = host_row(weights.D, 0)[head] * x[i];
        for (int n = 0; n < shape.state_size; ++n) {
          float& entry = matrices[(head * shape.state_size + n) * shape.head_size + i];
          entry = static_cast<float>(decay * entry + dt * b[n] * x[i]);
          y += c[n] * entry;
        }
        *out++ = static_cast<float>(y);
      }
    }
  }
};

struct PlainStateStore final : StateStore {
  StateShape shape{};
  std::map<int, PlainState> slots;
};

class ReferencePlatform final : public HostPlatform {
 public:
  std::string description() const override { return "reference (float32, 1 thread)"; }

  std::int64_t packed_bytes(int outputs, int inputs, Precision /*precision*/) const override {
    return std::int64_t{sizeof(float)} * outputs * inputs;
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
    int row = 0;
    for (const auto [rows, from, to] : sequences) {
      PlainState state =
          from == ScanSequence::kBlank ? PlainState(store.shape) : store.slots.at(from);
      for (const int end = row + rows; row < end; ++row) {
        state.step(host_row(x, row), weights, store.shape, host_row(y, row));
      }
      store.slots.insert_or_assign(to, std::move(state));
    }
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
