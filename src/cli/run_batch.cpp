#include <algorithm>

#include "base/file.h"
#include "batch/batch.h"
#include "cli/commands.h"
#include "cli/load_service.h"
#include "engine/prompt/pruning.h"
#include "openai/errors.h"
#include "options/cache_key.h"
#include "options/request_fields.h"

namespace stillframe::cli {
namespace {

/// A digest of the flags that shape an answer. Those for memory and speed may change between runs.
/// The keys in existing output files depend on this digest, so add a new flag to `digest_model`.
Digest digest_settings(const Settings& settings) {
  const ModelOptions& model = settings.model;
  Hasher hasher;
  hasher.add_text(model.model).add_text(model.revision).add_text(model.chat_template.value_or(""));
  hasher.add_optional(model.max_model_len)
      .add(settings.engine.quantization)
      .add(settings.engine.load_format);
  for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
    const auto pruning = ItemPruning(settings.media, kind).settings().value_or(PruningOptions());
    options::add_to_key(hasher, settings.media, kind);
    hasher.add(pruning.rate).add_text(pruning.method.value_or(""));
  }
  const SamplingOptions sampling =
      options::default_sampling({}, settings.service.generation_overrides);
  hasher.add(settings.service.uses_generation_config).add_optional(sampling.max_tokens);
  hasher.add(sampling.temperature).add(sampling.top_p).add(sampling.top_k).add(sampling.min_p);
  return hasher.add(sampling.repetition_penalty).finish();
}

Digest digest_model(const Settings& settings, const service::Service& service) {
  Hasher hasher;
  hasher.add(service.model().fingerprint()).add_optional(settings.service.seed);
  const SamplingOptions& sampling = service.defaults().sampling;
  hasher.add(sampling.presence_penalty).add(sampling.frequency_penalty);
  for (const std::string& plugin : settings.pruner_plugins) hasher.add_text(read_file(plugin));
  return hasher.finish();
}

std::vector<std::filesystem::path> files_of(const Model& model) {
  std::vector<std::filesystem::path> files;
  const std::filesystem::path config =
      std::filesystem::absolute(model.repository->get("config.json"));
  for (const auto& entry : std::filesystem::directory_iterator(config.parent_path())) {
    const std::filesystem::path type = entry.path().extension();
    if (type == ".json" || type == ".jinja" || type == ".safetensors") files.push_back(entry);
  }
  return files;
}

void refuse_if_input(const Settings& settings, const std::filesystem::path& written) {
  if (std::error_code ignored;
      std::filesystem::equivalent(*settings.command.input, written, ignored)) {
    fail("{}: is the input too", written.string());
  }
}

}  // namespace

void run_batch(Settings settings, Console& console) {
  const batch::InputFile input(*settings.command.input, digest_settings(settings),
                               settings.service.workload.largest_body);
  refuse_if_input(settings, *settings.command.output);
  batch::OutputFile output(*settings.command.output, input.lines());
  refuse_if_input(settings, output.aside_path());
  const auto note_on = [&](const batch::InputLine& line, std::string_view text) {
    console.note(fmt::format("{}:{}: {}", settings.command.input->string(), line.number, text));
  };

  settings.service.workload.queue_length = 0;
  const auto service = load_service(settings, console);
  batch::Batch batch(*service, input, output,
                     {.model = digest_model(settings, *service),
                      .model_files = files_of(service->model()),
                      .lines_at_once = settings.engine.max_num_seqs});
  batch.check_earlier_results([&](const batch::InputLine& line, const service::Outcome& outcome) {
    note_on(line,
            "warning: its answer is kept, but its media cannot be checked: " + outcome.summary);
  });
  // The file is first changed here, so that a run that cannot start leaves it as it was.
  if (output.clear_others()) {
    console.note(fmt::format("note: results for other requests, media or settings were moved to {}",
                             output.aside_path().string()));
  }

  std::vector<batch::InputLine> left = input.lines();
  const std::size_t total = left.size();
  const std::size_t earlier =
      std::erase_if(left, [&](const auto& line) { return output.provenance_of(line).has_value(); });
  if (earlier > 0) console.note(fmt::format("Resuming: {} of {} lines are done", earlier, total));

  std::size_t done = 0;
  std::size_t failed = 0;
  const Stopwatch stopwatch;
  batch.answer(left, [&](const batch::InputLine& line, const service::Outcome& outcome) {
    for (const std::string& warning : outcome.warnings) note_on(line, "warning: " + warning);
    if (outcome.status != openai::kOk) {
      ++failed;
      note_on(line, outcome.summary);
    }
    ++done;
    console.status(fmt::format("{} of {} lines, {} failed, about {} left", earlier + done, total,
                               failed, roughly(stopwatch.elapsed() / done * (left.size() - done))));
  });
  output.put_in_order();

  const std::string tally =
      fmt::format("{} of {} lines succeeded and {} failed; the results are in {}", total - failed,
                  total, failed, settings.command.output->string());
  if (failed == total) throw Error(tally);
  console.note(tally);
}

}  // namespace stillframe::cli
