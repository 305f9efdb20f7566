#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/flags/checks.h"
#include "cli/flags/excerpt_flags.h"
#include "cli/flags/groups.h"
#include "cli/flags/vllm_flags.h"
#include "media/source.h"

namespace stillframe::cli {
namespace {

constexpr int kDefaultMaxTokens = 1024;

/// What is left of a command line once its flags have been read.
struct Remains {
  std::vector<std::string> words;
  bool ends_literally;  ///< Whether the last word stood after "--".
  std::vector<std::string> ignored_flags;
};

template <class Arguments>
Command command_of(void (*run)(Arguments, Console&), Arguments arguments, const Remains& remains) {
  std::ranges::copy(remains.ignored_flags, std::back_inserter(arguments.ignored_flags));
  return [run, arguments = std::move(arguments)](Console& console) {
    if (!arguments.ignored_flags.empty()) {
      console.note(fmt::format("note: these flags of vLLM's have no effect here: {}",
                               fmt::join(arguments.ignored_flags, ", ")));
    }
    run(arguments, console);
  };
}

void add_json_flag(CLI::App& command, CommonArguments& arguments) {
  command.add_flag("--json", arguments.json, "Print the result as JSON")->group("Options");
}

/// Whether a user forgot the question, and the last word is a file, even a mistyped one.
bool is_file_name(const std::string& word) {
  const std::string extension = std::filesystem::path(word).extension();
  const bool has_extension = (extension.size() == 4 || extension.size() == 5) &&
                             std::all_of(extension.begin() + 1, extension.end(),
                                         [](unsigned char c) { return std::isalnum(c); });
  std::error_code ignored;
  return word == "-" || std::filesystem::is_regular_file(word, ignored) ||
         std::filesystem::is_fifo(word, ignored) ||
         (has_extension && word.find(' ') == std::string::npos);
}

MediaFile file_named(const std::string& word) { return {word == "-" ? kStandardInput : word}; }

class AskFlags {
 public:
  explicit AskFlags(CLI::App& command)
      : common_(command, arguments_),
        excerpt_(command, arguments_.media),
        engine_(command, arguments_.engine) {
    add_json_flag(command, arguments_);
    command
        .add_option("--save-overlay", arguments_.overlay_file, "Show what was reused and pruned")
        ->type_name("FILE.png")
        ->group("Reuse and pruning");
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
  }

  Command finish(const Remains& remains) {
    const std::vector<std::string>& words = remains.words;
    common_.finish();
    excerpt_.finish();
    engine_.finish();
    if (words.empty()) throw UsageError("give a question, after any files");
    std::transform(words.begin(), words.end() - 1, std::back_inserter(arguments_.files),
                   file_named);
    if (std::ranges::count(arguments_.files, kStandardInput, &MediaFile::path) > 1) {
      throw UsageError("standard input holds only one file");
    }
    arguments_.question = words.back();
    if (!remains.ends_literally && is_file_name(arguments_.question)) {
      throw UsageError(arguments_.question +
                       " looks like a file; put a question after it, or -- before it");
    }

    arguments_.media.draws_overlay = arguments_.overlay_file.has_value();
    if (arguments_.overlay_file && arguments_.files.empty()) {
      throw UsageError("--save-overlay needs an image or a video");
    }
    if (arguments_.overlay_file &&
        std::filesystem::path(*arguments_.overlay_file).extension() != ".png") {
      throw UsageError("--save-overlay needs a name that ends in .png");
    }
    for (const MediaFile& file : arguments_.files) {
      if (std::error_code ignored;
          equivalent(file.path, arguments_.overlay_file.value_or(""), ignored)) {
        throw UsageError("--save-overlay would write over " + file.path.string());
      }
    }
    if (top_logprobs_ && !arguments_.json) {
      arguments_.warnings.emplace_back("--top-logprobs shows only with --json");
    }
    arguments_.logprobs = top_logprobs_.has_value();
    arguments_.sampling.top_logprobs = top_logprobs_.value_or(0);
    return command_of(ask, arguments_, remains);
  }

 private:
  AskArguments arguments_;
  CommonFlags common_;
  ExcerptFlags excerpt_;
  EngineFlags engine_;
  std::optional<int> top_logprobs_;
};

class InspectFlags {
 public:
  explicit InspectFlags(CLI::App& command)
      : common_(command, arguments_), excerpt_(command, arguments_.media) {
    add_json_flag(command, arguments_);
    command.option_defaults()->group("Options");
    command.add_option("--save-frames", save_frames_, "Save what the model sees as PNG files")
        ->type_name("FOLDER");
  }

  Command finish(const Remains& remains) {
    const std::vector<std::string>& words = remains.words;
    common_.finish();
    excerpt_.finish();
    if (words.size() != 1) throw UsageError("give one image or video");
    arguments_.file = file_named(words.front());
    if (save_frames_) arguments_.save_frames = *save_frames_;
    return command_of(inspect, arguments_, remains);
  }

 private:
  InspectArguments arguments_;
  CommonFlags common_;
  ExcerptFlags excerpt_;
  std::optional<std::string> save_frames_;
};

/// Of `serve`, and of `plan`, which takes the same line.
class ServeFlags {
 public:
  ServeFlags(CLI::App& command, void (*run)(ServeArguments, Console&))
      : run_(run), listening_(command, arguments_), service_(command, arguments_) {
    if (run == plan) add_json_flag(command, arguments_);
  }

  Command finish(const Remains& remains) {
    listening_.finish();
    service_.finish(remains.words);
    return command_of(run_, arguments_, remains);
  }

 private:
  void (*run_)(ServeArguments, Console&);
  ServeArguments arguments_;
  ListeningFlags listening_;
  ServiceFlags service_;
};

class BatchFlags {
 public:
  explicit BatchFlags(CLI::App& command)
      : service_(command, arguments_), pruner_plugins_(command.get_option("--pruner-plugin")) {
    command.option_defaults()->group("Options");
    command.add_option("-i,--input-file", input_, "Requests, one to a line")->required();
    command.add_option("-o,--output-file", output_, "Results; a second run resumes")->required();
  }

  Command finish(const Remains& remains) {
    service_.finish(remains.words);
    arguments_.input = input_;
    arguments_.output = output_;
    arguments_.pruner_plugins = pruner_plugins_->results();
    return command_of(run_batch, arguments_, remains);
  }

 private:
  BatchArguments arguments_;
  ServiceFlags service_;
  const CLI::Option* pruner_plugins_;
  std::string input_;
  std::string output_;
};

class PlatformsFlags {
 public:
  explicit PlatformsFlags(CLI::App& command) {
    command.add_option("--check", arguments_.check, "Compare every operation with the reference")
        ->type_name("NAME");
    add_platform_plugin_flag(command, arguments_.engine);
    command.add_flag("--json", arguments_.json, "Print the result as JSON");
  }

  Command finish(const Remains& remains) const {
    if (!remains.words.empty()) throw UsageError("name a platform with --check");
    return [arguments = arguments_](Console& console) { platforms(arguments, console); };
  }

 private:
  PlatformsArguments arguments_;
};

/// A command's files and question. They are not CLI11 positionals, because it would read a question
/// in brackets as a list.
std::vector<std::string> words_of(const CLI::App& command, std::span<const char* const> literal) {
  std::vector<std::string> words = command.remaining();
  for (const std::string& word : words) {
    if (word.starts_with('-') && word != "-") {
      throw UsageError(word + " is not an option of this command");
    }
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

Command printing(std::string text) {
  return [text = std::move(text)](Console& console) { console.print(text); };
}

}  // namespace

Command parse_command_line(std::span<const char* const> argv) {
  CLI::App app("Answers questions about videos and images.", "stillframe");
  app.set_version_flag("--version", "stillframe " STILLFRAME_VERSION);
  app.require_subcommand(0, 1);
  const auto add = [&](const char* name, const char* words, const char* help) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help)->allow_extras();
    return *command.formatter(std::make_shared<UsageFormatter>(words));
  };
  AskFlags ask_flags(add("ask", "[FILE...] QUESTION", "Answer a question about images and videos"));
  InspectFlags inspect_flags(add("inspect", "FILE", "Show what the model would see, and its cost"));
  ServeFlags serve_flags(add("serve", "[MODEL]", "Run an OpenAI-compatible server"), serve);
  BatchFlags batch_flags(add("run-batch", "-i IN -o OUT", "Answer an OpenAI batch file"));
  ServeFlags plan_flags(add("plan", "[MODEL]", "Explain the memory that serve would use"), plan);
  PlatformsFlags platforms_flags(
      add("platforms", "", "List the devices and plugins, or check one"));

  const auto dashes = std::ranges::find(argv, std::string_view("--"));
  const std::span literal(dashes == argv.end() ? dashes : dashes + 1, argv.end());
  auto [words, ignored] = translate_vllm_flags({argv.begin() + 1, dashes});
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes them from the back.
  } catch (const CLI::CallForHelp&) {
    return printing(app.help());
  } catch (const CLI::CallForVersion& version) {
    return printing(fmt::format("{}\n", version.what()));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (app.get_subcommands().empty()) {
    throw UsageError("give a command: ask, inspect, serve, run-batch, plan or platforms");
  }
  const CLI::App& command = *app.get_subcommands().front();
  const Remains remains{words_of(command, literal), !literal.empty(), std::move(ignored)};
  const std::string& name = command.get_name();
  if (name == "ask") return ask_flags.finish(remains);
  if (name == "inspect") return inspect_flags.finish(remains);
  if (name == "run-batch") return batch_flags.finish(remains);
  if (name == "platforms") return platforms_flags.finish(remains);
  return (name == "serve" ? serve_flags : plan_flags).finish(remains);
}

ServiceArguments parse_service_flags(std::span<const char* const> flags) {
  CLI::App command;
  command.allow_extras()->set_help_flag();
  ServiceArguments arguments;
  const ServiceFlags service(command, arguments);
  auto [words, ignored] = translate_vllm_flags(flags);
  try {
    command.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  service.finish(words_of(command, {}));
  return arguments;
}

}  // namespace stillframe::cli
