#include "platform/host_platform.h"

#include <algorithm>
#include <functional>

#include "platform/host_embeddings.h"

namespace stillframe {

TableFootprint HostPlatform::embedding_footprint(int vocabulary, int width) const {
  return HostEmbeddings::footprint(vocabulary, width, dtype());
}

Tensor HostPlatform::upload(std::span<const float> values, int columns) {
  expect(values.size() % columns == 0, "whole rows");
  Tensor x = allocate(static_cast<int>(values.size() / columns), columns);
  std::ranges::copy(values, host_row(x, 0));
  return x;
}

void HostPlatform::download_to(const Tensor& x, std::span<float> out) {
  expect(std::ssize(out) == std::int64_t{x.rows()} * x.columns(), "room for the tensor");
  float* next = out.data();
  for (int row = 0; row < x.rows(); ++row) next = std::copy_n(host_row(x, row), x.columns(), next);
}

Tensor HostPlatform::keep(const Tensor& x) {
  // From the system's allocator, which any thread may free to.
  const std::size_t count = static_cast<std::size_t>(x.rows()) * x.columns();
  auto values = std::make_shared_for_overwrite<float[]>(count);
  download_to(x, {values.get(), count});
  return {std::move(values), x.rows(), x.columns()};
}

Tensor HostPlatform::gather(const Tensor& x, std::span<const int> rows) {
  Tensor y = allocate(static_cast<int>(rows.size()), x.columns());
  for (int row = 0; row < y.rows(); ++row) {
    expect(rows[row] >= 0 && rows[row] < x.rows(), "a row of the tensor");
    std::copy_n(host_row(x, rows[row]), x.columns(), host_row(y, row));
  }
  return y;
}

void HostPlatform::scatter(const Tensor& x, std::span<const int> rows, const Tensor& values) {
  expect(values.rows() == std::ssize(rows) && values.columns() == x.columns(), "a value to a row");
  for (int row = 0; row < values.rows(); ++row) {
    expect(rows[row] >= 0 && rows[row] < x.rows(), "a row of the tensor");
    std::copy_n(host_row(values, row), x.columns(), host_row(x, rows[row]));
  }
}

Tensor HostPlatform::concat_rows(std::span<const Tensor> parts) {
  const int rows = total_rows(parts);
  Tensor y = allocate(rows, parts.front().columns());
  int next = 0;
  for (const Tensor& part : parts) {
    for (int row = 0; row < part.rows(); ++row) {
      std::ranges::copy(host_span(part, row), host_row(y, next++));
    }
  }
  return y;
}

Tensor HostPlatform::join_columns(std::span<const Tensor> parts) {
  const int columns = total_columns(parts);
  Tensor y = allocate(parts.front().rows(), columns);
  for (int row = 0; row < y.rows(); ++row) {
    float* out = host_row(y, row);
    for (const Tensor& part : parts) out = std::copy_n(host_row(part, row), part.columns(), out);
  }
  return y;
}

std::unique_ptr<EmbeddingTable> HostPlatform::load_embeddings(const MatrixSource& table) {
  return std::make_unique<HostEmbeddings>(table, dtype());
}

Tensor HostPlatform::embed(const EmbeddingTable& table, std::span<const int> tokens,
                           const EmbedOptions& options) {
  Tensor y = allocate(static_cast<int>(tokens.size()), options.columns);
  static_cast<const HostEmbeddings&>(table).look_up(tokens, options, host_row(y, 0));
  return y;
}

std::unique_ptr<PackedExperts> HostPlatform::pack_experts(const ExpertSources& experts,
                                                          Precision precision) {
  auto packed = std::make_unique<HostExperts>();
  // In the order of their use, so that each lies where the one before has been prefetching.
  const auto pack_one = [&](const ExpertSource& source) {
    packed->all.push_back({pack(source.up, precision), pack(source.gate, precision),
                           pack(source.down, precision), source.scale});
  };
  std::ranges::for_each(experts.routed, pack_one);
  packed->routed = static_cast<int>(experts.routed.size());
  if (experts.shared) pack_one(*experts.shared);
  return packed;
}

Tensor HostPlatform::add(const Tensor& x, const Tensor& y) {
  expect(x.rows() == y.rows() && x.columns() == y.columns(), "terms of one shape");
  Tensor sum = allocate(x.rows(), x.columns());
  for (int row = 0; row < x.rows(); ++row) {
    std::transform(host_row(x, row), host_row(x, row) + x.columns(), host_row(y, row),
                   host_row(sum, row), std::plus());
  }
  return sum;
}

}  // namespace stillframe
