#include "checkpoint/hub/hub_repository.h"

#include <fmt/format.h>

#include <mutex>

#include "base/error.h"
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
      if (is_unknown && is_warm() && probe().state != HubState::kAnswering) return false;
    }
    return contains(file);
  }

  std::optional<std::string> known_checksum(const std::string& file) const override {
    const std::scoped_lock lock(mutex_);
    if (find_cached(file)) return cache_.find_etag(commit_, file);
    const std::optional<RemoteFile> remote = look_up(file);
    return remote ? std::optional(remote->etag) : std::nullopt;
  }

  /// The ref moves to a newer commit only now. Until then the older snapshot stays in use offline,
  /// whether the update is cut short or never asks for the weights.
  void mark_whole() const override {
    const bool ref_is_as_found = cache_.find_commit(options_.revision) == cached_commit_;
    if (!is_warm() && ref_is_as_found) cache_.save_ref(options_.revision, commit_);
  }

 private:
  /// Whether an earlier run already used this commit.
  bool is_warm() const { return commit_ == cached_commit_; }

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

  /// Whether to do without a file that is not in the cache, and not ask the hub for it.
  bool is_presumed_absent(const std::string& file) const {
    if (!is_warm() || cache_.exists_on_hub(commit_, file).has_value()) return false;
    if (probe().state == HubState::kAnswering) return false;
    if (cache_.was_not_served(commit_, file)) return true;
    if (probe().state == HubState::kBusy) return false;
    // Other tools fill the cache with no record of the files that a model lacks, and such a model
    // must open with no network. But transformers always saves these two, so a download probably
    // left them out. They count as absent only if the user has asked to stay offline.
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
    // The first mark is final for every tool that shares the cache, so it takes the hub's own word.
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

  mutable std::mutex mutex_;  // Guards the next two.
  mutable HubClient client_;
  mutable std::optional<Probe> probe_;  // Made once, when it first matters.

  std::string commit_;  // Last, because finding it takes all of the above.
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
