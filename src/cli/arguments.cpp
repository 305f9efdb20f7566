#include "cli/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/error.h"
#include "cli/completion.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "cli/inputs.h"
#include "cli/suggestion.h"
#include "cli/version.h"
#include "media/source.h"
#include "net/address_rules.h"
#include "net/url.h"
#include "options/settings.h"

namespace stillframe::cli {
namespace {

/// Whether the last word is a file, even a mistyped one, so that the question must be missing.
bool is_file_name(const std::string& word, bool takes_folders) {
  const std::string extension = std::filesystem::path(word).extension();
  const bool has_extension = (extension.size() == 4 || extension.size() == 5) &&
                             std::all_of(extension.begin() + 1, extension.end(),
                                         [](unsigned char c) { return std::isalnum(c); });
  std::error_code ignored;
  return word == "-" || std::filesystem::is_regular_file(word, ignored) ||
         std::filesystem::is_fifo(word, ignored) ||
         (takes_folders && std::filesystem::is_directory(word, ignored)) ||
         ((has_extension || net::is_url(word)) && word.find(' ') == std::string::npos);
}

/// All of it, without a byte-order mark or the white space at its end.
std::string read_standard_input() {
  constexpr std::int64_t kLongest = 64 * kMebibyte;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  if (poll(&input, 1, /*timeout=*/1000) == 0)
    std::cerr << "note: waiting for the question on standard input\n";
  std::string text;
  for (std::istreambuf_iterator<char> next(std::cin), end; next != end; ++next) {
    text += *next;
    if (std::ssize(text) > kLongest) fail("standard input: is too long for a question");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text.erase(text.find_last_not_of(" \t\r\n") + 1);
}

MediaFile file_named(const std::string& word) { return {word == "-" ? kStandardInput : word}; }

void check_overlay_file(const std::filesystem::path& overlay, std::span<const std::string> files) {
  if (files.empty()) throw UsageError("--save-overlay needs an image or a video");
  if (overlay.extension() != ".png")
    throw UsageError("--save-overlay needs a name that ends in .png");
  for (const std::string& file : files) {
    if (std::error_code ignored; equivalent(file_named(file).path, overlay, ignored)) {
      throw UsageError("--save-overlay would write over " + file);
    }
  }
}

/// The last word, or else what is piped in. With "-" in its place, that may be typed too.
Question question_of(const CommandLine& line) {
  Question question{line.words, "", line.flags.contains("top_logprobs")};
  std::vector<std::string>& files = question.files;
  if (!files.empty() &&
      (line.ends_literally || !is_file_name(files.back(), line.flags.contains("each")))) {
    question.text = std::move(files.back());
    files.pop_back();
    return question;
  }
  const bool asks_for_input = files.size() > 1 && files.back() == "-";
  if (asks_for_input) files.pop_back();
  if (std::ranges::count(files, "-") == 0 && (asks_for_input || isatty(STDIN_FILENO) == 0)) {
    question.text = read_standard_input();
  }
  if (!question.text.empty()) return question;
  if (files.empty() || asks_for_input) throw UsageError("give a question, after any files");
  throw UsageError(net::shown_name(files.back()) +
                   " looks like a file; put a question after it, or -- before it");
}

void check_each(const Settings& settings, const Question& question) {
  if (question.files.empty()) throw UsageError("--each needs files or a folder");
  if (std::ranges::count(question.files, "-") > 0) throw UsageError("--each cannot read a pipe");
  if (settings.command.overlay_file) throw UsageError("--each saves no overlay");
  if (question.wants_logprobs) throw UsageError("--each reports no log-probabilities");
}

Command ask_command(Settings settings, const CommandLine& line) {
  Question question = question_of(line);
  if (settings.command.asks_each) {
    check_each(settings, question);
    return std::bind_front(ask_each, std::move(settings), std::move(question));
  }
  if (settings.command.output) throw UsageError("--output-file needs --each");
  if (std::ranges::count(question.files, kStandardInput,
                         [](const std::string& word) { return file_named(word).path; }) > 1) {
    throw UsageError("standard input holds only one file");
  }
  const auto& overlay = settings.command.overlay_file;
  if (overlay) check_overlay_file(*overlay, question.files);
  settings.media.draws_overlay = overlay.has_value();
  if (question.wants_logprobs && !settings.command.json) {
    settings.warnings.emplace_back("--top-logprobs shows only with --json");
  }
  return std::bind_front(ask, std::move(settings), std::move(question));
}

Command watch_command(Settings settings, const CommandLine& line) {
  // Other users can read a process's arguments, and so a password in them, but not its environment.
  const char* const from_environment =
      line.words.empty() ? std::getenv("STILLFRAME_SOURCE") : nullptr;
  if (line.words.size() != 1 && !(from_environment && *from_environment)) {
    throw UsageError("give one file, camera or URL to watch, and each question after --when");
  }
  const std::string source = from_environment ? from_environment : line.words.front();
  // It is not repeated, since it may be an address with a password.
  if (std::error_code ignored; !net::is_url(source) && source.find(':') < source.size() &&
                               !std::filesystem::exists(source, ignored)) {
    throw UsageError("the source is no file, and a URL starts with rtsp:// or http://");
  }
  if (const auto& report = settings.command.report; report && report->extension() != ".html") {
    throw UsageError("--report needs a name that ends in .html");
  }
  if (const auto& url = settings.command.webhook;
      url && !(net::is_http(*url) && net::host_of(*url))) {
    throw UsageError("--webhook needs an http or https URL");
  }
  return std::bind_front(watch, std::move(settings), source);
}

void add_api_key_from_environment(std::vector<std::string>& keys) {
  if (const char* key = std::getenv("VLLM_API_KEY"); key && *key && keys.empty()) keys = {key};
  // An unset variable in a script must not leave the server open.
  if (std::ranges::count(keys, "") > 0) throw UsageError("--api-key is empty");
}

Command printing(std::string text) {
  return [text = std::move(text)](Console& console) { console.print(text); };
}

Command command_of(options::Door door, Settings settings, const CommandLine& line) {
  // A bad entry is wrong usage, so it is refused here and not once the model has loaded.
  [[maybe_unused]] const net::AddressRules checked(settings.service.access.domains);
  switch (door) {
    case options::kAsk:
      return ask_command(std::move(settings), line);
    case options::kWatch:
      return watch_command(std::move(settings), line);
    case options::kChat:
      if (std::ranges::count(line.words, "-") > 0)
        throw UsageError("chat reads its questions from standard input, and so no file");
      if (!line.words.empty() && !is_file_name(line.words.back(), /*takes_folders=*/true) &&
          line.words.back().find(' ') != std::string::npos) {
        throw UsageError("chat takes only files, and then reads its questions line by line");
      }
      return std::bind_front(chat, settings, line.words);
    case options::kModels:
      if (!line.words.empty()) throw UsageError("models takes no names");
      return std::bind_front(models, settings);
    case options::kCompletion:
      if (auto script = completion_script(line.words.size() == 1 ? line.words.front() : "")) {
        return printing(*std::move(script));
      }
      throw UsageError("name one shell: bash, zsh or fish");
    case options::kInspect:
      if (line.words.size() != 1) throw UsageError("give one image or video");
      refuse_url(line.words.front(), "a file; download it, or pipe it in");
      return std::bind_front(inspect, settings, file_named(line.words.front()));
    case options::kServe:
      add_api_key_from_environment(settings.server.api_keys);
      return std::bind_front(serve, settings);
    case options::kPlan:
      return std::bind_front(plan, settings);
    case options::kRunBatch:
      if (!settings.command.input) throw UsageError("--input-file is required");
      if (!settings.command.output) throw UsageError("--output-file is required");
      return std::bind_front(run_batch, settings);
    default:
      if (!line.words.empty()) throw UsageError("name a platform with --check");
      return std::bind_front(platforms, settings);
  }
}

CommandLine split(std::span<const char* const> arguments, options::Door door) try {
  CommandLine line = split_command_line(arguments, door);
  const bool takes_model = (door & (options::kServe | options::kPlan | options::kRunBatch)) != 0;
  if (takes_model && line.words.size() > 1) {
    fail("give one model, not {} and {}", line.words[0], line.words[1]);
  }
  if (takes_model && !line.words.empty()) line.flags["model"] = line.words.front();
  return line;
} catch (const Error& error) {
  throw UsageError(error.what());
}

/// A bad value of a flag is wrong usage, but a file that cannot be read is not.
[[noreturn]] void rethrow_as_usage_error(const Error& error) {
  const Diagnostic& diagnostic = error.diagnostic();
  if (diagnostic.part.empty() && diagnostic.option.empty()) throw error;
  throw UsageError(diagnostic.text(options::spell_as_flag));
}

Command parse_command(const CommandInfo& info, std::span<const char* const> arguments) try {
  const CommandLine line = split(arguments, info.door);
  if (line.asks_for_help) return printing(help_of(info));
  const Settings settings = options::configure(line.flags, info.door);
  return
      [run = command_of(info.door, settings, line), ignored = settings.ignored](Console& console) {
        if (!ignored.empty()) {
          console.note(fmt::format("note: these flags of vLLM's have no effect here: {}",
                                   fmt::join(ignored, ", ")));
        }
        run(console);
      };
} catch (const Error& error) {
  rethrow_as_usage_error(error);
}

}  // namespace

Command parse_command_line(std::span<const char* const> argv) {
  const std::string_view name = argv.size() > 1 ? argv[1] : "";
  if (name == "-h" || name == "--help") return printing(overview());
  if (name == "--version") return printing(version_report());
  if (name == "reference")
    return printing(reference());  // For docs/reference.md, so not in --help.
  const auto found = std::ranges::find(all_commands(), name, &CommandInfo::name);
  if (found == all_commands().end()) {
    std::vector<std::string> names;
    for (const CommandInfo& command : all_commands()) names.emplace_back(command.name);
    throw UsageError(fmt::format("give a command first: {}{}", fmt::join(names, ", "),
                                 suggestion_for(name, names)));
  }
  return parse_command(*found, argv.subspan(2));
}

}  // namespace stillframe::cli
