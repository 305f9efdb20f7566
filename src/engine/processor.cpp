#include "stillframe/processor.h"

#include "base/machine.h"
#include "engine/prompt/prompt_plan.h"
#include "media/image_file.h"

namespace stillframe {
namespace {

Conversation open_files(const std::vector<Message>& messages) {
  Conversation conversation;
  for (const Message& message : messages) {
    Turn& turn = conversation.turns.emplace_back(Turn{message.role});
    for (const auto& part : message.content) {
      if (const auto* file = std::get_if<MediaFile>(&part)) {
        turn.content.emplace_back(MediaInput{footage_of_file(open_source(file->path))});
      } else {
        turn.content.emplace_back(std::get<std::string>(part));
      }
    }
  }
  return conversation;
}

/// Returns a warning if pictures from an earlier, longer run follow the new ones.
std::optional<std::string> save_pictures(MediaItem& item, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("{}: cannot create the folder: {}", folder.string(), error.message());

  const auto path = [&](int index) { return folder / fmt::format("{:06}.png", index); };
  int count = 0;
  item.decode(allowed_cores(), [&](int index, const Image& picture) {
    save_png(picture, path(index));
    count = index + 1;
  });
  const std::filesystem::path next = path(count);
  if (!std::filesystem::exists(next, error)) return std::nullopt;
  return fmt::format("{}: this file and any after it were already there", next.string());
}

}  // namespace

Prompt::Prompt(std::shared_ptr<const PromptPlan> plan) : plan_(std::move(plan)) {}

int Prompt::tokens() const { return plan_->most_rows; }

std::vector<std::string> Prompt::warnings() const { return plan_->warnings(); }

Processor::Processor(const ModelOptions& options) : model_(std::make_shared<Model>(options)) {}

Prompt Processor::prepare(const std::vector<Message>& messages, const MediaOptions& options) const {
  auto plan = std::make_shared<PromptPlan>(model_, open_files(messages), options);
  plan->require_room();
  return Prompt(std::move(plan));
}

Inspection Processor::inspect(const MediaFile& file, const MediaOptions& options,
                              const std::optional<std::filesystem::path>& save_to) const {
  PromptPlan plan(model_, open_files({{.content = {file}}}), options);
  MediaItem& item = plan.items.front();
  // Only decoding shows whether the frames are really there, and it settles what is to be saved.
  item.decode_slices(allowed_cores(), [](int, const std::vector<Image>&) {});
  plan.assemble();
  Inspection inspection{item.report(), plan.most_rows, item.warnings()};
  if (const auto reason = plan.overflow()) inspection.warnings.push_back(*reason);
  if (const auto warning = save_to ? save_pictures(item, *save_to) : std::nullopt) {
    inspection.warnings.push_back(*warning);
  }
  return inspection;
}

}  // namespace stillframe
