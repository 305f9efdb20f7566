#include "platform/cpu/cpu_platform.h"

#include <hwy/targets.h>

#include "platform/cpu/float_matrix.h"
#include "platform/cpu/int8/attention.h"
#include "platform/cpu/int8/fused_mlp.h"
#include "platform/cpu/int8/int4_matrix.h"
#include "platform/cpu/int8/int8_matrix.h"
#include "platform/cpu/logit_kernels.h"
#include "platform/cpu/paged_attention.h"
#include "platform/cpu/paged_store.h"
#include "platform/cpu/recurrent/delta_rule.h"
#include "platform/cpu/recurrent/selective_scan.h"
#include "platform/cpu/routed_experts.h"
#include "platform/cpu/row_kernels.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

class CpuPlatform final : public HostPlatform {
 public:
  explicit CpuPlatform(const CpuOptions& options) : options_(options), threads_(options.threads) {
    hwy::DisableTargets(options.instructions.targets_above);
  }

  std::string description() const override {
    return fmt::format("cpu ({}, {}, {} thread{})", options_.int8 ? "int8" : "float32",
                       options_.instructions.name, threads_.count(),
                       threads_.count() == 1 ? "" : "s");
  }

  DType dtype() const override { return options_.int8 ? DType::kInt8 : DType::kFloat32; }

  std::int64_t packed_bytes(const MatrixSource& weights, Precision precision) const override {
    if (!quantizes(precision)) return FloatMatrix::bytes(weights.rows, weights.columns);
    if (weights.grid) return Int4Matrix::bytes(weights, int8_kernel());
    return Int8Matrix::bytes(weights.rows, weights.columns, precision, int8_kernel());
  }

  std::int64_t kv_bytes(KvShape shape) const override {
    return PagedStore::bytes(shape, quantizes(shape.precision));
  }

  std::int64_t state_bytes(StateShape shape) const override { return SlotStore::bytes(shape); }

  void limit_workspace(std::int64_t bytes) override { pool_.limit_growth(bytes); }

  std::unique_ptr<PackedMatrix> pack(const MatrixSource& weights, Precision precision) override {
    if (!quantizes(precision)) return std::make_unique<FloatMatrix>(weights, threads_, arena_);
    if (weights.grid) return std::make_unique<Int4Matrix>(weights, int8_kernel(), threads_, arena_);
    return std::make_unique<Int8Matrix>(weights, precision, int8_kernel(), threads_, arena_);
  }

  Tensor linear(const Tensor& x, const PackedMatrix& weights,
                const LinearOptions& options) override {
    const auto& matrix = static_cast<const PanelMatrix&>(weights);
    expect(x.columns() == matrix.inputs(), "as many inputs as the weights have");
    Tensor y = allocate(x.rows(), matrix.outputs());
    const std::size_t bytes = matrix.scratch_bytes(x.rows());
    matrix.multiply(x, options, y, threads_, bytes > 0 ? pool_.take(bytes).get() : nullptr);
    return y;
  }

  Tensor mlp(const Tensor& x, const MlpLayers& layers, const Tensor& residual) override {
    const FusedMlp fused(layers, x.rows(), threads_);
    if (!fused.is_worthwhile()) return Platform::mlp(x, layers, residual);
    Tensor y = allocate(x.rows(), fused.outputs());
    fused.run(x, residual, y, pool_);
    return y;
  }

  Tensor routed_experts(const Tensor& x, const Tensor& logits, const PackedExperts& experts,
                        const ExpertOptions& options) override {
    Tensor y = allocate(x.rows(), x.columns());
    routed_experts_.run(x, logits, static_cast<const HostExperts&>(experts), options, y);
    return y;
  }

  Tensor elementwise(const Tensor& x, const ElementwiseOptions& options) override {
    Tensor y = allocate(x.rows(), x.columns());
    threads_.for_each_row(x.rows(), [&](int row) {
      const float* const gate = options.gate ? host_row(options.gate, row) : nullptr;
      elementwise_row(host_span(x, row), options, gate, host_row(y, row));
    });
    return y;
  }

  Tensor normalize(const Tensor& x, const NormOptions& options) override {
    const int width = options.weight.columns();
    expect(x.columns() % width == 0, "whole runs to normalise");
    Tensor y = allocate(x.rows(), x.columns());
    threads_.for_each_row(x.rows(), [&](int row) {
      for (int column = 0; column < x.columns(); column += width) {
        normalize_row(host_row(x, row) + column, width, options, host_row(y, row) + column);
      }
    });
    return y;
  }

  Tensor squared_norms(const Tensor& x) override {
    Tensor y = allocate(x.rows(), 1);
    threads_.for_each_row(x.rows(),
                          [&](int row) { *host_row(y, row) = squared_norm(host_span(x, row)); });
    return y;
  }

  void rope(const Tensor& x, const Tensor& rotations) override {
    threads_.for_each_row(x.rows(), [&](int row) {
      rope_row(host_row(x, row), x.columns(), host_row(rotations, row), rotations.columns());
    });
  }

  std::unique_ptr<KvStore> make_kv_store(KvShape shape) override {
    return std::make_unique<PagedStore>(shape, quantizes(shape.precision));
  }

  void write_kv(KvStore& store, const Tensor& keys, const Tensor& values,
                std::span<const int> slots) override {
    int8_attention_.forget(store);
    static_cast<PagedStore&>(store).write(keys, values, slots, threads_);
  }

  Tensor paged_attention(const Tensor& queries, const KvStore& any_store,
                         std::span<const AttentionSequence> sequences, float scale) override {
    const auto& store = static_cast<const PagedStore&>(any_store);
    Tensor y = allocate(queries.rows(), queries.columns());
    if (options_.int8 && store.shape().precision == Precision::kCoarse) {
      int8_attention_.run(queries, store, sequences, scale, y);
    } else {
      cpu::paged_attention(queries, store, sequences, scale, y, threads_, pool_);
    }
    return y;
  }

  std::unique_ptr<StateStore> make_state_store(StateShape shape) override {
    return std::make_unique<SlotStore>(shape);
  }

  Tensor selective_scan(const Tensor& x, const ScanWeights& weights, StateStore& any_store,
                        std::span<const ScanSequence> sequences) override {
    const auto& store = static_cast<const SlotStore&>(any_store);
    const Tensor mixed = allocate(x.rows(), store.shape().channels());
    Tensor y = allocate(x.rows(), store.shape().inner_width());
    cpu::selective_scan({store, sequences, x, mixed, y}, weights, threads_);
    return y;
  }

  Tensor gated_delta_rule(const Tensor& x, const Tensor& gates, const DeltaWeights& weights,
                          StateStore& any_store, std::span<const ScanSequence> sequences) override {
    const auto& store = static_cast<const SlotStore&>(any_store);
    const Tensor mixed = allocate(x.rows(), store.shape().channels());
    Tensor y = allocate(x.rows(), store.shape().inner_width());
    cpu::gated_delta_rule({store, sequences, x, mixed, y}, gates, weights, threads_);
    return y;
  }

  void top_logits(const Tensor& logits, std::span<TokenLogit> top,
                  std::span<float> log_sum_exps) override {
    const std::size_t k = top.size() / logits.rows();
    threads_.run(logits.rows(), [&](int row) {
      log_sum_exps[row] = cpu::top_logits(host_span(logits, row), top.subspan(row * k, k));
    });
  }

 private:
  Tensor allocate(int rows, int columns) override {
    return {pool_.take(sizeof(float) * rows * columns), rows, columns};
  }

  bool quantizes(Precision precision) const {
    return options_.int8 && precision != Precision::kExact;
  }

  const Int8Kernel& int8_kernel() const { return *options_.instructions.int8_kernel; }

  CpuOptions options_;
  Threads threads_;
  BufferPool pool_;
  WeightArena arena_;
  Int8Attention int8_attention_{int8_kernel(), threads_, pool_};
  RoutedExperts routed_experts_{threads_, pool_};
};

}  // namespace
}  // namespace stillframe::cpu

std::unique_ptr<stillframe::Platform> stillframe::make_cpu_platform(const CpuOptions& options) {
  return std::make_unique<cpu::CpuPlatform>(options);
}
