#include "checkpoint/safetensors_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "base/error.h"
#include "checkpoint/json.h"

namespace stillframe {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

// The format is an 8-byte header length, that many bytes of JSON, and then the tensor data.
constexpr std::int64_t kLengthBytes = 8;
constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
// Larger than any real offset, and small enough that adding the header's length cannot overflow.
constexpr std::uint64_t kLargestNumber = std::uint64_t{1} << 62;

std::string read_text(const File& file, std::int64_t offset, std::size_t length) {
  std::string text(length, '\0');
  text.resize(file.read(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

[[noreturn]] void fail_truncated(const File& file, std::string_view expected) {
  fail("{}: is cut off: it has {} bytes and should have {}; delete it and download it again",
       file.path().string(), file.size(), expected);
}

std::int64_t read_header_length(const File& file) {
  const std::string start = read_text(file, 0, kLengthBytes);
  if (std::ssize(start) < kLengthBytes) fail_truncated(file, fmt::format("over {}", kLengthBytes));
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), sizeof length);
  if (length == 0 || length > kLongestHeader) {
    fail("{}: is not a safetensors file", file.path().string());
  }
  if (std::cmp_less(file.size(), kLengthBytes + length)) {
    fail_truncated(file, fmt::format("at least {}", kLengthBytes + length));
  }
  return static_cast<std::int64_t>(length);
}

/// Returns nullopt for a sub-byte dtype, or one that is newer than this list.
std::optional<int> element_bytes(std::string_view dtype) {
  static const std::map<std::string_view, int> bytes = {
      {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1},
      {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},
      {"I32", 4},  {"F32", 4}, {"U64", 8}, {"I64", 8},     {"F64", 8}};
  const auto known = bytes.find(dtype);
  return known == bytes.end() ? std::nullopt : std::optional(known->second);
}

std::optional<std::vector<std::int64_t>> find_sizes(const json& fields, std::string_view key) {
  const auto is_size = [](const json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= kLargestNumber;
  };
  const auto list = fields.find(key);
  if (list == fields.end() || !list->is_array() || !std::ranges::all_of(*list, is_size)) return {};
  return list->get<std::vector<std::int64_t>>();
}

bool shape_fits_bytes(const TensorEntry& tensor) {
  const std::optional<int> width = element_bytes(tensor.dtype);
  if (!width) return true;
  std::int64_t bytes = *width;
  for (const std::int64_t extent : tensor.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) return false;
  }
  return bytes == tensor.bytes;
}

TensorEntry parse_entry(const File& file, const std::string& name, const json& fields,
                        std::int64_t data_start) {
  const auto require = [&](bool holds, std::string_view complaint) {
    if (!holds) fail("{}: is damaged: tensor {:?} {}", file.path().string(), name, complaint);
  };
  const auto dtype = fields.find("dtype");
  require(dtype != fields.end() && dtype->is_string(), "has no valid dtype");
  const auto shape = find_sizes(fields, "shape");
  require(shape.has_value(), "has no valid shape");
  const auto range = find_sizes(fields, "data_offsets");
  require(range && range->size() == 2 && range->front() <= range->back(),
          "has no valid data_offsets");

  TensorEntry tensor{.name = name,
                     .dtype = dtype->get<std::string>(),
                     .shape = *shape,
                     .offset = data_start + range->front(),
                     .bytes = range->back() - range->front()};
  require(shape_fits_bytes(tensor), fmt::format("has {} bytes, which is not {} of {}", tensor.bytes,
                                                tensor.shape, tensor.dtype));
  return tensor;
}

void check_coverage(const File& file, std::vector<TensorEntry>& tensors, std::int64_t data_start) {
  std::ranges::sort(tensors, {}, [](const TensorEntry& t) { return std::pair(t.offset, t.bytes); });
  std::int64_t end = data_start;
  for (const TensorEntry& tensor : tensors) {
    if (tensor.offset != end) {
      fail("{}: is damaged: tensor {:?} {}", file.path().string(), tensor.name,
           tensor.offset < end ? "overlaps another" : "follows a gap");
    }
    end += tensor.bytes;
  }
  if (file.size() < end) fail_truncated(file, std::to_string(end));
  if (file.size() > end) {
    fail("{}: is damaged: it has {} bytes and should have only {}", file.path().string(),
         file.size(), end);
  }
}

}  // namespace

std::vector<TensorEntry> read_safetensors_header(const File& file) {
  const std::int64_t length = read_header_length(file);
  const std::int64_t data_start = kLengthBytes + length;
  const json header = parse_json_object(read_text(file, kLengthBytes, length),
                                        fmt::format("{} (header)", file.path().string()));
  std::vector<TensorEntry> tensors;
  for (const auto& [name, fields] : header.items()) {
    if (name != "__metadata__") tensors.push_back(parse_entry(file, name, fields, data_start));
  }
  check_coverage(file, tensors, data_start);
  return tensors;
}

std::vector<std::string> list_safetensors_header(
    const std::function<std::string(std::int64_t bytes)>& read_start, const std::string& origin) {
  std::uint64_t length = 0;
  read_start(kLengthBytes).copy(reinterpret_cast<char*>(&length), sizeof length);
  const std::string start =
      length <= kLongestHeader ? read_start(kLengthBytes + static_cast<std::int64_t>(length)) : "";
  if (start.size() != kLengthBytes + length || start.empty())
    fail("{}: is not a safetensors file", origin);
  const json header = parse_json_object(std::string_view(start).substr(kLengthBytes), origin);
  std::vector<std::string> names;
  for (const auto& [name, fields] : header.items()) names.push_back(name);
  return names;
}

}  // namespace stillframe
