#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace stillframe {

struct CachedModel {
  std::string name;          ///< "owner/model"
  std::string model_type{};  ///< Empty if its config.json is missing or damaged.
  std::int64_t bytes = 0;    ///< On disk, over all of its revisions.
  bool has_weights = false;  ///< Whether all of its safetensors files are there.
};

/// The models in a Hugging Face cache, by name. Each is described by its main revision, or by any
/// other if it lacks that. It asks the hub nothing.
std::vector<CachedModel> list_cached_models(const std::filesystem::path& cache);

}  // namespace stillframe
