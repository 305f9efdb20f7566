#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "base/error.h"

namespace stillframe {

/// A handle to a matrix of activations, with a row for each token or patch. Copies and views share
/// the memory, which belongs to a platform: only it knows where that is and what type it holds.
class Tensor {
 public:
  Tensor() = default;
  Tensor(std::shared_ptr<void> memory, int rows, int columns)
      : memory_(std::move(memory)), rows_(rows), columns_(columns), stride_(columns) {}

  explicit operator bool() const { return memory_ != nullptr; }
  int rows() const { return rows_; }
  int columns() const { return columns_; }

  /// A view of some of the columns.
  Tensor slice(int first_column, int count) const {
    expect(first_column >= 0 && first_column + count <= columns_, "a slice within the tensor");
    Tensor view = *this;
    view.offset_ += first_column;
    view.columns_ = count;
    return view;
  }

  /// A view of some of the rows.
  Tensor slice_rows(int first_row, int count) const {
    expect(first_row >= 0 && first_row + count <= rows_, "rows within the tensor");
    Tensor view = *this;
    view.offset_ += first_row * stride_;
    view.rows_ = count;
    return view;
  }

  /// A view that reshapes [rows, columns] to [rows / count, count * columns].
  Tensor join_rows(int count) const {
    expect(stride_ == columns_ && rows_ % count == 0, "whole groups of contiguous rows");
    Tensor view(memory_, rows_ / count, columns_ * count);
    view.offset_ = offset_;
    return view;
  }

  // For platforms. Element (row, column) is at index offset + row * stride + column.
  void* memory() const { return memory_.get(); }
  std::ptrdiff_t offset() const { return offset_; }
  std::ptrdiff_t stride() const { return stride_; }

 private:
  std::shared_ptr<void> memory_;
  int rows_ = 0;
  int columns_ = 0;
  std::ptrdiff_t stride_ = 0;
  std::ptrdiff_t offset_ = 0;
};

/// The height of `parts` one below another. They must be equally wide.
inline int total_rows(std::span<const Tensor> parts) {
  expect(!parts.empty(), "at least one part");
  int rows = 0;
  for (const Tensor& part : parts) {
    expect(part.columns() == parts.front().columns(), "parts of one width");
    rows += part.rows();
  }
  return rows;
}

/// The width of `parts` side by side. They must be equally high.
inline int total_columns(std::span<const Tensor> parts) {
  expect(!parts.empty(), "at least one part");
  int columns = 0;
  for (const Tensor& part : parts) {
    expect(part.rows() == parts.front().rows(), "parts of one height");
    columns += part.columns();
  }
  return columns;
}

}  // namespace stillframe
