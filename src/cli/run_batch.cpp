#include <algorithm>

#include "base/file.h"
#include "batch/batch.h"
#include "cli/commands.h"
#include "cli/load_service.h"
#include "cli/settings_digest.h"
#include "openai/errors.h"

namespace stillframe::cli {
namespace {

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
  for (const std::filesystem::path& folder : model.checkpoint.folders()) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const std::filesystem::path type = entry.path().extension();
      if (type == ".json" || type == ".jinja" || type == ".safetensors" || type == ".gguf")
        files.push_back(entry);
    }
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
  std::vector<std::string> keys(input.lines().size());
  std::ranges::transform(input.lines(), keys.begin(), &batch::InputLine::key);
  batch::OutputFile output(*settings.command.output, std::move(keys), batch::kBatchResults);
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
  const std::size_t earlier = std::erase_if(
      left, [&](const auto& line) { return output.provenance_of(line.key).has_value(); });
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
