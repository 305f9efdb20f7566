#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "base/error.h"

namespace stillframe {

/// A handle to a matrix of activations, one row to a token or patch. Copies share the memory, which
/// belongs to a platform: only that platform knows where it is and what type it holds.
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

  /// A view in which each `count` consecutive rows stand side by side as one.
  Tensor join_rows(int count) const {
    expect(stride_ == columns_ && rows_ % count == 0, "whole groups of contiguous rows");
    return {memory_, rows_ / count, columns_ * count};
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

}  // namespace stillframe
