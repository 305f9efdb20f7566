#pragma once

#include "platform/platform.h"

namespace stillframe {

/// One row of a tensor that a `HostPlatform` made.
inline float* host_row(const Tensor& x, int row) {
  return static_cast<float*>(x.memory()) + x.offset() + row * x.stride();
}

inline std::span<const float> host_span(const Tensor& x, int row) {
  return {host_row(x, row), static_cast<std::size_t>(x.columns())};
}

struct Expert {
  std::unique_ptr<PackedMatrix> up;
  std::unique_ptr<PackedMatrix> gate;
  std::unique_ptr<PackedMatrix> down;
  float scale;
};

/// On the host, each expert's matrices are packed by themselves.
struct HostExperts final : PackedExperts {
  std::vector<Expert> all;  ///< The shared one comes last.
  int routed = 0;

  bool has_shared() const { return std::ssize(all) > routed; }
};

/// The operations that only move data, for platforms whose tensors are float32 in the host's
/// memory.
class HostPlatform : public Platform {
 public:
  TableFootprint embedding_footprint(int vocabulary, int width) const override;
  /// There is no workspace to limit, unless a subclass's `allocate` recycles memory.
  void limit_workspace(std::int64_t /*bytes*/) override {}
  Tensor upload(std::span<const float> values, int columns) override;
  void download_to(const Tensor& x, std::span<float> out) override;
  Tensor keep(const Tensor& x) override;
  Tensor gather(const Tensor& x, std::span<const int> rows) override;
  void scatter(const Tensor& x, std::span<const int> rows, const Tensor& values) override;
  Tensor concat_rows(std::span<const Tensor> parts) override;
  Tensor join_columns(std::span<const Tensor> parts) override;
  std::unique_ptr<EmbeddingTable> load_embeddings(const MatrixSource& table) override;
  Tensor embed(const EmbeddingTable& table, std::span<const int> tokens,
               const EmbedOptions& options) override;
  std::unique_ptr<PackedExperts> pack_experts(const ExpertSources& experts,
                                              Precision precision) override;
  Tensor add(const Tensor& x, const Tensor& y) override;

 protected:
  /// A contiguous tensor whose contents are undefined.
  virtual Tensor allocate(int rows, int columns) = 0;
};

}  // namespace stillframe
