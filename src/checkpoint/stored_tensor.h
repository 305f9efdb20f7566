#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/file.h"
#include "base/matrix_source.h"
#include "checkpoint/safetensors_header.h"

namespace stillframe {

/// A tensor in a safetensors file.
struct StoredTensor : TensorEntry {
  std::shared_ptr<const File> file;

  /// Fills `out` from `first` bytes into the tensor.
  void read(std::int64_t first, std::span<std::byte> out) const;
  void require_shape(const std::vector<int>& wanted) const;
  /// Throws "<file>: tensor <name> <complaint>".
  [[noreturn]] void reject(std::string_view complaint) const;

  /// The part at `index` of the first axis.
  StoredTensor operator[](int index) const;
  /// Whether its values mean nothing without a scale: FP8 and int8.
  bool needs_scale() const;
  /// Its values as floats, in the shape that `Weights::get` describes.
  MatrixSource as_matrix() const;
};

using TensorMap = std::map<std::string, StoredTensor>;

TensorMap open_safetensors_file(const std::filesystem::path& path);

/// Fills `out` from a file of weights, and fails if that has changed since it was opened.
void read_weight_bytes(const File& file, std::int64_t offset, std::span<std::byte> out);

}  // namespace stillframe
