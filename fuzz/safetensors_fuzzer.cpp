// The input is a header, a zero byte and the tensors' data. Without a header, it is the whole file.

#include <algorithm>
#include <limits>
#include <ranges>
#include <string>

#include "checkpoint/config.h"
#include "checkpoint/safetensors.h"
#include "checkpoint/safetensors_header.h"
#include "support.h"

namespace stillframe::fuzz {
namespace {

class OneFile final : public Repository {
 public:
  explicit OneFile(std::string path) : path_(std::move(path)) {}
  const std::string& name() const override { return path_; }
  std::optional<std::filesystem::path> find(const std::string&) const override { return path_; }

 private:
  std::string path_;
};

/// A mutation would seldom keep the header's length right.
std::string file_content(std::string_view header, std::string_view data) {
  if (header.empty()) return std::string(data);
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length)
      .append(header)
      .append(data);
}

void read_tensor(const Weights& weights, const TensorEntry& tensor, std::string_view content) {
  const auto fits = [](std::int64_t extent) { return extent <= std::numeric_limits<int>::max(); };
  if (!std::ranges::all_of(tensor.shape, fits)) return;
  const std::vector<float> values =
      weights.get(tensor.name, {tensor.shape.begin(), tensor.shape.end()}).read_all();
  if (tensor.dtype == "F32") {
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    expect(bytes == content.substr(tensor.offset, tensor.bytes), "the file's own floats");
  } else {
    expect(2 * std::ssize(values) == tensor.bytes, "a float for every two bytes");
  }
}

void read_weights(const std::string& path, std::string_view content) {
  const std::vector<TensorEntry> tensors = read_safetensors_header(File(path));
  std::int64_t start = std::ssize(content);
  for (const TensorEntry& tensor : std::views::reverse(tensors)) {
    expect(tensor.bytes >= 0 && tensor.offset == start - tensor.bytes, "tensors end to end");
    start = tensor.offset;
  }
  expect(start > 8, "tensors after the header");

  const std::unique_ptr<Weights> weights = open_safetensors(OneFile(path));
  expect(weights->names().size() == tensors.size(), "a name for each tensor");
  for (const TensorEntry& tensor : tensors) read_tensor(*weights, tensor, content);
}

}  // namespace

void test_input(std::string_view input) {
  const auto [header, data] = split_input(input);
  const std::string content = file_content(header, data);
  const std::string path = file_of(content);
  try {
    read_weights(path, content);
  } catch (const Error& error) {
    check_refusal(error, path);
  }
  // The index of a checkpoint's shards is read as a config is, with Python's Infinity and NaN.
  try {
    Config::parse(header, "index");
  } catch (const Error& error) {
    check_refusal(error, "index: ");
  }
}

}  // namespace stillframe::fuzz
