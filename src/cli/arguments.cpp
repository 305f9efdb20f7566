#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/file.h"
#include "engine/media_item.h"
#include "openai/media_kwargs.h"
#include "prune/registry.h"

namespace stillframe::cli {
namespace {

constexpr int kDefaultMaxTokens = 1024;

CLI::Validator number_that_is(const std::string& wanted, bool (*holds)(double)) {
  return {[=](const std::string& text) {
            char* end = nullptr;
            const double value = std::strtod(text.c_str(), &end);
            return !text.empty() && *end == '\0' && std::isfinite(value) && holds(value)
                       ? ""
                       : fmt::format("must be a number {}, not {}", wanted, text);
          },
          ""};
}

CLI::Validator positive() {
  return number_that_is("above 0", [](double value) { return value > 0; });
}

CLI::Validator not_negative() {
  return number_that_is("from 0 up", [](double value) { return value >= 0; });
}

CLI::Validator share() {
  return number_that_is("in [0, 1)", [](double value) { return value >= 0 && value < 1; });
}

std::string methods(MediaKind kind, std::string_view usual) {
  return fmt::format("{}; by default {}", fmt::join(pruner_names(kind), ", "), usual);
}

/// Applies the flags for one kind of media over what the JSON chose.
void set_pruning(const PruningOptions& flags, PruningOptions& pruning) {
  pruning.rate = flags.rate;
  if (flags.method) pruning.method = flags.method;
}

/// Of a method or a rate that will have no effect. The options have been checked.
void warn_of_idle_pruning(const MediaOptions& options, std::vector<std::string>& warnings) {
  for (const auto& [kind, own, other] :
       {std::tuple{MediaKind::kVideo, options.video_pruning, options.image_pruning},
        {MediaKind::kImage, options.image_pruning, options.video_pruning}}) {
    if (!own.method || own.method == "none") continue;
    const bool needs_rate = find_pruner(*own.method, kind)->traits().needs_rate;
    // pruner_strategy names a method for both kinds, and a rate for either puts it to use.
    const bool has_rate = own.rate > 0 || (other.method == own.method && other.rate > 0);
    if (needs_rate == has_rate) continue;
    warnings.push_back(
        fmt::format("the {} pruning method '{}' {}", kind == MediaKind::kVideo ? "video" : "image",
                    *own.method, needs_rate ? "does nothing without a rate" : "ignores the rate"));
  }
}

/// The flags that every command takes.
class CommonFlags {
 public:
  CommonFlags(CLI::App& command, CommonArguments& arguments) : arguments_(arguments) {
    ModelOptions& model = arguments.model;
    command.add_flag("--json", arguments.json, "Print the result as JSON");

    command.option_defaults()->group("Model");
    command.add_option("--model", model.model, "A Hugging Face name, or a folder")
        ->capture_default_str();
    command.add_option("--revision", model.revision, "A branch, tag or commit on the hub");
    command.add_option("--max-model-len", model.max_model_len, "A shorter context, in tokens")
        ->check(positive());

    command.option_defaults()->group("Media");
    command.add_option("--fps", fps_, "Frames to sample for each second of video")
        ->check(positive());
    command.add_option("--num-frames", num_frames_, "The most frames to sample from a video")
        ->check(positive());
    command.add_option("--media-io-kwargs", media_io_, R"({"video": {"fps": F, "num_frames": N}})")
        ->type_name("JSON");
    command
        .add_option("--mm-processor-kwargs", processor_,
                    R"({"max_pixels": N} for Qwen, {"do_image_splitting": false} for SmolVLM2)")
        ->type_name("JSON");

    command.option_defaults()->group("Pruning");
    command.add_option("--video-pruning-rate", video_pruning_.rate, "The share of tokens to drop")
        ->check(share());
    command.add_option("--video-pruning-method", video_pruning_.method,
                       methods(MediaKind::kVideo, "evs"));
    command.add_option("--image-pruning-rate", image_pruning_.rate, "The share of tokens to drop")
        ->check(share());
    command.add_option("--image-pruning-method", image_pruning_.method,
                       methods(MediaKind::kImage, "diversity"));
  }

  void finish() const {
    try {
      auto [options, warnings] =
          openai::parse_media_kwargs(Config::parse(media_io_, "--media-io-kwargs"),
                                     Config::parse(processor_, "--mm-processor-kwargs"));
      if (fps_) options.fps = fps_;
      if (num_frames_) options.num_frames = num_frames_;
      set_pruning(video_pruning_, options.video_pruning);
      set_pruning(image_pruning_, options.image_pruning);
      check_media_options(options);
      warn_of_idle_pruning(options, warnings);
      arguments_.media = options;
      arguments_.warnings = std::move(warnings);
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  }

 private:
  CommonArguments& arguments_;
  std::optional<double> fps_;
  std::optional<int> num_frames_;
  PruningOptions video_pruning_;
  PruningOptions image_pruning_;
  std::string media_io_ = "{}";
  std::string processor_ = "{}";
};

/// Whether a user forgot the question, and the last word is a file, even a mistyped one.
bool is_file_name(const std::string& word) {
  const std::string extension = std::filesystem::path(word).extension();
  const bool has_extension = (extension.size() == 4 || extension.size() == 5) &&
                             std::all_of(extension.begin() + 1, extension.end(),
                                         [](unsigned char c) { return std::isalnum(c); });
  std::error_code ignored;
  return std::filesystem::is_regular_file(word, ignored) ||
         (has_extension && word.find(' ') == std::string::npos);
}

class AskFlags {
 public:
  explicit AskFlags(CLI::App& command) : common_(command, arguments_) {
    command.option_defaults()->group("Model");
    command.add_option("--chat-template", chat_template_, "A Jinja file, or the template itself");

    command.option_defaults()->group("Answer");
    SamplingOptions& sampling = arguments_.sampling;
    sampling.max_tokens = kDefaultMaxTokens;
    command.add_option("--max-tokens", sampling.max_tokens, "The longest answer")
        ->default_str(std::to_string(kDefaultMaxTokens))
        ->check(positive());
    command.add_option("--temperature", sampling.temperature, "0 takes the likeliest token")
        ->capture_default_str()
        ->check(not_negative());
    command.add_option("--seed", sampling.seed, "Makes sampling repeatable");
    command
        .add_option("--top-logprobs", top_logprobs_, "With --json, the likeliest N at each step")
        ->check(not_negative());

    command.option_defaults()->group("Engine");
    EngineOptions& engine = arguments_.engine;
    command.add_option("--device", engine.device, "reference is plain loops")
        ->check(CLI::IsMember({"auto", "cpu", "reference"}));
    command.add_option("--load-format", load_format_, "dummy is random weights, for benchmarks")
        ->check(CLI::IsMember({"auto", "safetensors", "dummy"}));
    command.add_option("--threads", engine.threads, "By default, the cores allowed")
        ->check(positive());
    command.add_option("--quantization", quantization_, "By default int8; none is float32")
        ->check(CLI::IsMember({"int8", "none"}));
    command.add_option("--dtype", dtype_, "Naming a type makes none the default quantization")
        ->check(CLI::IsMember({"auto", "float32", "float", "float16", "half", "bfloat16"}));
    command
        .add_option("--max-num-batched-tokens", engine.max_num_batched_tokens, "Tokens to a step")
        ->capture_default_str()
        ->check(positive());
  }

  AskArguments finish(const std::vector<std::string>& words, bool is_literal) {
    common_.finish();
    if (words.empty()) throw UsageError("give a question, after any files");
    arguments_.files.assign(words.size() - 1, {});
    for (std::size_t i = 0; i + 1 < words.size(); ++i) arguments_.files[i].path = words[i];
    arguments_.question = words.back();
    if (!is_literal && is_file_name(arguments_.question)) {
      throw UsageError(arguments_.question +
                       " looks like a file; put a question after it, or -- before it");
    }

    const bool quantized = quantization_ ? quantization_ == "int8" : dtype_ == "auto";
    arguments_.engine.quantization = quantized ? Quantization::kInt8 : Quantization::kNone;
    if (load_format_ == "dummy") arguments_.engine.load_format = LoadFormat::kDummy;
    if (top_logprobs_ && !arguments_.json) {
      arguments_.warnings.emplace_back("--top-logprobs shows only with --json");
    }
    arguments_.logprobs = top_logprobs_.has_value();
    arguments_.sampling.top_logprobs = top_logprobs_.value_or(0);
    if (chat_template_) {
      const bool is_source = chat_template_->find('{') != std::string::npos;
      arguments_.model.chat_template = is_source ? *chat_template_ : read_file(*chat_template_);
    }
    return arguments_;
  }

 private:
  AskArguments arguments_;
  CommonFlags common_;
  std::optional<std::string> chat_template_;
  std::optional<int> top_logprobs_;
  std::optional<std::string> quantization_;
  std::string load_format_ = "auto";
  std::string dtype_ = "auto";
};

class InspectFlags {
 public:
  explicit InspectFlags(CLI::App& command) : common_(command, arguments_) {
    command.option_defaults()->group("Options");
    command.add_option("--save-frames", save_frames_, "Save what the model sees as PNG files")
        ->type_name("FOLDER");
  }

  InspectArguments finish(const std::vector<std::string>& words) {
    common_.finish();
    if (words.size() != 1) throw UsageError("give one image or video");
    arguments_.file = {words.front()};
    if (save_frames_) arguments_.save_frames = *save_frames_;
    return arguments_;
  }

 private:
  InspectArguments arguments_;
  CommonFlags common_;
  std::optional<std::string> save_frames_;
};

/// A command's files and question. They are not CLI11 positionals, because it would read a question
/// in brackets as a list.
std::vector<std::string> words_of(const CLI::App& command, std::span<const char* const> literal) {
  std::vector<std::string> words = command.remaining();
  for (const std::string& word : words) {
    if (word.starts_with('-')) throw UsageError(word + " is not an option of this command");
  }
  words.insert(words.end(), literal.begin(), literal.end());
  return words;
}

/// Shows those words in the help.
class UsageFormatter final : public CLI::Formatter {
 public:
  explicit UsageFormatter(std::string words) : words_(std::move(words)) {}

  std::string make_usage(const CLI::App* /*command*/, std::string name) const override {
    return fmt::format("Usage: {} [OPTIONS] {}\n", name, words_);
  }

 private:
  std::string words_;
};

}  // namespace

Command parse_command_line(std::span<const char* const> argv) {
  CLI::App app("Answers questions about videos and images.", "stillframe");
  app.set_version_flag("--version", "stillframe " STILLFRAME_VERSION);
  app.require_subcommand(0, 1);
  CLI::App& ask = *app.add_subcommand("ask", "Answer a question about images and videos");
  CLI::App& inspect = *app.add_subcommand("inspect", "Show what the model would see, and its cost");
  ask.formatter(std::make_shared<UsageFormatter>("[FILE...] QUESTION"));
  inspect.formatter(std::make_shared<UsageFormatter>("FILE"));
  AskFlags ask_flags(*ask.allow_extras());
  InspectFlags inspect_flags(*inspect.allow_extras());

  const auto dashes = std::ranges::find(argv, std::string_view("--"));
  const std::span literal(dashes == argv.end() ? dashes : dashes + 1, argv.end());
  try {
    app.parse(static_cast<int>(dashes - argv.begin()), argv.data());
  } catch (const CLI::CallForHelp&) {
    return Information{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return Information{fmt::format("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (ask) return ask_flags.finish(words_of(ask, literal), !literal.empty());
  if (inspect) return inspect_flags.finish(words_of(inspect, literal));
  throw UsageError("give a command: ask or inspect");
}

}  // namespace stillframe::cli
