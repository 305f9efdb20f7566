#include "platform/reference/recurrent_state.h"

#include <numeric>

#include "platform/host_platform.h"
#include "platform/reference/activation.h"

namespace stillframe::reference {
namespace {

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

void scale_to_unit_length(std::span<double> x) {
  const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  for (double& value : x) value /= std::sqrt(squares + DeltaWeights::kEpsilon);
}

}  // namespace

void RecurrentState::scan_step(const float* row, const ScanWeights& weights, float* out) {
  const std::vector<double> mixed = convolve(row, weights.conv_weight, weights.conv_bias);
  for (int head = 0; head < shape_.heads; ++head) {
    const double* x = &mixed[head * shape_.head_size];
    const int group = head * shape_.groups / shape_.heads;
    const double* b = &mixed[shape_.inner_width() + group * shape_.state_size];
    const double* c = b + shape_.groups * shape_.state_size;
    const double dt = softplus(row[shape_.channels() + head] + host_row(weights.dt_bias, 0)[head]);
    const double decay = std::exp(-dt * std::exp(host_row(weights.A_log, 0)[head]));
    for (int i = 0; i < shape_.head_size; ++i) {
      double y = host_row(weights.D, 0)[head] * x[i];
      for (int n = 0; n < shape_.state_size; ++n) {
        entry(head, n, i) = static_cast<float>(decay * entry(head, n, i) + dt * b[n] * x[i]);
        y += c[n] * entry(head, n, i);
      }
      *out++ = static_cast<float>(y);
    }
  }
}

void RecurrentState::delta_step(const float* row, const float* gates, const DeltaWeights& weights,
                                float* out) {
  std::vector<double> mixed = convolve(row, weights.conv_weight, {});
  const int key_size = shape_.state_size;
  for (int i = 0; i < 2 * shape_.groups; ++i) {
    scale_to_unit_length(std::span(mixed).subspan(i * key_size, key_size));
  }
  for (int head = 0; head < shape_.heads; ++head) {
    const double* q = &mixed[head * shape_.groups / shape_.heads * key_size];
    const double* k = q + shape_.groups * key_size;
    const double* v = &mixed[2 * shape_.groups * key_size + head * shape_.head_size];
    const double dt = softplus(gates[head] + host_row(weights.dt_bias, 0)[head]);
    const double decay = std::exp(-dt * std::exp(host_row(weights.A_log, 0)[head]));
    const double beta = activate(Activation::kSigmoid, gates[shape_.heads + head]);
    for (int i = 0; i < shape_.head_size; ++i) {
      double recalled = 0;
      for (int n = 0; n < key_size; ++n) recalled += k[n] * decay * entry(head, n, i);
      double y = 0;
      for (int n = 0; n < key_size; ++n) {
        entry(head, n, i) =
            static_cast<float>(decay * entry(head, n, i) + beta * k[n] * (v[i] - recalled));
        y += q[n] * entry(head, n, i);
      }
      *out++ = static_cast<float>(y / std::sqrt(key_size));
    }
  }
}

std::vector<double> RecurrentState::convolve(const float* row, const Tensor& weight,
                                             const Tensor& bias) {
  const int channels = shape_.channels();
  std::copy_n(row, channels, std::shift_left(window_.begin(), window_.end(), channels));
  std::vector<double> sums(channels);
  for (int i = 0; i < channels; ++i) {
    double sum = bias ? host_row(bias, 0)[i] : 0;
    for (int tap = 0; tap < shape_.conv_kernel; ++tap) {
      sum += static_cast<double>(window_[tap * channels + i]) * host_row(weight, tap)[i];
    }
    sums[i] = activate(Activation::kSilu, sum);
  }
  return sums;
}

}  // namespace stillframe::reference
