#include "checkpoint/hub/hub_repository.h"

#include <fmt/format.h>

#include <mutex>

#include "base/error.h"
#include "checkpoint/folder_repository.h"
#include "checkpoint/hub/cache.h"
#include "checkpoint/hub/client.h"
#include "checkpoint/hub/download.h"
#include "checkpoint/names.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

class HubRepository final : public Repository {
 public:
  HubRepository(const std::string& model, RepositoryOptions options, const HubSettings& settings)
      : model_(model),
        options_(std::move(options)),
        settings_(settings),
        cache_(settings.cache, model),
        cached_commit_(cache_.find_commit(options_.revision)),
        client_(model, settings),
        commit_(cached_commit_ ? refresh_commit() : first_commit()) {}

  const std::string& name() const override { return model_; }

  std::optional<fs::path> find(const std::string& file) const override {
    const std::scoped_lock lock(mutex_);
    if (auto path = find_cached(file)) return path;
    return is_presumed_absent(file) ? std::nullopt : fetch(file);
  }

  fs::path get(const std::string& file) const override {
    const std::scoped_lock lock(mutex_);
    if (auto path = find_cached(file)) return *std::move(path);
    if (auto path = fetch(file)) return *std::move(path);
    fail("{}: has no {} at {}", model_, file, settings_.endpoint);
  }

  bool contains(const std::string& file) const override {
    const std::scoped_lock lock(mutex_);
    if (find_cached(file)) return true;
    if (const auto exists = cache_.exists_on_hub(commit_, file)) return *exists;
    return !is_presumed_absent(file) && look_up(file).has_value();
  }

  bool is_known_to_contain(const std::string& file) const override {
    {
      const std::scoped_lock lock(mutex_);
      const bool is_unknown =
          !find_cached(file) && !cache_.exists_on_hub(commit_, file).has_value();
      if (is_unknown && is_cached_commit() && probe().state != HubState::kAnswering) return false;
    }
    return contains(file);
  }

  std::string read_start(const std::string& file, std::int64_t bytes) const override {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto remote = find_cached(file) ? std::nullopt : look_up(file)) {
        return client_.download_start(commit_, file, std::min(bytes, remote->size));
      }
    }
    return Repository::read_start(file, bytes);
  }

  std::vector<std::string> list() const override {
    const std::scoped_lock lock(mutex_);
    const bool is_answering = !is_cached_commit() || probe().state == HubState::kAnswering;
    return is_answering ? client_.list(commit_)
                        : list_files(cache_.folder() / "snapshots" / commit_);
  }

  std::optional<std::string> known_checksum(const std::string& file) const override {
    const std::scoped_lock lock(mutex_);
    if (find_cached(file)) return cache_.find_etag(commit_, file);
    const std::optional<RemoteFile> remote = look_up(file);
    return remote ? std::optional(remote->etag) : std::nullopt;
  }

  /// The cached ref moves to a newer commit only once all its files are here. If an update is
  /// interrupted, or never fetches the weights, offline runs go on using the older snapshot.
  void mark_whole() const override {
    const bool ref_is_unchanged = cache_.find_commit(options_.revision) == cached_commit_;
    if (!is_cached_commit() && ref_is_unchanged) cache_.save_ref(options_.revision, commit_);
  }

 private:
  /// Whether an earlier run already used this commit.
  bool is_cached_commit() const { return commit_ == cached_commit_; }

  std::string first_commit() {
    require_online(fmt::format("revision {:?}", options_.revision));
    std::string commit = client_.resolve(options_.revision);
    cache_.save_ref(options_.revision, commit);
    return commit;
  }

  std::string refresh_commit() const {
    if (is_commit(options_.revision)) return options_.revision;
    return probe().commit.value_or(*cached_commit_);
  }

  const Probe& probe() const {
    if (!probe_) probe_ = client_.probe(options_.revision);
    return *probe_;
  }

  /// Whether to treat an uncached file as absent without asking the hub for it.
  bool is_presumed_absent(const std::string& file) const {
    if (!is_cached_commit() || cache_.exists_on_hub(commit_, file).has_value()) return false;
    if (probe().state == HubState::kAnswering) return false;
    if (cache_.was_not_served(commit_, file)) return true;
    if (probe().state == HubState::kBusy) return false;
    // The hub is unreachable. Other tools do not record which files a model lacks, and a model that
    // they cached must still open, so the file is presumed absent. The exceptions are two files
    // that transformers always saves: a partial download probably skipped them, so they are
    // presumed absent only if the user asked for offline mode.
    const bool is_always_saved =
        file == "generation_config.json" || file == "tokenizer_config.json";
    return !is_always_saved || settings_.offline_variable;
  }

  void require_online(std::string_view subject) const {
    if (!settings_.offline_variable) return;
    fail("{}: {} is not in the cache at {}, and {} forbids a download", model_, subject,
         settings_.cache.string(), *settings_.offline_variable);
  }

  std::optional<fs::path> find_cached(const std::string& file) const {
    expect(is_inner_path(file), "a file name inside the model");
    return cache_.find_file(commit_, file);
  }

  std::optional<fs::path> fetch(const std::string& file) const {
    const std::optional<RemoteFile> remote = look_up(file);
    if (!remote) return std::nullopt;
    return download_to_cache({model_, commit_, file, *remote, options_.on_progress}, client_,
                             cache_);
  }

  std::optional<RemoteFile> look_up(const std::string& file) const {
    if (cache_.exists_on_hub(commit_, file) == false) return std::nullopt;
    require_online(file);
    const auto answer = client_.look_up(commit_, file);
    if (const auto* remote = std::get_if<RemoteFile>(&answer)) return *remote;
    // Every tool that shares the cache trusts .no_exist for good, so a mirror's 404 must not set
    // it.
    if (std::get<Absence>(answer) == Absence::kCertain) {
      cache_.mark_absent(commit_, file);
    } else {
      cache_.mark_not_served(commit_, file);
    }
    return std::nullopt;
  }

  std::string model_;
  RepositoryOptions options_;
  HubSettings settings_;
  HubCache cache_;
  std::optional<std::string> cached_commit_;

  mutable std::mutex mutex_;  // Guards client_ and probe_.
  mutable HubClient client_;
  mutable std::optional<Probe> probe_;  // Made on first use.

  std::string commit_;  // Declared last, because its initializer uses all of the above.
};

}  // namespace

std::unique_ptr<Repository> open_hub_repository(const std::string& model,
                                                const RepositoryOptions& options,
                                                const HubSettings& settings) {
  expect(is_hub_name(model), "a valid hub name");
  if (!is_inner_path(options.revision)) {
    fail("{}: {:?} is not the name of a branch, tag or commit", model, options.revision);
  }
  return std::make_unique<HubRepository>(model, options, settings);
}

}  // namespace stillframe
