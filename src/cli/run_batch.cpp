#include <algorithm>

#include "batch/batch.h"
#include "cli/commands.h"
#include "cli/load_service.h"
#include "engine/prompt/pruning.h"
#include "openai/errors.h"
#include "openai/sampling_fields.h"

namespace stillframe::cli {
namespace {

/// Of the flags that shape an answer. Those for memory and speed may change between runs.
Digest digest_settings(const BatchArguments& arguments) {
  const ModelOptions& model = arguments.model;
  Hasher hasher;
  hasher.add_text(model.model).add_text(model.revision).add_text(model.chat_template.value_or(""));
  hasher.add_optional(model.max_model_len)
      .add(arguments.engine.quantization)
      .add(arguments.engine.load_format);
  for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
    const auto pruning = ItemPruning(arguments.media, kind).settings().value_or(PruningOptions());
    add_view_options(hasher, arguments.media, kind);
    hasher.add(pruning.rate).add_text(pruning.method.value_or(""));
  }
  const SamplingOptions sampling =
      openai::default_sampling({}, arguments.service.generation_overrides);
  hasher.add(arguments.service.uses_generation_config).add_optional(sampling.max_tokens);
  hasher.add(sampling.temperature).add(sampling.top_p).add(sampling.top_k).add(sampling.min_p);
  return hasher.add(sampling.repetition_penalty).finish();
}

}  // namespace

void run_batch(BatchArguments arguments, Console& console) {
  const batch::InputFile input(arguments.input, digest_settings(arguments),
                               arguments.service.workload.largest_body);
  if (std::error_code ignored;
      std::filesystem::equivalent(arguments.input, arguments.output, ignored)) {
    fail("{}: is the input too", arguments.output.string());
  }
  batch::OutputFile output(arguments.output, input.lines());
  std::vector<batch::InputLine> left = input.lines();
  const std::size_t total = left.size();
  const std::size_t earlier =
      std::erase_if(left, [&](const auto& line) { return output.has(line); });
  if (earlier > 0) console.note(fmt::format("Resuming: {} of {} lines are done", earlier, total));

  arguments.service.workload.queue_length = 0;
  const auto service = left.empty() ? nullptr : load_service(arguments, console);
  // Only now, so that a run that cannot start leaves the file as it was.
  if (const auto aside = output.clear_others()) {
    console.note(fmt::format("note: lines that answer other requests or settings were moved to {}",
                             aside->string()));
  }

  std::size_t done = 0;
  std::size_t failed = 0;
  if (service) {
    const Stopwatch stopwatch;
    const auto on_line = [&](const batch::InputLine& line, const service::Outcome& outcome) {
      if (outcome.status != openai::kOk) {
        ++failed;
        console.note(
            fmt::format("{}:{}: {}", arguments.input.string(), line.number, outcome.summary));
      }
      ++done;
      console.status(fmt::format("{} of {} lines, {} failed, about {} left", earlier + done, total,
                                 failed,
                                 roughly(stopwatch.elapsed() / done * (left.size() - done))));
    };
    batch::run(*service, input, left, output, arguments.engine.max_num_seqs, on_line);
    output.put_in_order();
  }
  console.note(fmt::format("{} of {} lines succeeded and {} failed; the results are in {}",
                           total - failed, total, failed, arguments.output.string()));
}

}  // namespace stillframe::cli
