#include "checkpoint/gguf/gguf_model.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/unlinked_file.h"
#include "checkpoint/gguf/gguf_weights.h"
#include "checkpoint/gguf/tokenizer.h"
#include "checkpoint/tensor_names.h"

namespace stillframe {
namespace {

gguf::ModelHeaders read_headers(const Repository& source, const GgufFiles& files) {
  gguf::ModelHeaders headers;
  const auto read = [&](const std::string& file) {
    gguf::Header header = gguf::read_header(std::bind_front(&Repository::read_start, &source, file),
                                            file, fmt::format("{}/{}", source.name(), file));
    headers.tensors.merge(header.tensors);
    return header.metadata;
  };
  headers.text = read(files.decoder.front());
  for (const std::string& file : std::span(files.decoder).subspan(1)) read(file);
  headers.vision = read(files.mmproj);
  return headers;
}

/// The tokenizer's entries take tens of megabytes, and are not needed again.
Config without_tokenizer(const Config& metadata, const std::string& origin) {
  nlohmann::json kept = nlohmann::json::object();
  for (const std::string& key : metadata.keys()) {
    if (!key.starts_with("tokenizer.")) kept[key] = *metadata.raw(key);
  }
  return {std::move(kept), origin};
}

}  // namespace

struct GgufModel::Parts {
  GgufFiles files;
  std::map<std::string, UnlinkedFile> rebuilt{};
  std::optional<gguf::GgufWeights> unopened{};
};

GgufModel::GgufModel(std::string name, const Repository& source, const GgufFiles& files)
    : name_(std::move(name)), source_(source), parts_(std::make_unique<Parts>(Parts{files})) {
  gguf::ModelHeaders headers = read_headers(source, files);
  const auto save = [&](const std::string& file, const nlohmann::json& content) {
    parts_->rebuilt.try_emplace(file, fmt::format("{} of {}", file, name_))
        .first->second.write(0, content.dump());
  };
  try {
    const auto [config, processor] = gguf::rebuild_settings(headers);
    save("config.json", config);
    save("processor_config.json", processor);
    save("tokenizer.json", gguf::tokenizer_json(headers.text));
    save("tokenizer_config.json", gguf::tokenizer_config_json(headers.text));
    save("generation_config.json", gguf::generation_config_json(headers.text));
  } catch (const nlohmann::json::exception& error) {
    fail("{}: its metadata is damaged: {}", name_, error.what());
  }
  headers.text = without_tokenizer(headers.text, name_);
  parts_->unopened.emplace(name_, std::move(headers));
}

GgufModel::~GgufModel() = default;

std::optional<std::filesystem::path> GgufModel::find(const std::string& file) const {
  const auto found = parts_->rebuilt.find(file);
  return found == parts_->rebuilt.end() ? std::nullopt : std::optional(found->second.path());
}

std::set<std::string> GgufModel::weight_files() const {
  std::set<std::string> names(parts_->files.decoder.begin(), parts_->files.decoder.end());
  names.insert(parts_->files.mmproj);
  return names;
}

std::unique_ptr<Weights> GgufModel::open_weights() const {
  gguf::GgufWeights::Files files;
  for (const std::string& file : weight_files())
    files[file] = std::make_shared<const File>(source_.get(file));
  // The headers are read again, as a file may have been replaced since.
  auto weights = std::make_unique<gguf::GgufWeights>(name_, read_headers(source_, parts_->files),
                                                     std::move(files));
  source_.mark_whole();
  return weights;
}

std::optional<int> GgufModel::group_size(const std::string& name,
                                         const std::vector<int>& shape) const {
  const Weights& weights = *parts_->unopened;
  const bool is_tied_head = short_name(name) == "lm_head.weight" && !weights.contains(name);
  const std::optional<Grid> grid =
      weights.get(is_tied_head ? "embed_tokens.weight" : name, shape).grid;
  return grid ? std::optional(grid->group_size) : std::nullopt;
}

}  // namespace stillframe
