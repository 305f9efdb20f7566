#include "cli/help.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

#include "base/error.h"
#include "options/spelling.h"
#include "options/table.h"
#include "options/vllm.h"

namespace stillframe::cli {
namespace {

using options::Option;
using options::Syntax;

constexpr auto kCommands = std::to_array<CommandInfo>({
    {"ask", options::kAsk, "[FILE...] QUESTION", "Answer a question about videos and images.",
     "stillframe ask clip.mp4 \"What happens?\"\n"
     "stillframe ask before.jpg after.jpg \"What changed?\"\n"
     "stillframe ask door.mp4 \"Who comes in?\" --start 1:30 --end 2:00 --video-reuse\n"
     "stillframe ask https://example.com/cat.jpg \"Is it asleep?\" --choice yes --choice no\n"
     "stillframe ask clips --each --schema label.json -o labels.jsonl < question.txt\n"},
    {"watch", options::kWatch, "SOURCE",
     "Report when something happens in a recording or on a live camera.",
     "stillframe watch day.mp4 --when \"Is there a person?\" --report day.html\n"
     "stillframe watch rtsp://camera/stream --when \"Is there a van?\" --webhook URL\n"
     "stillframe watch /dev/video0 --describe \"What happens?\" --json\n"},
    {"chat", options::kChat, "[FILE...]", "Go on asking about the same videos and images.",
     "stillframe chat clip.mp4\n"
     "stillframe chat clip.mp4 --system \"Answer in one sentence.\"\n"},
    {"inspect", options::kInspect, "FILE",
     "Show what the model would see of a file, and its cost in tokens.",
     "stillframe inspect clip.mp4\n"
     "stillframe inspect clip.mp4 --num-frames 8 --save-frames frames\n"},
    {"serve", options::kServe, "[MODEL]", "Run a server with the OpenAI API.",
     "stillframe serve\n"
     "stillframe serve Qwen/Qwen2.5-VL-3B-Instruct --max-model-len 16K\n"
     "stillframe serve --host 0.0.0.0 --api-key SECRET\n"},
    {"run-batch", options::kRunBatch, "-i FILE -o FILE [MODEL]",
     "Answer the requests in an OpenAI batch file.",
     "stillframe run-batch -i requests.jsonl -o results.jsonl\n"
     "stillframe run-batch -i in.jsonl -o out.jsonl --allowed-local-media-path clips\n"},
    {"plan", options::kPlan, "[MODEL]", "Show how a server with these flags would use memory.",
     "stillframe plan\n"
     "stillframe plan Qwen/Qwen2.5-VL-3B-Instruct --max-memory 12GiB\n"},
    {"models", options::kModels, "", "List the models that have been downloaded.",
     "stillframe models\n"},
    {"platforms", options::kPlatforms, "", "List the devices and their plugins, or check one.",
     "stillframe platforms\n"
     "stillframe platforms --check cpu\n"},
    {"completion", options::kCompletion, "SHELL",
     "Print the script for completion in bash, zsh or fish.",
     "source <(stillframe completion bash)\n"
     "stillframe completion fish > ~/.config/fish/completions/stillframe.fish\n"},
});

constexpr auto kGroupsInOrder = std::to_array<std::string_view>(
    {"Request", "Input and output", "Server", options::kWatchGroup, "Model", "Answer", "Sampling",
     "Media", "Picture size", "Reuse and pruning", "Device", "Memory", "Scheduling", "Requests",
     "Limits on requests"});

constexpr std::string_view kValueSyntax =
    "A TIME is seconds, MM:SS or HH:MM:SS. A SIZE or TOKENS may have a unit: 4GiB, 32K.";

/// Calls `visit` with each group's name and its options that `is_wanted`, unless there are none.
template <class Filter, class Visit>
void for_each_group(const options::Table& table, Filter is_wanted, Visit visit) {
  for (const Option& option : table) {
    expect(std::ranges::count(kGroupsInOrder, option.group) == 1, "a known group of options");
  }
  for (const std::string_view group : kGroupsInOrder) {
    options::Table members;
    std::ranges::copy_if(table, std::back_inserter(members), [&](const Option& option) {
      return option.group == group && is_wanted(option);
    });
    if (!members.empty()) visit(group, members);
  }
}

/// What stands for the value after a flag.
std::string placeholder_of(const Option& option) {
  if (option.syntax == Syntax::kSize) return "SIZE";
  if (option.syntax == Syntax::kTokens) return "TOKENS";
  if (option.syntax == Syntax::kTime) return "TIME";
  if (option.syntax == Syntax::kJsonObject || option.syntax == Syntax::kJsonList) return "JSON";
  if (std::holds_alternative<std::chrono::seconds*>(option.field)) return "SECONDS";
  if (!option.choices.empty()) return std::string(option.choices);
  const bool takes_many = option.is_list() && option.syntax != Syntax::kRepeated;
  if (!option.value_name.empty()) return std::string(option.value_name) + (takes_many ? "..." : "");
  return option.is_integer() ? "N" : "NUMBER";
}

std::string usage_of(const Option& option) {
  const std::string flag = options::flag_of(option.name);
  if (option.is_switch()) {
    return option.value_text() == "true" ? flag + ", --no-" + flag.substr(2) : flag;
  }
  return fmt::format("{}{}{} {}", option.short_flag, option.short_flag.empty() ? "" : ", ", flag,
                     placeholder_of(option));
}

std::string default_of(const Option& option) {
  if (!option.by_default.empty()) return std::string(option.by_default);
  const std::string text = option.value_text().value_or("");
  return option.syntax == Syntax::kSize && !text.empty() ? format_bytes(std::stoll(text)) : text;
}

/// The help, followed by the choices or the range.
std::string meaning_of(const Option& option) {
  std::string text(option.help);
  if (option.list_choices)
    text += fmt::format(" One of {}.", fmt::join(option.list_choices(), ", "));
  if (option.range.max != options::kInfinity && option.syntax != Syntax::kSize) {
    text += fmt::format(" Must be {}.", option.range.text());
  }
  if (option.no_limit && !option.range.text().empty()) {
    text += fmt::format(" {} lifts the limit.", *option.no_limit);
  }
  return text;
}

/// Fills lines of 100 columns with the words of `text`, to the right of `label`. `ending` stays
/// whole.
std::string help_entry(const std::string& label, const std::string& text,
                       const std::string& ending) {
  constexpr std::size_t kIndent = 33;  // Each word brings the space before it.
  constexpr std::size_t kColumns = 100;
  std::istringstream stream(text);
  std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  if (!ending.empty()) words.push_back(ending);

  std::string lines;
  std::string line = "  " + label;
  if (line.size() >= kIndent) lines = std::exchange(line, "") + "\n";
  for (const std::string& word : words) {
    if (line.size() + 1 + word.size() > kColumns) lines += std::exchange(line, "") + "\n";
    line = fmt::format("{:{}} {}", line, kIndent, word);
  }
  return lines + line + "\n";
}

/// A row of a Markdown table.
std::string table_row(std::initializer_list<std::string> cells) {
  std::string row = "|";
  for (const std::string& cell : cells) {
    row += ' ';
    for (const char letter : cell) row += letter == '|' ? "\\|" : std::string(1, letter);
    row += " |";
  }
  return row + "\n";
}

std::string places_of(const Option& option) {
  std::vector<std::string_view> places;
  for (const CommandInfo& command : kCommands) {
    if ((option.doors & command.door) != 0) places.push_back(command.name);
  }
  if ((option.doors & options::kPython) != 0) places.emplace_back("`LLM`");
  return fmt::format("{}", fmt::join(places, ", "));
}

std::string flag_tables() {
  std::string text;
  const auto is_flag = [](const Option& option) { return !places_of(option).empty(); };
  for_each_group(options::all_options(), is_flag, [&](auto group, const options::Table& members) {
    text += fmt::format("\n### {}\n\n| Flag | Meaning | Default | Taken by |\n|---|---|---|---|\n",
                        group);
    for (const Option& option : members) {
      text += table_row({"`" + usage_of(option) + "`", meaning_of(option), default_of(option),
                         places_of(option)});
    }
  });
  return text;
}

std::string names_in_request(const Option& option) {
  std::vector<std::string> names;
  for (const std::string_view field : option.request) {
    if (!field.empty()) names.push_back(fmt::format("`{}`", field));
  }
  if (!option.part_key.empty()) names.push_back(fmt::format("`{}` in a part", option.part_key));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string field_tables() {
  // A request's sampling defaults are not those of `ask`.
  SamplingOptions sampling = options::default_sampling({}, {});
  options::Table table = options::all_options();
  std::erase_if(table, [](const Option& option) { return option.group == "Sampling"; });
  std::ranges::move(options::options_of(sampling), std::back_inserter(table));

  std::string text;
  const auto is_field = [](const Option& option) { return !names_in_request(option).empty(); };
  for_each_group(table, is_field, [&](auto group, const options::Table& members) {
    text += fmt::format("\n### {} fields\n\n| Field | Meaning | Default |\n|---|---|---|\n",
                        group == "Request" ? "General" : group);
    for (const Option& option : members) {
      const bool follows_model = (option.doors & options::kGenerationConfig) != 0;
      text += table_row({names_in_request(option), meaning_of(option),
                         (follows_model ? "the model's, or " : "") + default_of(option)});
    }
  });
  return text;
}

std::string python_keywords() {
  std::vector<std::string_view> names;
  for (const Option& option : options::all_options()) {
    if ((option.doors & options::kPython) != 0) names.push_back(option.name);
  }
  std::ranges::sort(names);
  return fmt::format("`{}`", fmt::join(names, "`, `"));
}

std::string ignored_flags() {
  std::vector<std::string> flags;
  for (const options::IgnoredOption& option : options::ignored_options()) {
    flags.push_back(fmt::format("`{}{}{}`", options::flag_of(option.name),
                                option.values.empty() ? "" : " ", option.values));
  }
  return fmt::format("{}", fmt::join(flags, ", "));
}

}  // namespace

std::span<const CommandInfo> all_commands() { return kCommands; }

std::vector<std::string> flags_of(options::Door door) {
  std::vector<std::string> flags;
  for (const Option& option : options::all_options()) {
    if ((option.doors & door) != 0) flags.push_back(options::flag_of(option.name));
  }
  return flags;
}

std::string overview() {
  std::string text =
      "Stillframe answers questions about videos and images with a vision-language model.\n\n"
      "Usage: stillframe COMMAND [FLAGS]\n\nCommands:\n";
  for (const CommandInfo& command : kCommands) {
    text += fmt::format("  {:12}{}\n", command.name, command.purpose);
  }
  return text +
         "\nExample:\n  stillframe ask clip.mp4 \"What happens?\"\n\n"
         "`stillframe COMMAND --help` lists a command's flags, and `stillframe --version` gives "
         "the "
         "version.\n";
}

std::string help_of(const CommandInfo& command) {
  std::string text =
      fmt::format("{}\n\nUsage: stillframe {} [FLAGS]{}{}\n\nExamples:\n", command.purpose,
                  command.name, command.words.empty() ? "" : " ", command.words);
  std::istringstream examples{std::string(command.examples)};
  for (std::string line; std::getline(examples, line);) text += "  " + line + "\n";

  const auto is_taken = [&](const Option& option) { return (option.doors & command.door) != 0; };
  for_each_group(options::all_options(), is_taken, [&](auto group, const options::Table& members) {
    text += fmt::format("\n{}:\n", group);
    for (const Option& option : members) {
      const std::string value = default_of(option);
      const bool has_default = !value.empty() && value != "false";
      text += help_entry(usage_of(option), meaning_of(option),
                         has_default ? "[default: " + value + "]" : "");
    }
  });
  text += "\n" + help_entry("-h, --help", "Show this help.", "");
  const bool takes_amounts = options::find_option("max_model_len", command.door) != nullptr;
  return takes_amounts ? fmt::format("{}\n{}\n", text, kValueSyntax) : text;
}

std::string reference() {
  std::string commands;
  for (const CommandInfo& command : kCommands) {
    commands += table_row({fmt::format("`stillframe {}{}{}`", command.name,
                                       command.words.empty() ? "" : " ", command.words),
                           std::string(command.purpose)});
  }
  return fmt::format(
      R"(<!-- Generated from src/options/table.cpp by `stillframe reference`. Do not edit. -->

# Reference

Every flag, request field and Python keyword. `stillframe COMMAND --help` shows one command's flags, with examples.

| Command | Purpose |
|---|---|
{}
## Flags

{}
A value follows its flag after a space or an `=`, and underscores may stand for dashes. A switch is turned off by `--no-`
before its name. A JSON flag also takes dotted keys, which need no quotes: `--mm-processor-kwargs.max_pixels 200704`.
{}
## Request fields

These are the fields of a request to the [server](server.md), or of a batch line's `body`. The server's flags for media, reuse and pruning set those defaults.
Those inside `mm_processor_kwargs` and `media_io_kwargs` work in the flags and keywords of those names too.
"In a part" means in a message's `image_url` or `video_url` part, for that image or video alone.
{}
## Python keywords

[`LLM(...)`](python.md) takes each flag that is marked `LLM` above, with underscores. JSON values are dicts, and `None` is the default:

{}.

`SamplingParams` takes `n` and the [sampling fields](#sampling-fields), with `logprobs` in place of `top_logprobs`.

In C++, an `Error` names an option by the same keyword, or by the last key of its request field.

## Ignored flags of vLLM

These are accepted with a notice, as flags and as keywords, and have no effect. Where values are shown, any other is refused.

{}.
)",
      commands, kValueSyntax, flag_tables(), field_tables(), python_keywords(), ignored_flags());
}

}  // namespace stillframe::cli
