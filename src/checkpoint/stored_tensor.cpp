#include "checkpoint/stored_tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/float16.h"

namespace stillframe {
namespace {

/// Fills `out` with the tensor's values as float32, starting at element `first`.
using Reader = void (*)(const StoredTensor& tensor, std::int64_t first, std::span<float> out);

void read_floats(const StoredTensor& tensor, std::int64_t first, std::span<float> out) {
  tensor.read(first * std::int64_t{sizeof(float)}, std::as_writable_bytes(out));
}

template <class Element, auto widen>
void read_widened(const StoredTensor& tensor, std::int64_t first, std::span<float> out) {
  // Large enough to amortise the system call, and small enough to stay in the core's cache.
  std::array<Element, 32768> buffer;
  while (!out.empty()) {
    const auto narrow = std::span(buffer).first(std::min(buffer.size(), out.size()));
    tensor.read(first * std::int64_t{sizeof(Element)}, std::as_writable_bytes(narrow));
    widen(narrow, out.first(narrow.size()));
    first += std::ssize(narrow);
    out = out.subspan(narrow.size());
  }
}

/// E4M3 has a sign, four bits of exponent and three of mantissa. It has one NaN and no infinity.
void widen_float8(std::span<const std::uint8_t> in, std::span<float> out) {
  static const std::array<float, 256> values = [] {
    std::array<float, 256> all{};
    for (int bits = 0; bits < 128; ++bits) {
      const int exponent = bits >> 3;
      const auto mantissa = static_cast<float>((bits & 7) + (exponent > 0 ? 8 : 0));
      all[bits] = bits == 127 ? NAN : std::ldexp(mantissa, std::max(exponent, 1) - 10);
      all[128 + bits] = -all[bits];
    }
    return all;
  }();
  std::ranges::transform(in, out.begin(), [&](std::uint8_t bits) { return values[bits]; });
}

void widen_int8(std::span<const std::int8_t> in, std::span<float> out) {
  std::ranges::copy(in, out.begin());
}

Reader reader_for(const StoredTensor& tensor) {
  if (tensor.dtype == "F32") return read_floats;
  if (tensor.dtype == "F16") return read_widened<std::uint16_t, widen_float16>;
  if (tensor.dtype == "BF16") return read_widened<std::uint16_t, widen_bfloat16>;
  if (tensor.dtype == "F8_E4M3") return read_widened<std::uint8_t, widen_float8>;
  if (tensor.dtype == "I8") return read_widened<std::int8_t, widen_int8>;
  tensor.reject(fmt::format(
      "has type {:?}; only F32, F16, BF16, F8_E4M3 and I8 weights can be read", tensor.dtype));
}

}  // namespace

void read_weight_bytes(const File& file, std::int64_t offset, std::span<std::byte> out) {
  if (file.read(offset, out) != out.size())
    fail("{}: was cut off while in use", file.path().string());
  // A write updates the modification time before the data, so it is enough to check after reading.
  if (file.was_modified()) {
    fail("{}: changed while the model was being loaded; try again", file.path().string());
  }
}

void StoredTensor::read(std::int64_t first, std::span<std::byte> out) const {
  expect(first >= 0 && first + std::ssize(out) <= bytes, "rows inside the tensor");
  read_weight_bytes(*file, offset + first, out);
}

void StoredTensor::require_shape(const std::vector<int>& wanted) const {
  if (std::ranges::equal(shape, wanted)) return;
  reject(fmt::format("has shape {}, but the model's config calls for {}", shape, wanted));
}

void StoredTensor::reject(std::string_view complaint) const {
  fail("{}: tensor {} {}", file->path().string(), name, complaint);
}

StoredTensor StoredTensor::operator[](int index) const {
  if (shape.empty() || index >= shape.front()) {
    reject(fmt::format("has shape {}, which is too few for the model's config", shape));
  }
  StoredTensor part = *this;
  part.shape.erase(part.shape.begin());
  part.bytes = bytes / shape.front();
  part.offset += index * part.bytes;
  return part;
}

bool StoredTensor::needs_scale() const { return dtype == "F8_E4M3" || dtype == "I8"; }

MatrixSource StoredTensor::as_matrix() const {
  const Reader reader = reader_for(*this);
  const bool has_rows = shape.size() > 1;
  int rows = 1;
  int columns = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    int& count = has_rows && axis == 0 ? rows : columns;
    if (__builtin_mul_overflow(count, shape[axis], &count)) reject("is too wide to load");
  }
  return {rows, columns, [tensor = *this, reader, columns](int first_row, std::span<float> out) {
            reader(tensor, std::int64_t{first_row} * columns, out);
          }};
}

TensorMap open_safetensors_file(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(path);
  TensorMap tensors;
  for (const TensorEntry& entry : read_safetensors_header(*file)) {
    tensors.emplace(entry.name, StoredTensor{entry, file});
  }
  return tensors;
}

}  // namespace stillframe
