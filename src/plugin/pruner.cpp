#include "plugin/pruner.h"

#include "base/error.h"

namespace stillframe::plugin {
namespace {

/// Converts a `PruneTask` to its C form.
class Task {
 public:
  explicit Task(const PruneTask& task)
      : changed_(task.changed.begin(), task.changed.end()),
        view_{.size = sizeof view_,
              .tokens = task.grid.size(),
              .groups = task.grid.groups,
              .rows = task.grid.rows,
              .columns = task.grid.columns,
              .rate = task.rate,
              .seed = task.seed,
              .changed = changed_.empty() ? nullptr : changed_.data()} {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  const StillframePruneTask* view() const { return &view_; }

 private:
  std::vector<std::uint8_t> changed_;
  StillframePruneTask view_;
};

class PluginPruner final : public Pruner {
 public:
  PluginPruner(std::string name, const StillframePruner& table)
      : name_(std::move(name)), table_(table) {}

  PrunerTraits traits() const override {
    return {.images = has(STILLFRAME_PRUNES_IMAGES),
            .videos = has(STILLFRAME_PRUNES_VIDEOS),
            .needs_rate = has(STILLFRAME_NEEDS_RATE),
            .needs_changes = has(STILLFRAME_NEEDS_CHANGES)};
  }

  std::optional<int> count(const PruneTask& task) const override {
    const int count = table_.count ? table_.count(Task(task).view()) : -1;
    return count == -1 ? std::nullopt : std::optional(count);
  }

  Selection select(const PruneTask& task, const Embeddings& embeddings) const override {
    const bool merges = has(STILLFRAME_MERGES);
    Selection selection{.kept = std::vector<int>(task.grid.size()),
                        .merged = std::vector<float>(merges ? embeddings.values.size() : 0)};
    StillframeSelection view{.size = sizeof view,
                             .embeddings = embeddings.values.data(),
                             .width = embeddings.width,
                             .kept_count = 0,
                             .kept = selection.kept.data(),
                             .merged = merges ? selection.merged.data() : nullptr};
    if (const StillframeError error = table_.select(Task(task).view(), &view)) {
      fail("the pruner '{}' failed: {}", name_, error);
    }
    if (view.kept_count < 0 || view.kept_count > task.grid.size()) {
      fail("the pruner '{}' kept {} tokens of {}", name_, view.kept_count, task.grid.size());
    }
    selection.kept.resize(view.kept_count);
    if (merges) selection.merged.resize(selection.kept.size() * embeddings.width);
    // The encoder cache counts a vector's size, so spare capacity would go uncounted.
    selection.kept.shrink_to_fit();
    selection.merged.shrink_to_fit();
    return selection;
  }

 private:
  bool has(std::uint64_t trait) const { return (table_.traits & trait) != 0; }

  std::string name_;
  StillframePruner table_;
};

}  // namespace

std::shared_ptr<const Pruner> make_pruner(const Plugin& plugin) {
  const std::string file = plugin.file.string();
  if (!plugin.pruner) {
    Diagnostic refusal{.subject = file, .cause = "the plugin has no pruner"};
    if (plugin.platform) refusal.remedies = {{"it has a platform, for", "platform_plugin"}};
    fail(std::move(refusal));
  }
  if (!plugin.pruner->select) fail("{}: the plugin lacks select, which every pruner needs", file);
  if ((plugin.pruner->traits & (STILLFRAME_PRUNES_IMAGES | STILLFRAME_PRUNES_VIDEOS)) == 0) {
    fail("{}: the pruner's traits name neither images nor videos", file);
  }
  return std::make_shared<PluginPruner>(plugin.name, *plugin.pruner);
}

}  // namespace stillframe::plugin
