#include "cli/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/help.h"
#include "options/spelling.h"
#include "options/table.h"

namespace stillframe::cli {
namespace {

/// The words that may follow the option's flag, with spaces between them. They are shell syntax,
/// for use between double quotes. Empty if any word may.
std::string values_of(const options::Option& option) {
  if (option.name == "model") return "$(stillframe models 2>/dev/null | cut -d' ' -f1)";
  if (option.list_choices) return fmt::format("{}", fmt::join(option.list_choices(), " "));
  std::string words(option.choices);
  std::ranges::replace(words, '|', ' ');
  return words;
}

std::string bash_script() {
  std::string commands;
  std::string flags;
  for (const CommandInfo& command : all_commands()) {
    commands += fmt::format("{} ", command.name);
    flags += fmt::format("      {}) words=\"{} --help\" ;;\n", command.name,
                         fmt::join(flags_of(command.door), " "));
  }
  std::string values;
  for (const options::Option& option : options::all_options()) {
    if (const std::string words = values_of(option); !words.empty() && option.doors != 0) {
      values += fmt::format("      {}) words=\"{}\" ;;\n", options::flag_of(option.name), words);
    }
  }
  return fmt::format(R"(_stillframe() {{
  local word="${{COMP_WORDS[COMP_CWORD]}}" words=""
  if [ "$COMP_CWORD" -eq 1 ]; then
    words="{}--help --version"
  elif [[ "$word" == -* ]]; then
    case "${{COMP_WORDS[1]}}" in
{}    esac
  else
    case "${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}      completion) words="bash zsh fish" ;;
    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _stillframe stillframe
)",
                     commands, flags, values);
}

std::string fish_script() {
  std::string script;
  for (const CommandInfo& command : all_commands()) {
    script += fmt::format("complete -c stillframe -n __fish_use_subcommand -f -a {} -d {:?}\n",
                          command.name, command.purpose);
    for (const options::Option& option : options::all_options()) {
      if ((option.doors & command.door) == 0) continue;
      const std::string values = values_of(option);
      script += fmt::format("complete -c stillframe -n '__fish_seen_subcommand_from {}' -l {}{}\n",
                            command.name, options::flag_of(option.name).substr(2),
                            !values.empty()      ? fmt::format(" -x -a \"{}\"", values)
                            : option.is_switch() ? ""
                                                 : " -r");
    }
  }
  return script;
}

}  // namespace

std::optional<std::string> completion_script(std::string_view shell) {
  if (shell == "bash") return bash_script();
  if (shell == "zsh") return "autoload -U +X bashcompinit && bashcompinit\n" + bash_script();
  if (shell == "fish") return fish_script();
  return std::nullopt;
}

}  // namespace stillframe::cli
