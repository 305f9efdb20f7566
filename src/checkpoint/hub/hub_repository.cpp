#include "checkpoint/hub/hub_repository.h"

#include <fmt/format.h>

#include <exception>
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
        hub_answers_(!settings.offline),
        commit_(cached_commit_ ? refresh_commit() : first_commit()) {}

  /// A ref moves to a newer commit only after that one has served, so an update that is cut short
  /// leaves the older snapshot in use offline.
  ~HubRepository() override {
    const bool served = unfinished_fetches_ == 0 && std::uncaught_exceptions() == 0;
    if (served && cached_commit_ && !is_warm() && cache_.find_commit(commit_) &&
        cache_.find_commit(options_.revision) == cached_commit_) {
      cache_.save_ref(options_.revision, commit_);
    }
  }

  const std::string& name() const override { return model_; }

  std::optional<fs::path> find(const std::string& file) const override {
    const std::scoped_lock lock(mutex_);
    if (auto path = find_cached(file)) return path;
    return fetch(file, &HubRepository::look_up_optional);
  }

  fs::path get(const std::string& file) const override {
    const std::scoped_lock lock(mutex_);
    if (auto path = find_cached(file)) return *std::move(path);
    if (auto path = fetch(file, &HubRepository::look_up_required)) return *std::move(path);
    fail("{}: has no {} at {}", model_, file, settings_.endpoint);
  }

  bool contains(const std::string& file) const override {
    const std::scoped_lock lock(mutex_);
    if (find_cached(file)) return true;
    if (const auto exists = cache_.exists_on_hub(commit_, file)) return *exists;
    return look_up_optional(file).has_value();
  }

 private:
  using LookUp = std::optional<RemoteFile> (HubRepository::*)(const std::string&) const;

  /// Whether an earlier run already used this commit.
  bool is_warm() const { return commit_ == cached_commit_; }

  std::string first_commit() {
    require_online(fmt::format("revision {:?}", options_.revision));
    std::string commit = client_.resolve(options_.revision, Patience::kFull);
    cache_.save_ref(options_.revision, commit);
    return commit;
  }

  std::string refresh_commit() {
    if (!hub_answers_ || is_commit(options_.revision)) return *cached_commit_;
    try {
      return client_.resolve(options_.revision, Patience::kBrief);
    } catch (const Error&) {
      hub_answers_ = false;
      return *cached_commit_;
    }
  }

  void require_online(std::string_view subject) const {
    if (!settings_.offline) return;
    fail("{}: {} is not in the cache at {}, and HF_HUB_OFFLINE forbids a download", model_, subject,
         settings_.cache.string());
  }

  std::optional<fs::path> find_cached(const std::string& file) const {
    expect(is_inner_path(file), "a file name inside the model");
    return cache_.find_file(commit_, file);
  }

  std::optional<fs::path> fetch(const std::string& file, LookUp look_up) const {
    ++unfinished_fetches_;
    std::optional<fs::path> path;
    if (const auto remote = (this->*look_up)(file)) {
      path = download_to_cache({model_, commit_, file, *remote, options_.on_progress}, client_,
                               cache_);
    }
    --unfinished_fetches_;
    return path;
  }

  std::optional<RemoteFile> look_up_required(const std::string& file) const {
    if (cache_.exists_on_hub(commit_, file) == false) return std::nullopt;
    require_online(file);
    return ask_hub(file, Patience::kFull);
  }

  /// Silence from the hub counts as "no such file" only for a commit that has been used before.
  /// On first use that guess would load the model without some of its settings.
  std::optional<RemoteFile> look_up_optional(const std::string& file) const {
    if (cache_.is_marked_absent(commit_, mirror_mark(file))) return std::nullopt;
    if (!is_warm() || cache_.exists_on_hub(commit_, file).has_value())
      return look_up_required(file);
    if (!hub_answers_) return std::nullopt;
    try {
      return ask_hub(file, Patience::kBrief);
    } catch (const Error&) {
      hub_answers_ = false;
      return std::nullopt;
    }
  }

  std::optional<RemoteFile> ask_hub(const std::string& file, Patience patience) const {
    const auto answer = client_.look_up(commit_, file, patience);
    if (const auto* remote = std::get_if<RemoteFile>(&answer)) return *remote;
    const Absence absence = std::get<Absence>(answer);
    if (absence == Absence::kCertain) cache_.mark_absent(commit_, file);
    if (absence == Absence::kNotServed) cache_.mark_absent(commit_, mirror_mark(file));
    return std::nullopt;
  }

  /// What one mirror lacks is marked under a name of its own, where it misleads no other client.
  std::string mirror_mark(const std::string& file) const {
    return fmt::format("{}@{:x}", file, std::hash<std::string>{}(settings_.endpoint));
  }

  std::string model_;
  RepositoryOptions options_;
  HubSettings settings_;
  HubCache cache_;
  std::optional<std::string> cached_commit_;

  mutable std::mutex mutex_;  // Guards the next three.
  mutable HubClient client_;
  mutable bool hub_answers_;
  mutable int unfinished_fetches_ = 0;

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
