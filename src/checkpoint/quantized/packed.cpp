#include "checkpoint/quantized/packed.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/grid.h"
#include "base/indices.h"
#include "base/lazy.h"
#include "base/numbers.h"
#include "checkpoint/tensor_names.h"

namespace stillframe {
namespace {

using Method = QuantizationScheme::Method;
using Words = std::vector<std::uint32_t>;

Words read_words(const StoredTensor& tensor) {
  if (tensor.dtype != "I32") tensor.reject(fmt::format("has type {:?}, not I32", tensor.dtype));
  Words words(tensor.bytes / sizeof(std::uint32_t));
  tensor.read(0, std::as_writable_bytes(std::span(words)));
  return words;
}

/// Where a matrix of small numbers lies in a tensor of words. Its rows are a layer's outputs.
struct Packing {
  int rows;
  int columns;
  int bits;
  bool packs_rows;     ///< Whether a word holds neighbouring rows, or else neighbouring columns.
  bool is_transposed;  ///< Whether the tensor's first axis is the columns.
  bool is_interleaved = false;  ///< AWQ puts the four even rows of a word before the odd ones.

  int word_rows() const { return packs_rows ? ceil_div(rows, 32 / bits) : rows; }
  int word_columns() const { return packs_rows ? columns : ceil_div(columns, 32 / bits); }
  std::vector<int> shape() const {
    return is_transposed ? std::vector{word_columns(), word_rows()}
                         : std::vector{word_rows(), word_columns()};
  }

  /// Fills `out` with one row.
  void read_row(const Words& words, int row, std::uint8_t* out) const {
    const int each = 32 / bits;
    const std::uint32_t mask = (1U << bits) - 1;
    const std::size_t word_row = packs_rows ? row / each : row;
    const std::uint32_t* word = &words[is_transposed ? word_row : word_row * word_columns()];
    const std::size_t stride = is_transposed ? word_rows() : 1;
    if (packs_rows) {
      const int place = row % each;
      const int shift = bits * (is_interleaved ? place / 2 + place % 2 * 4 : place);
      for (int column = 0; column < columns; ++column)
        out[column] = word[column * stride] >> shift & mask;
      return;
    }
    for (int first = 0; first < columns; first += each) {
      std::uint32_t rest = word[first / each * stride];
      for (int i = first; i < std::min(first + each, columns); ++i, rest >>= bits)
        out[i] = rest & mask;
    }
  }
};

/// A packed layer in memory. Its outputs are spread over all of a transposed tensor, so it is read
/// whole.
struct Layer {
  Words levels;
  Words zero_points;          ///< Empty if each is in the middle of the range.
  std::vector<float> scales;  ///< [rows, groups]
};

/// The columns in the order of their groups. With `desc_act`, GPTQ groups them by importance.
std::vector<int> sort_by_group(const StoredTensor& g_idx, int columns, int group_size) {
  g_idx.require_shape({columns});
  const Words groups = read_words(g_idx);
  std::vector<int> order = indices_below(columns);
  std::ranges::sort(order, {}, [&](int column) { return std::pair(groups[column], column); });
  for (int i = 0; i < columns; ++i) {
    if (std::cmp_not_equal(groups[order[i]], i / group_size))
      g_idx.reject("does not give groups of one size");
  }
  return std::ranges::is_sorted(order) ? std::vector<int>() : order;
}

}  // namespace

std::vector<std::string> packed_tensors(const TensorMap& tensors, const std::string& name) {
  const std::string module = module_of(name);
  const auto is_here = [&](const char* part) { return tensors.contains(module + part); };
  if (!name.ends_with(".weight") || std::ranges::none_of(kPackedWeightNames, is_here)) return {};
  std::vector<std::string> names;
  for (const char* part : {"qweight", "qzeros", "scales", "g_idx", "weight_packed", "weight_scale",
                           "weight_zero_point", "weight_g_idx", "weight_shape"}) {
    names.push_back(module + part);
  }
  // AutoGPTQ gives a bias of zeros to a layer that has none.
  if (is_here("bias") && std::ranges::all_of(tensors.at(module + "bias").as_matrix().read_all(),
                                             [](float bias) { return bias == 0; })) {
    names.push_back(module + "bias");
  }
  return names;
}

MatrixSource unpack(const TensorMap& tensors, const std::string& name, int rows, int columns,
                    const QuantizationScheme& scheme) {
  const bool is_awq = scheme.method == Method::kAwq;
  const bool is_gptq = scheme.method == Method::kGptq || scheme.method == Method::kGptqV2;
  const bool is_transposed = is_awq || is_gptq;
  const auto find = [&](const char* transposed_name, const char* plain_name) {
    const auto found =
        tensors.find(module_of(name) + (is_transposed ? transposed_name : plain_name));
    return found == tensors.end() ? std::nullopt : std::optional(found->second);
  };
  const auto levels = find("qweight", "weight_packed");
  const auto scales = find("scales", "weight_scale");
  const auto zero_points = find("qzeros", "weight_zero_point");
  if (!levels || !scales || scales->shape.size() != 2 || scales->bytes == 0 ||
      (is_transposed ? !zero_points : scheme.method != Method::kCompressedTensors)) {
    fail("{}: is not packed as config.json's quantization_config says", name);
  }

  Packing level_packing{rows, columns, 8, is_awq, is_transposed, is_awq};
  if (is_awq || !std::ranges::equal(levels->shape, level_packing.shape())) level_packing.bits = 4;
  levels->require_shape(level_packing.shape());
  const int bits = level_packing.bits;
  const auto stored_groups = std::min<std::int64_t>(scales->shape[is_transposed ? 0 : 1], columns);
  const bool has_usual_groups = ceil_div(columns, scheme.group_size) == stored_groups;
  const int group_size = has_usual_groups ? std::min(scheme.group_size, columns)
                                          : static_cast<int>(columns / stored_groups);
  const int groups = ceil_div(columns, group_size);
  scales->require_shape(is_transposed ? std::vector{groups, rows} : std::vector{rows, groups});
  const Packing zero_packing{rows, groups, bits, true, is_transposed, is_awq};
  if (zero_points) zero_points->require_shape(zero_packing.shape());

  const Lazy<Layer> lazy_layer([=, method = scheme.method] {
    Layer layer{read_words(*levels), zero_points ? read_words(*zero_points) : Words(),
                (is_transposed ? transposed(scales->as_matrix()) : scales->as_matrix()).read_all()};
    // GPTQ's first format stores zero points less 1. Its makers subtract from whole words, borrows
    // and all.
    if (method != Method::kGptq) return layer;
    for (std::uint32_t& word : layer.zero_points) word += bits == 4 ? 0x11111111 : 0x01010101;
    return layer;
  });
  const auto g_idx = find("g_idx", "weight_g_idx");
  const std::vector<int> order =
      g_idx ? sort_by_group(*g_idx, columns, group_size) : std::vector<int>();
  const auto read = [=](int row, std::span<std::uint8_t> out, std::span<GridScale> out_scales) {
    const Layer& layer = *lazy_layer;
    std::vector<std::uint8_t> unsorted(columns);
    std::vector<std::uint8_t> zeros(groups, 1 << (bits - 1));
    for (GridScale* scale = out_scales.data(); !out.empty(); out = out.subspan(columns), ++row) {
      level_packing.read_row(layer.levels, row, order.empty() ? out.data() : unsorted.data());
      std::ranges::transform(order, out.begin(), [&](int column) { return unsorted[column]; });
      if (!layer.zero_points.empty()) zero_packing.read_row(layer.zero_points, row, zeros.data());
      for (int group = 0; group < groups; ++group) {
        const float step = layer.scales[static_cast<std::size_t>(row) * groups + group];
        *scale++ = {step, -step * static_cast<float>(zeros[group])};
      }
    }
  };
  return dequantized(rows, columns, {group_size, read, order}, bits);
}

}  // namespace stillframe
