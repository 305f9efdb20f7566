#include "stillframe/processor.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/os/machine.h"
#include "engine/prompt/prompt_plan.h"
#include "media/image_file.h"
#include "options/checks.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

bool is_frame_name(const std::string& name) {
  constexpr std::size_t kDigits = 6;
  return name.find_first_not_of("0123456789") == kDigits && name.substr(kDigits) == ".png";
}

/// Lists the frames that an earlier run left in the folder. Any other file with a frame's name is
/// refused, since it would be overwritten or mistaken for one of the new frames.
std::vector<fs::path> earlier_frames(const fs::path& folder, const fs::path& input) {
  std::vector<fs::path> frames;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (is_frame_name(entry.path().filename())) frames.push_back(entry.path());
  }
  if (error) fail("{}: cannot be listed: {}", folder.string(), error.message());
  std::ranges::sort(frames);
  for (const fs::path& path : frames) {
    if (fs::equivalent(path, input, error)) {
      fail("{}: is the file being inspected; save the frames in another folder", path.string());
    }
    if (!is_as_saved(path)) {
      fail("{}: is not a frame as inspect saved it; move it, or save the frames in another folder",
           path.string());
    }
  }
  return frames;
}

void save_pictures(MediaItem& item, const fs::path& input, const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("{}: cannot create the folder: {}", folder.string(), error.message());

  std::vector<fs::path> saved = earlier_frames(folder, input);
  item.decode(allowed_cores(), [&](int index, const Image& picture) {
    if (index == 0) {  // Decoding starts over if a video is shorter than its header says.
      for (const fs::path& path : std::exchange(saved, {})) {
        fs::remove(path, error);
        if (error) fail("{}: cannot be removed: {}", path.string(), error.message());
      }
    }
    save_png(picture, saved.emplace_back(folder / fmt::format("{:06}.png", index)));
  });
}

}  // namespace

Prompt::Prompt(std::shared_ptr<const PromptPlan> plan) : plan_(std::move(plan)) {}

int Prompt::tokens() const { return plan_->max_length; }

std::vector<std::string> Prompt::warnings() const {
  return text_of(plan_->warnings(), plan_->model->spelling);
}

Processor::Processor(const ModelOptions& options) : model_(std::make_shared<Model>(options)) {}

Prompt Processor::prepare(const std::vector<Message>& messages, const MediaOptions& options) const {
  return prepare_request({.messages = messages, .media = options});
}

Prompt Processor::prepare_request(const Request& request) const {
  if (const auto* prepared = std::get_if<Prompt>(&request.prompt)) return *prepared;
  options::check(request.sampling.structured_outputs);
  auto plan = std::make_shared<PromptPlan>(model_, request);
  model_->grammars.compile(plan->syntax_with(request.sampling));  // For its refusals.
  plan->require_room();
  return Prompt(std::move(plan));
}

Inspection Processor::inspect(const MediaFile& file, const MediaOptions& options,
                              const std::optional<std::filesystem::path>& save_to) const {
  PromptPlan plan(model_, Request{.messages = {{.content = {file}}}, .media = options});
  MediaItem& item = plan.items.front();
  // Only decoding shows whether the frames that the header promises are there.
  item.survey(allowed_cores());
  plan.assemble();
  std::vector<Diagnostic> warnings = item.warnings();
  if (const auto reason = plan.overflow()) warnings.push_back(*reason);
  Inspection inspection{item.report(), plan.max_length, text_of(warnings, model_->spelling)};
  if (save_to) save_pictures(item, file.path, *save_to);
  return inspection;
}

}  // namespace stillframe
