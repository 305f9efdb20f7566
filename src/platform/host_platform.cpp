#include "platform/host_platform.h"

#include <algorithm>
#include <functional>

namespace stillframe {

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

Tensor HostPlatform::join_columns(std::span<const Tensor> parts) {
  int columns = 0;
  for (const Tensor& part : parts) {
    expect(part.rows() == parts.front().rows(), "parts of one height");
    columns += part.columns();
  }
  Tensor y = allocate(parts.front().rows(), columns);
  for (int row = 0; row < y.rows(); ++row) {
    float* out = host_row(y, row);
    for (const Tensor& part : parts) out = std::copy_n(host_row(part, row), part.columns(), out);
  }
  return y;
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
