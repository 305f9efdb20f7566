#include "checkpoint/hub/cached_models.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/config.h"
#include "checkpoint/hub/cache.h"
#include "checkpoint/names.h"

namespace stillframe {
namespace {

/// Empty for a folder that cannot be listed.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
  std::error_code ignored;
  return {std::filesystem::directory_iterator(folder, ignored), {}};
}

/// Where there are no symbolic links, the files are in the snapshots and not among the blobs.
std::int64_t bytes_beneath(const std::filesystem::path& folder) {
  std::int64_t bytes = 0;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, ignored)) {
    if (is_regular_file(entry.symlink_status(ignored)))
      bytes += static_cast<std::int64_t>(entry.file_size());
  }
  return bytes;
}

bool has_all_weights(const std::filesystem::path& snapshot) {
  if (exists(snapshot / "model.safetensors")) return true;
  const Config files =
      Config::load(snapshot / "model.safetensors.index.json").section("weight_map");
  return std::ranges::all_of(files.keys(), [&](const std::string& tensor) {
    return exists(snapshot / files.get<std::string>(tensor));
  });
}

CachedModel describe_cached(const std::filesystem::path& root, const std::string& name) {
  const HubCache cache(root, name);
  CachedModel model{.name = name, .bytes = bytes_beneath(cache.folder())};
  std::vector<std::filesystem::path> snapshots = entries_of(cache.folder() / "snapshots");
  if (const auto commit = cache.find_commit("main"))
    snapshots = {cache.folder() / "snapshots" / *commit};
  if (snapshots.empty()) return model;
  try {
    model.model_type =
        Config::load(snapshots.front() / "config.json").get<std::string>("model_type");
    model.has_weights = has_all_weights(snapshots.front());
  } catch (const Error&) {
    model.has_weights = false;  // A file is missing, as after a download that was interrupted.
  }
  return model;
}

}  // namespace

std::vector<CachedModel> list_cached_models(const std::filesystem::path& cache) {
  constexpr std::string_view kPrefix = "models--";
  std::vector<CachedModel> models;
  for (const std::filesystem::path& folder : entries_of(cache)) {
    std::string name = folder.filename();
    if (!name.starts_with(kPrefix)) continue;
    name.erase(0, kPrefix.size());
    if (const std::size_t at = name.find("--"); at != std::string::npos) name.replace(at, 2, "/");
    if (is_hub_name(name)) models.push_back(describe_cached(cache, name));
  }
  std::ranges::sort(models, {}, &CachedModel::name);
  return models;
}

}  // namespace stillframe
