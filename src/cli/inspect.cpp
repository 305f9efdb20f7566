#include <fmt/format.h>

#include "cli/commands.h"
#include "openai/reports.h"

namespace stillframe::cli {
namespace {

std::string describe(const Inspection& inspection) {
  const MediaReport& media = inspection.media;
  const std::string cost = fmt::format(
      "cost     {} tokens, from {} patches\nprompt   {} tokens{}, before any question\n",
      media.tokens, media.patches, inspection.prompt_tokens,
      media.pruning ? fmt::format(" once pruned by '{}'", *media.pruning->method) : "");
  if (media.kind == MediaKind::kImage) {
    return fmt::format("image    {}x{}\n{}", media.width, media.height, cost);
  }
  return fmt::format(
      "video    {}x{}, {:.1f} s\nframes   {}, from {:.1f} s to {:.1f} s\n"
      "changes  {:.0f}% of the patches; --video-reuse encodes {:.0f}%\n{}",
      media.width, media.height, media.duration, media.times.size(), media.times.front(),
      media.times.back(), 100.0 * media.patches_changed / media.patches,
      100.0 * media.patches_with_reuse / media.patches, cost);
}

}  // namespace

void inspect(Settings settings, const MediaFile& file, Console& console) {
  settings.model.on_progress = console.progress_listener();
  settings.model.on_wait = [&](std::string_view line) {
    console.note(fmt::format("note: {}", line));
  };
  const Processor processor(settings.model);
  Inspection inspection = processor.inspect(file, settings.media, settings.command.save_frames);
  inspection.warnings.insert(inspection.warnings.begin(), settings.warnings.begin(),
                             settings.warnings.end());
  console.print(settings.command.json ? openai::inspection_json(inspection) + "\n"
                                      : describe(inspection));
  console.warn(inspection.warnings);
}

}  // namespace stillframe::cli
