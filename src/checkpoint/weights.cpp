#include "checkpoint/weights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "checkpoint/config.h"
#include "checkpoint/float16.h"
#include "checkpoint/names.h"
#include "checkpoint/safetensors_header.h"

namespace stillframe {
namespace {

constexpr const char* kSingleFile = "model.safetensors";
constexpr const char* kShardIndex = "model.safetensors.index.json";

struct StoredTensor {
  std::shared_ptr<const File> file;
  TensorEntry entry;
};

using TensorMap = std::map<std::string, StoredTensor>;

/// Fills `out` with the tensor's values as float32, starting at element `first`.
using Reader = void (*)(const StoredTensor& tensor, std::int64_t first, std::span<float> out);

template <class Element>
void read_elements(const StoredTensor& tensor, std::int64_t first, std::span<Element> out) {
  const std::int64_t offset = tensor.entry.offset + first * sizeof(Element);
  if (tensor.file->read(offset, std::as_writable_bytes(out)) != out.size_bytes()) {
    fail("{}: was cut off while in use", tensor.file->path().string());
  }
}

template <auto widen>
void read_widened(const StoredTensor& tensor, std::int64_t first, std::span<float> out) {
  // Large enough to amortise the system call, and small enough to stay in the core's cache.
  std::array<std::uint16_t, 32768> buffer;
  while (!out.empty()) {
    const auto narrow = std::span(buffer).first(std::min(buffer.size(), out.size()));
    read_elements(tensor, first, narrow);
    widen(narrow, out.first(narrow.size()));
    first += std::ssize(narrow);
    out = out.subspan(narrow.size());
  }
}

Reader reader_for(const StoredTensor& tensor) {
  const std::string& dtype = tensor.entry.dtype;
  if (dtype == "F32") return read_elements<float>;
  if (dtype == "F16") return read_widened<widen_float16>;
  if (dtype == "BF16") return read_widened<widen_bfloat16>;
  fail("{}: tensor {} has type {:?}; only F32, F16 and BF16 weights can be read",
       tensor.file->path().string(), tensor.entry.name, dtype);
}

MatrixSource as_matrix(const StoredTensor& tensor, Reader reader) {
  const std::vector<std::int64_t>& shape = tensor.entry.shape;
  const bool has_rows = shape.size() > 1;
  const int rows = has_rows ? static_cast<int>(shape.front()) : 1;
  int columns = 1;
  for (const std::int64_t extent : std::span(shape).subspan(has_rows ? 1 : 0)) {
    if (__builtin_mul_overflow(columns, extent, &columns)) {
      fail("{}: tensor {} is too wide to load", tensor.file->path().string(), tensor.entry.name);
    }
  }
  return {rows, columns, [=](int first_row, std::span<float> out) {
            const std::int64_t first = std::int64_t{first_row} * columns;
            expect(first >= 0 && first + std::ssize(out) <= std::int64_t{rows} * columns,
                   "rows inside the tensor");
            reader(tensor, first, out);
            // A write updates the modification time before the data, so it is enough to check after
            // reading.
            if (tensor.file->was_modified()) {
              fail("{}: changed while the model was being loaded; try again",
                   tensor.file->path().string());
            }
          }};
}

class Safetensors final : public Weights {
 public:
  Safetensors(std::string model, TensorMap tensors)
      : model_(std::move(model)), tensors_(std::move(tensors)) {}

  std::vector<std::string> names() const override {
    std::vector<std::string> names;
    names.reserve(tensors_.size());
    for (const auto& [name, tensor] : tensors_) names.push_back(name);
    return names;
  }

  bool contains(const std::string& name) const override { return tensors_.contains(name); }

  MatrixSource get(const std::string& name, const std::vector<int>& shape) const override {
    if (!contains(name)) fail("{}: has no tensor {} of shape {}", model_, name, shape);
    const StoredTensor& tensor = tensors_.at(name);
    // The dtype is checked before the shape: for a quantized tensor it gives the clearer error.
    const Reader reader = reader_for(tensor);
    if (!std::ranges::equal(tensor.entry.shape, shape)) {
      fail("{}: tensor {} has shape {}, but the model's config calls for {}",
           tensor.file->path().string(), name, tensor.entry.shape, shape);
    }
    return as_matrix(tensor, reader);
  }

 private:
  std::string model_;
  TensorMap tensors_;
};

TensorMap open_file(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(path);
  TensorMap tensors;
  for (const TensorEntry& entry : read_safetensors_header(*file)) {
    tensors.emplace(entry.name, StoredTensor{file, entry});
  }
  return tensors;
}

std::set<std::string> shards_in(const Config& index) {
  const Config shard_of = index.section("weight_map");
  std::set<std::string> shards;
  for (const std::string& name : shard_of.keys()) {
    const auto shard = shard_of.get<std::string>(name);
    if (!is_inner_path(shard)) {
      index.reject("weight_map", fmt::format("must name files inside the model, not {:?}", shard));
    }
    shards.insert(shard);
  }
  if (shards.empty()) index.reject("weight_map", "is missing or empty");
  return shards;
}

TensorMap open_shards(const Repository& repository, const Config& index) {
  const Config shard_of = index.section("weight_map");
  // Each shard's own header lists its tensors. The index decides only when a name is in several.
  TensorMap tensors;
  for (const std::string& shard : shards_in(index)) {
    for (auto& [name, tensor] : open_file(repository.get(shard))) {
      if (!tensors.contains(name) || shard_of.find<std::string>(name) == shard) {
        tensors.insert_or_assign(name, std::move(tensor));
      }
    }
  }
  return tensors;
}

TensorMap open_tensors(const Repository& repository) {
  if (const auto single = repository.find(kSingleFile)) return open_file(*single);
  if (const auto index = repository.find(kShardIndex)) {
    return open_shards(repository, Config::load(*index));
  }
  for (const char* pickle : {"pytorch_model.bin", "pytorch_model.bin.index.json"}) {
    if (repository.contains(pickle)) {
      fail("{}: has its weights only as {}; save them as safetensors to load them here",
           repository.name(), pickle);
    }
  }
  // This lets the repository word the error, since it knows if the file is absent or unreachable.
  return open_file(repository.get(kSingleFile));
}

}  // namespace

std::set<std::string> weight_files(const Repository& repository) {
  if (repository.contains(kSingleFile)) return {kSingleFile};
  const auto index = repository.find(kShardIndex);
  return index ? shards_in(Config::load(*index)) : std::set<std::string>();
}

std::unique_ptr<Weights> open_safetensors(const Repository& repository) {
  TensorMap tensors = open_tensors(repository);
  repository.mark_whole();
  return std::make_unique<Safetensors>(repository.name(), std::move(tensors));
}

}  // namespace stillframe
