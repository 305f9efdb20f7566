#include <map>
#include <set>

#include "base/file.h"
#include "base/parallel.h"
#include "batch/output_file.h"
#include "cli/answer_printer.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/settings_digest.h"
#include "engine/answer/complete.h"
#include "engine/prompt/media_input.h"
#include "net/url.h"

namespace stillframe::cli {
namespace {

using openai::Json;

constexpr batch::ResultShape kEachResults{
    .start = R"({"file":)", .input_key = "file", .output_key = "answer", .whose = "--each's"};
/// Enough for one file to be decoded while others are encoded and answered.
constexpr int kFilesAtOnce = 4;

struct FileToAsk {
  std::string word;
  std::string name;  ///< As the results give it.
  std::string key;   ///< It covers the file's name, the question and the settings.
};

/// A file that is named twice is asked about once.
std::vector<FileToAsk> files_to_ask(const Settings& settings, const Question& question,
                                    Console& console) {
  const SamplingOptions& sampling = settings.sampling;
  const StructuredOutputs& form = sampling.structured_outputs;
  Hasher hasher;
  hasher.add(digest_settings(settings)).add_text(question.text).add(sampling.temperature);
  hasher.add(sampling.presence_penalty)
      .add(sampling.frequency_penalty)
      .add(sampling.repetition_penalty);
  hasher.add_optional(sampling.max_tokens).add_optional(sampling.seed);
  for (const auto* text : {&settings.command.system, &form.json, &form.regex, &form.grammar}) {
    hasher.add(text->has_value()).add_text(text->value_or(""));
  }
  for (const std::string& choice : form.choice) hasher.add_text(choice);
  for (const std::string& plugin : settings.pruner_plugins) hasher.add_text(read_file(plugin));
  const Digest shared = hasher.finish();

  std::vector<FileToAsk> files;
  std::set<std::string> seen;
  for (const std::string& word : with_folders_listed(question.files, console)) {
    const std::string place =
        net::is_url(word) ? word : std::filesystem::path(word).lexically_normal().string();
    if (!seen.insert(place).second) continue;
    // A query may be all that tells two URLs apart, so a result keeps it.
    files.push_back({word, net::without_password(place),
                     Hasher().add(shared).add_text(place).finish().hex().substr(0, 32)});
  }
  return files;
}

Json result_of(const std::string& name, const Completion& completion, const Settings& settings) {
  const StructuredOutputs& form = settings.sampling.structured_outputs;
  if (!form.empty() && completion.finish_reason == FinishReason::kLength) {
    throw Error(why_cut_short(completion, settings.sampling));
  }
  const std::string& text = completion.text;
  const std::size_t start = form.empty() ? std::min(text.find_first_not_of(" \n"), text.size()) : 0;
  const bool is_json = form.json && Json::accept(text);  // A number may be too large to parse.
  Json result{{"file", name},
              {"answer", is_json ? Json::parse(text) : Json(text.substr(start))},
              {"finish_reason", name_of(completion.finish_reason)},
              {"error", nullptr}};
  if (!completion.reasoning.empty()) result["reasoning"] = completion.reasoning;
  if (!completion.warnings.empty()) result["warnings"] = completion.warnings;
  return result;
}

/// Asks the question of each file, and writes the results in the files' order.
class Labeller {
 public:
  Labeller(const Settings& settings, const Question& question, Console& console)
      : settings_(settings), question_(question), console_(console) {}

  void run() && {
    files_ = files_to_ask(settings_, question_, console_);
    total_ = files_.size();
    if (const auto& path = settings_.command.output) {
      std::vector<std::string> keys(total_);
      std::ranges::transform(files_, keys.begin(), &FileToAsk::key);
      output_.emplace(*path, std::move(keys), kEachResults);
    }
    const auto model = std::make_shared<const Model>(settings_.model);
    // A bad schema would fail every file.
    model->grammars.compile({.text = settings_.sampling.structured_outputs});
    runner_.emplace(model, settings_.engine, plan_memory(*model, settings_.engine));
    console_.warn(runner_->memory().warnings);
    if (output_) resume(model->fingerprint().hex());

    stopwatch_ = {};
    show_progress();
    for_each_in_parallel(files_.size(), kFilesAtOnce, stop_, [&](std::size_t i) { ask(i); });
    if (output_) output_->put_in_order();
    const std::string tally = fmt::format("{} of {} files were answered and {} failed",
                                          total_ - failed_, total_, failed_);
    if (failed_ == total_) throw Error(tally);
    console_.note(tally);
  }

 private:
  /// Keeps the earlier results whose model and media are unchanged, and leaves the other files.
  void resume(std::string model) {
    model_digest_ = std::move(model);
    std::erase_if(files_, [&](const FileToAsk& file) {
      const std::optional<batch::Provenance> earlier = output_->provenance_of(file.key);
      if (!earlier) return false;
      console_.status("Checking " + net::shown_name(file.word));
      const bool holds = earlier->model == model_digest_ && is_unchanged(file, earlier->media);
      if (!holds) output_->reject(file.key);
      return holds;
    });
    if (output_->clear_others()) {
      console_.note("note: results for other files, questions or settings were moved to " +
                    output_->aside_path().string());
    }
    if (const std::size_t done = total_ - files_.size(); done > 0) {
      console_.note(fmt::format("Resuming: {} of {} files are done", done, total_));
    }
  }

  bool is_unchanged(const FileToAsk& file, const std::string& digest) try {
    return link_of(open_named(file.word, settings_.media, console_))->source->digest().hex() ==
           digest;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnavailable) return false;
    console_.note(fmt::format("warning: an answer is kept unchecked: {}", error.what()));
    return true;
  }

  void ask(std::size_t index) {
    const auto& [word, name, key] = files_[index];
    batch::Provenance provenance{model_digest_, ""};
    Json result;
    try {
      const Media media = open_named(word, settings_.media, console_);
      if (output_) provenance.media = link_of(media)->source->digest().hex();
      std::vector<PromptPlan> plans;
      plans.emplace_back(runner_->model(), request_of(settings_, {media}, question_.text));
      const RequestOptions options{.has_live_reader = false, .stop = stop_.get_token()};
      const auto answers = complete(*runner_, std::move(plans), settings_.sampling, 1, options);
      result = result_of(name, answers.front(), settings_);
    } catch (const Error& error) {
      result = {{"file", name},
                {"answer", nullptr},
                {"finish_reason", nullptr},
                {"error", error.diagnostic().text(options::spell_as_flag)}};
    }
    record(index, std::move(result), provenance);
  }

  void record(std::size_t index, Json result, const batch::Provenance& provenance) {
    const std::scoped_lock lock(mutex_);
    if (const Json& error = result["error"]; !error.is_null()) {
      ++failed_;
      const std::string name = net::shown_name(files_[index].word);
      const std::string cause = error;
      console_.note(cause.starts_with(name) ? cause : fmt::format("{}: {}", name, cause));
    }
    if (output_) {
      output_->add(files_[index].key, std::move(result), provenance);
    } else {
      unprinted_[index] = openai::dump(result) + "\n";
      while (const auto next = unprinted_.extract(printed_)) {
        console_.print(next.mapped());
        ++printed_;
      }
    }
    ++done_;
    show_progress();
  }

  void show_progress() {
    const std::size_t left = files_.size() - done_;
    const auto count = static_cast<std::int64_t>(total_ - left);
    console_.status(fmt::format(
        "{} {} of {} files, {} failed{}", progress_bar(count, static_cast<std::int64_t>(total_)),
        count, total_, failed_,
        done_ > 0 ? fmt::format(", about {} left", roughly(stopwatch_.elapsed() / done_ * left))
                  : ""));
  }

  const Settings& settings_;
  const Question& question_;
  Console& console_;
  std::vector<FileToAsk> files_;  // Those that have no result yet.
  std::size_t total_ = 0;
  std::optional<batch::OutputFile> output_;
  std::string model_digest_;
  std::optional<Runner> runner_;
  std::stop_source stop_;
  Stopwatch stopwatch_;

  std::mutex mutex_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  std::size_t printed_ = 0;
  std::map<std::size_t, std::string> unprinted_;
};

}  // namespace

void ask_each(Settings settings, const Question& question, Console& console) {
  settings.model.on_progress = console.progress_listener();
  // No two files have anything to share.
  settings.engine.max_num_seqs = kFilesAtOnce;
  settings.engine.enable_prefix_caching = false;
  settings.engine.encoder_cache_bytes = 0;
  console.warn(settings.warnings);
  Labeller(settings, question, console).run();
}

}  // namespace stillframe::cli
