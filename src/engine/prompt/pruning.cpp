#include "engine/prompt/pruning.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "prune/methods/changed.h"
#include "prune/registry.h"

namespace stillframe {

ItemPruning::ItemPruning(const MediaOptions& options, MediaKind kind) {
  const bool is_image = kind == MediaKind::kImage;
  const char* const name = name_of(kind);
  const PruningOptions& wanted = is_image ? options.image_pruning : options.video_pruning;
  if (!(wanted.rate >= 0 && wanted.rate < 1)) {
    fail_option(fmt::format("{}_pruning_rate", name), "must be in [0, 1), not {}", wanted.rate);
  }
  const char* const for_video = options.video_reuse && wanted.rate == 0 ? "changed" : "evs";
  method_ = wanted.method.value_or(is_image ? "diversity" : for_video);
  const std::optional<PruningMethod> method = find_method(method_, kind);
  if (!method) {
    fail_option(fmt::format("{}_pruning_method", name), "'{}' is not known; choose from {}",
                method_, fmt::join(pruner_names(kind), ", "));
  }
  task_.rate = wanted.rate;
  serial_ = method->serial;
  if (wanted.rate > 0 || !method->traits.needs_rate) pruner_ = method->pruner;
}

void ItemPruning::add_to(Hasher& hasher) const {
  if (pruner_) hasher.add(serial_).add(task_.rate);
}

std::optional<PruningOptions> ItemPruning::settings() const {
  if (!pruner_) return std::nullopt;
  return PruningOptions{task_.rate, method_};
}

bool ItemPruning::keeps_changed() const { return pruner_ && is_changed_pruner(*pruner_); }

void ItemPruning::set_layout(const MediaLayout& layout) {
  task_ = {.grid = layout.grid(), .rate = task_.rate};
}

void ItemPruning::set_survey(const Survey& survey) {
  task_.seed = survey.seed;
  if (needs_changes()) task_.changed = survey.changed_tokens;
}

std::optional<int> ItemPruning::count() const {
  if (!pruner_) return task_.grid.size();
  const std::optional<int> count = pruner_->count(task_);
  if (count && (*count < 0 || *count > task_.grid.size())) {
    fail("the pruner '{}' counts {} tokens of {}", method_, *count, task_.grid.size());
  }
  return count;
}

KeptTokens ItemPruning::apply(std::vector<float> embeddings, int width) const {
  const Embeddings all{embeddings, width};
  Selection selection = pruner_->select(task_, all);
  check(selection, width);
  if (selection.merged.empty()) {
    selection.merged.reserve(selection.kept.size() * width);
    for (const int index : selection.kept) {
      selection.merged.insert(selection.merged.end(), all[index].begin(), all[index].end());
    }
  }
  return {std::move(selection.kept), std::move(selection.merged)};
}

void ItemPruning::check(const Selection& selection, int width) const {
  const std::vector<int>& kept = selection.kept;
  if (std::ranges::adjacent_find(kept, std::greater_equal()) != kept.end() ||
      (!kept.empty() && (kept.front() < 0 || kept.back() >= task_.grid.size()))) {
    fail("the pruner '{}' must keep ascending indices below {}", method_, task_.grid.size());
  }
  if (const std::optional<int> promised = count(); promised && *promised != std::ssize(kept)) {
    fail("the pruner '{}' kept {} tokens, and had counted {}", method_, kept.size(), *promised);
  }
  if (!selection.merged.empty() && selection.merged.size() != kept.size() * width) {
    fail("the pruner '{}' merged {} values for {} tokens of {}", method_, selection.merged.size(),
         kept.size(), width);
  }
}

}  // namespace stillframe
