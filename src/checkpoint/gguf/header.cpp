#include "checkpoint/gguf/header.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>
#include <ranges>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe::gguf {
namespace {

using nlohmann::json;

// Gemma's vocabulary and merges take about 16 MiB, and have under a million entries.
constexpr std::int64_t kLongestHeader = 64 * kMebibyte;
constexpr std::uint64_t kMostValues = 1 << 22;

/// Reads little-endian values in turn, and fetches more of the file as it needs it.
class Cursor {
 public:
  Cursor(const std::function<std::string(std::int64_t)>& read_start, const std::string& origin)
      : read_start_(read_start), origin_(origin) {}

  std::int64_t position() const { return static_cast<std::int64_t>(position_); }

  void require(bool holds, std::string_view complaint) const {
    if (!holds) fail("{}: {}", origin_, complaint);
  }

  std::string_view take(std::uint64_t count) {
    require(count <= kLongestHeader - position_, "is damaged, or its header is too long");
    if (position_ + count > bytes_.size()) {
      const auto wanted = static_cast<std::int64_t>(std::max(position_ + count, 4 * bytes_.size()));
      bytes_ = read_start_(std::clamp(wanted, kMebibyte, kLongestHeader));
      require(position_ + count <= bytes_.size(), "is cut off; delete it and download it again");
    }
    return std::string_view(bytes_).substr(std::exchange(position_, position_ + count), count);
  }

  template <class T>
  T number() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string text() { return std::string(take(number<std::uint64_t>())); }

  json value(std::uint32_t type) {
    constexpr std::uint32_t kArray = 9;
    if (type != kArray) return scalar(type);
    const auto element_type = number<std::uint32_t>();
    json values = json::array();
    for (auto left = number<std::uint64_t>(); left > 0; --left)
      values.push_back(scalar(element_type));
    return values;
  }

  void count_value() { require(++values_ <= kMostValues, "has too many values in its header"); }

 private:
  json scalar(std::uint32_t type) {
    count_value();
    switch (type) {
      case 0:
        return number<std::uint8_t>();
      case 1:
        return number<std::int8_t>();
      case 2:
        return number<std::uint16_t>();
      case 3:
        return number<std::int16_t>();
      case 4:
        return number<std::uint32_t>();
      case 5:
        return number<std::int32_t>();
      case 6:
        return number<float>();
      case 7:
        return number<std::uint8_t>() != 0;
      case 8:
        return text();
      case 10:
        return number<std::uint64_t>();
      case 11:
        return number<std::int64_t>();
      case 12:
        return number<double>();
      default:
        fail("{}: is damaged: a value has the unknown type {}", origin_, type);
    }
  }

  const std::function<std::string(std::int64_t)>& read_start_;
  const std::string& origin_;
  std::string bytes_;
  std::uint64_t position_ = 0;
  std::uint64_t values_ = 0;
};

TensorInfo read_tensor_info(Cursor& cursor, const std::string& name, const std::string& file) {
  const std::string damaged =
      fmt::format("is damaged: tensor {:?} has no valid shape or place", name);
  const auto axes = cursor.number<std::uint32_t>();
  cursor.require(axes >= 1 && axes <= 4, damaged);
  TensorInfo tensor{std::vector<int>(axes), nullptr, file, 0};
  std::uint64_t rows = 1;
  for (int& extent : std::views::reverse(tensor.shape)) {
    const auto stored = cursor.number<std::uint64_t>();
    if (&extent != &tensor.shape.back()) rows *= stored;
    cursor.require(stored >= 1 && stored <= 1 << 24 && rows <= INT32_MAX, damaged);
    extent = static_cast<int>(stored);
  }
  const auto type = cursor.number<std::uint32_t>();
  tensor.type = find_type(type);
  cursor.require(tensor.type != nullptr,
                 fmt::format("tensor {:?} has the type {}, which is not supported; choose Q4_K_M, "
                             "Q8_0 or another K type",
                             name, type_name(type)));
  const auto offset = cursor.number<std::uint64_t>();
  cursor.require(tensor.columns() % tensor.type->block_size == 0 && offset < std::uint64_t{1} << 60,
                 damaged);
  tensor.offset = static_cast<std::int64_t>(offset);
  return tensor;
}

}  // namespace

int TensorInfo::rows() const {
  return std::reduce(shape.begin(), shape.end() - 1, 1, std::multiplies());
}

Header read_header(const std::function<std::string(std::int64_t)>& read_start,
                   const std::string& file, const std::string& origin) {
  Cursor cursor(read_start, origin);
  cursor.require(cursor.take(4) == "GGUF", "is not a GGUF file");
  const auto version = cursor.number<std::uint32_t>();
  cursor.require(version == 2 || version == 3,
                 fmt::format("is GGUF version {}, and only 2 and 3 are supported", version));
  const auto tensor_count = cursor.number<std::uint64_t>();
  json metadata = json::object();
  for (auto left = cursor.number<std::uint64_t>(); left > 0; --left) {
    cursor.count_value();
    const std::string key = cursor.text();
    metadata[key] = cursor.value(cursor.number<std::uint32_t>());
  }

  Header header{Config(std::move(metadata), origin), {}};
  for (std::uint64_t i = 0; i < tensor_count; ++i) {
    const std::string name = cursor.text();
    header.tensors.insert_or_assign(name, read_tensor_info(cursor, name, file));
  }
  const std::int64_t data_start =
      round_up<std::int64_t>(cursor.position(), header.metadata.count("general.alignment", 32));
  for (auto& [name, tensor] : header.tensors) tensor.offset += data_start;
  return header;
}

}  // namespace stillframe::gguf
