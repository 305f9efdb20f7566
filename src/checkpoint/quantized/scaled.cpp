#include "checkpoint/quantized/scaled.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lazy.h"
#include "base/numbers.h"
#include "checkpoint/tensor_names.h"

namespace stillframe {
namespace {

/// How many of `length` weights share each of `scales` scales, or 0 if they do not fit.
int span_of_a_scale(int length, int scales, int block) {
  if (scales == 0) return 0;
  if (ceil_div(length, block) == scales) return block;
  return length % scales == 0 ? length / scales : 0;
}

}  // namespace

std::optional<StoredTensor> find_scale(const TensorMap& tensors, const std::string& name) {
  if (!tensors.at(name).needs_scale()) return std::nullopt;
  // Despite its name, the second multiplies the weights too.
  for (const char* suffix : {"_scale", "_scale_inv"}) {
    if (const auto found = tensors.find(name + suffix); found != tensors.end())
      return found->second;
  }
  return std::nullopt;
}

std::vector<std::string> scaled_tensors(const TensorMap& tensors, const std::string& name) {
  if (!tensors.contains(name)) return {};
  const std::optional<StoredTensor> scale = find_scale(tensors, name);
  if (!scale) return {name};
  return {name, scale->name};
}

MatrixSource with_scale(const StoredTensor& tensor, const std::optional<StoredTensor>& scale,
                        const QuantizationScheme& scheme) {
  MatrixSource matrix = tensor.as_matrix();
  if (!tensor.needs_scale()) return matrix;
  if (!scale || scheme.method == QuantizationScheme::Method::kNone) {
    tensor.reject(fmt::format("has type {:?}, but no {}", tensor.dtype,
                              scale ? "quantization_config" : "scale"));
  }
  MatrixSource scales = scale->as_matrix();
  if (scale->shape.size() == 1) scales = transposed(std::move(scales));
  const int columns = matrix.columns;
  const int height = span_of_a_scale(matrix.rows, scales.rows, scheme.block[0]);
  const int width = span_of_a_scale(columns, scales.columns, scheme.block[1]);
  if (height == 0 || width == 0) scale->reject("does not fit the shape of its weights");

  const Lazy<std::vector<float>> factors([scales] { return scales.read_all(); });
  matrix.read = [=, read = std::move(matrix.read)](int row, std::span<float> out) {
    read(row, out);
    for (; !out.empty(); out = out.subspan(columns), ++row) {
      const float* factor = &(*factors)[row / height * ceil_div(columns, width)];
      for (int first = 0; first < columns; first += width) {
        const float by = *factor++;
        for (float& value : out.subspan(first, std::min(width, columns - first))) value *= by;
      }
    }
  };
  return matrix;
}

}  // namespace stillframe
