#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/random_id.h"
#include "cli/answer_printer.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "openai/completions.h"

namespace stillframe::cli {
namespace {

std::string seconds(Timings::Duration time) { return fmt::format("{:.2f} s", time.count() / 1000); }

std::string closing_line(const Completion& completion, Timings::Duration start_up,
                         const std::string& device) {
  const Timings& timings = completion.timings;
  const auto count = static_cast<double>(completion.tokens.size());
  const std::string rate =
      count > 1 ? fmt::format(" at {:.0f}/s", 1000 * (count - 1) / timings.generation.count()) : "";
  const bool pruned = std::ranges::any_of(
      completion.media, [](const MediaReport& media) { return media.pruning.has_value(); });
  return fmt::format(
      "load {} | first token {} (media {}, encoder {}, {}prefill {}) | tokens: {} in, {} out{} | "
      "{}",
      seconds(start_up), seconds(timings.first_token), seconds(timings.media),
      seconds(timings.encoder), pruned ? fmt::format("prune {}, ", seconds(timings.prune)) : "",
      seconds(timings.prefill), completion.prompt_tokens, count, rate, device);
}

/// Warns if the wait will be long, while there is still time to press Ctrl-C.
void forewarn(const Prompt& prompt, const Settings& settings, Console& console) {
  const auto [time, remedies] = Engine::estimate(prompt, settings.engine);
  if (time < std::chrono::seconds(30)) return;
  console.warn(prompt.warnings());
  console.note(fmt::format("note: this prompt of {} tokens will take {} {} here{}{}",
                           prompt.tokens(), settings.media.video_reuse ? "up to" : "about",
                           roughly(time), remedies.empty() ? "" : "; to shorten it, ", remedies));
}

void suggest_reuse(const Completion& completion, Console& console) {
  double encoded = 0;
  double avoidable = 0;
  for (const MediaReport& media : completion.media) {
    encoded += media.patches_encoded;
    if (media.kind == MediaKind::kVideo)
      avoidable += media.patches_encoded - media.patches_with_reuse;
  }
  if (avoidable <= 0.4 * encoded) return;
  console.note(
      fmt::format("note: much of this stands still; --video-reuse would skip {:.0f}% of the "
                  "encoder's work, at some cost in accuracy",
                  100 * avoidable / encoded));
}

}  // namespace

void ask(Settings settings, const Question& question, Console& console) {
  settings.model.on_progress = console.progress_listener();
  settings.model.on_wait = [&](std::string_view line) {
    console.note(fmt::format("note: {}", line));
  };
  // One question has nothing to share, so the caches are off and no file is hashed.
  settings.engine.max_num_seqs = 1;
  settings.engine.enable_prefix_caching = false;
  settings.engine.encoder_cache_bytes = 0;

  Stopwatch stopwatch;
  const Processor processor(settings.model);
  Timings::Duration start_up = stopwatch.lap();
  // The prompt is prepared before the weights are loaded, so that a bad file or an overlong prompt
  // is refused without waiting for a download.
  std::vector<MessagePart> parts;
  parts.reserve(question.files.size());
  for (const std::string& file : question.files) parts.emplace_back(part_named(file, console));
  const Prompt prompt =
      processor.prepare_request(request_of(settings, std::move(parts), question.text));
  stopwatch.lap();
  console.warn(settings.warnings);
  forewarn(prompt, settings, console);
  Engine engine(processor, settings.engine);
  start_up += stopwatch.lap();

  console.warn(engine.warnings());
  console.warn(prompt.warnings());
  Stream stream = engine.submit({.prompt = prompt, .sampling = settings.sampling});
  AnswerPrinter printer(console);
  while (const std::optional<Delta> delta = stream.next(console.progress_listener())) {
    if (!settings.command.json) printer.print(*delta);
  }
  Completion completion = stream.result().front();
  completion.warnings.insert(completion.warnings.begin(), settings.warnings.begin(),
                             settings.warnings.end());

  if (settings.command.json) {
    const openai::CompletionWriter response({.id = random_id(),
                                             .model = settings.model.model,
                                             .format = {.logprobs = question.wants_logprobs}});
    console.print(response.whole({&completion, 1}));
  }
  console.print("\n");
  console.warn(completion.warnings);
  if (!settings.command.json && completion.finish_reason == FinishReason::kLength) {
    // Half of a JSON object must not pass for an answer in a script.
    const std::string cause = why_cut_short(completion, settings.sampling);
    if (!settings.sampling.structured_outputs.empty()) throw Error(cause);
    console.note("warning: " + cause);
  }
  if (settings.command.overlay_file)
    write_file(*settings.command.overlay_file, completion.overlay_png);
  suggest_reuse(completion, console);
  console.note(closing_line(completion, start_up, engine.device()));
}

}  // namespace stillframe::cli
