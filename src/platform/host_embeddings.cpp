#include "platform/host_embeddings.h"

#include <algorithm>
#include <bit>

namespace stillframe {
namespace {

/// Rounds a finite value to the nearest bfloat16, and a tie to the even one.
std::uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

}  // namespace

TableFootprint HostEmbeddings::footprint(int vocabulary, int width, DType dtype) {
  const std::int64_t value_bytes = dtype == DType::kFloat32 ? sizeof(float) : sizeof(std::uint16_t);
  return {.bytes = value_bytes * vocabulary * width, .is_on_host = true};
}

HostEmbeddings::HostEmbeddings(const MatrixSource& table, DType dtype)
    : vocabulary_(table.rows), width_(table.columns) {
  // A quantized table that was read whole would be held several times over.
  constexpr int kRowsPerRead = 64;
  const bool is_float32 = dtype == DType::kFloat32;
  floats_.reserve(is_float32 ? vocabulary_ * width_ : 0);
  bfloats_.resize(is_float32 ? 0 : vocabulary_ * width_);
  std::vector<float> rows;
  for (int first = 0; first < vocabulary_; first += kRowsPerRead) {
    rows.resize(std::min(kRowsPerRead, vocabulary_ - first) * width_);
    table.read(first, rows);
    if (is_float32) {
      floats_.insert(floats_.end(), rows.begin(), rows.end());
    } else {
      std::ranges::transform(rows, &bfloats_[first * width_], to_bfloat16);
    }
  }
}

void HostEmbeddings::look_up(std::span<const int> tokens, const EmbedOptions& options,
                             float* out) const {
  expect(options.columns >= static_cast<int>(width_), "room for an embedding");
  for (const int token : tokens) {
    expect(token >= 0 && token < vocabulary_, "a token of the vocabulary");
    for (std::size_t i = token * width_; i < (token + 1) * width_; ++i) {
      *out++ = options.scale * (floats_.empty() ? from_bfloat16(bfloats_[i]) : floats_[i]);
    }
    out = std::fill_n(out, options.columns - width_, 0.0F);
  }
}

}  // namespace stillframe
