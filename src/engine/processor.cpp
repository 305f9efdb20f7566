#include "stillframe/processor.h"

#include "base/machine.h"
#include "engine/prompt_plan.h"
#include "media/image_file.h"

namespace stillframe {
namespace {

/// Returns a warning if pictures from an earlier, longer run follow the new ones.
std::optional<std::string> save_slices(MediaItem& item, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("{}: cannot create the folder: {}", folder.string(), error.message());

  const auto path = [&](std::size_t index) { return folder / fmt::format("{:06}.png", index); };
  item.decode(allowed_cores(),
              [&](int index, const Image& slice) { save_png(slice, path(index)); });
  const std::filesystem::path next = path(item.layout().slices.size());
  if (!std::filesystem::exists(next, error)) return std::nullopt;
  return fmt::format("{}: this file and any after it were already there", next.string());
}

}  // namespace

Prompt::Prompt(std::shared_ptr<const PromptPlan> plan) : plan_(std::move(plan)) {}

int Prompt::tokens() const { return plan_->rows; }

std::vector<std::string> Prompt::warnings() const { return plan_->warnings(); }

Processor::Processor(const ModelOptions& options) : model_(std::make_shared<Model>(options)) {}

Prompt Processor::prepare(const std::vector<Message>& messages, const MediaOptions& options) const {
  return Prompt(std::make_shared<PromptPlan>(model_, messages, options));
}

Inspection Processor::inspect(const MediaFile& file, const MediaOptions& options,
                              const std::optional<std::filesystem::path>& save_to) const {
  MediaItem item(file, *model_->family, options);
  // Only decoding shows whether the frames are really there, and it settles what is to be saved.
  item.decode(allowed_cores(), [](int, const Image&) {});
  Inspection inspection{item.report(), item.warnings()};
  if (inspection.media.tokens >= model_->context_length) {
    inspection.warnings.push_back(fmt::format("{}: its {} tokens do not fit the context of {}",
                                              item.name(), inspection.media.tokens,
                                              model_->context_length));
  }
  if (const auto warning = save_to ? save_slices(item, *save_to) : std::nullopt) {
    inspection.warnings.push_back(*warning);
  }
  return inspection;
}

}  // namespace stillframe
