#include "cli/flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <sstream>

#include "base/error.h"
#include "checkpoint/json.h"
#include "cli/help.h"
#include "cli/suggestion.h"
#include "options/table.h"
#include "options/vllm.h"
#include "text/utf8.h"

namespace stillframe::cli {
namespace {

using nlohmann::json;
using options::Option;
using options::Syntax;

std::string replaced(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

/// The canonical name behind a flag such as -q.
std::optional<std::string> name_of_short_flag(std::string_view flag) {
  const options::Table& table = options::all_options();
  const auto own = std::ranges::find(table, flag, &Option::short_flag);
  if (own != table.end()) return std::string(own->name);
  const options::IgnoredOption* ignored = options::find_ignored_option(flag);
  return ignored ? std::optional(std::string(ignored->name)) : std::nullopt;
}

/// One word of the form --name.dotted.keys=value.
struct Flag {
  explicit Flag(const std::string& word) {
    const std::size_t equals = std::min(word.find('='), word.size());
    const std::size_t dot = std::min(word.find('.'), equals);
    typed = replaced(word.substr(0, dot), '_', '-');
    if (typed.starts_with("--")) {
      name = replaced(typed.substr(2), '-', '_');
    } else if (const auto whole = name_of_short_flag(typed)) {
      name = *whole;
    } else if (const auto first_letter = name_of_short_flag(word.substr(0, 2))) {
      name = *first_letter;
      value = word.substr(2);  // As in -O3.
      return;
    }
    for (std::size_t at = dot; at < equals;) {
      const std::size_t end = std::min(word.find('.', at + 1), equals);
      keys.push_back(replaced(word.substr(at + 1, end - at - 1), '-', '_'));
      at = end;
    }
    if (equals < word.size()) value = word.substr(equals + 1);
  }

  std::string typed;  ///< For errors.
  std::string name;   ///< Canonical.
  std::vector<std::string> keys;
  std::optional<std::string> value;
};

/// A string needs no quotes here, so only a list or an object can be malformed.
json json_or_string(const std::string& text, std::string_view origin) {
  if (text == "True" || text == "False") return text == "True";
  const bool is_json = text.starts_with('{') || text.starts_with('[') || json::accept(text);
  return is_json ? parse_json(text, origin) : json(to_valid_utf8(text));
}

/// Reads image=4,video=1, which is how older versions of vLLM took --limit-mm-per-prompt.
json object_of_pairs(const std::string& text, std::string_view origin) {
  json object;
  std::istringstream pairs(text);
  for (std::string pair; std::getline(pairs >> std::ws, pair, ',');) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) fail("{}: {:?} is not of the form key=value", origin, pair);
    object[pair.substr(0, equals)] = json_or_string(pair.substr(equals + 1), origin);
  }
  return object;
}

json object_of(const Flag& flag, const std::string& text) {
  if (flag.keys.empty()) {
    const bool has_pairs =
        text.find('{') == std::string::npos && text.find('=') != std::string::npos;
    return has_pairs ? object_of_pairs(text, flag.typed) : parse_json_object(text, flag.typed);
  }
  if (flag.keys.size() > kMaxJsonDepth) {
    fail("{}: nests deeper than the limit of {} levels", flag.typed, kMaxJsonDepth);
  }
  json value = json_or_string(text, flag.typed);
  for (const std::string& key : std::views::reverse(flag.keys)) {
    value = json::object({{key, std::move(value)}});
  }
  return value;
}

class Splitter {
 public:
  Splitter(std::span<const char* const> arguments, options::Door door)
      : rest_(arguments), door_(door) {}

  CommandLine split() && {
    while (!rest_.empty() && !line_.asks_for_help) {
      const std::string word = take_word();
      if (word == "--") {
        line_.ends_literally = !rest_.empty();
        while (!rest_.empty()) line_.words.push_back(take_word());
      } else if (word == "-h" || word == "--help") {
        line_.asks_for_help = true;
      } else if (word.starts_with('-') && word != "-") {
        read(Flag(word));
      } else {
        line_.words.push_back(word);
      }
    }
    return std::move(line_);
  }

 private:
  std::string take_word() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  bool next_starts_with(std::string_view prefix) const {
    return std::string_view(rest_.front()).starts_with(prefix);
  }

  std::string take_value(const Flag& flag) {
    if (flag.value) return *flag.value;
    if (rest_.empty() || next_starts_with("--")) fail("{} needs a value", flag.typed);
    return take_word();
  }

  bool is_switch(const std::string& name) const {
    if (const Option* option = options::find_option(name, door_)) return option->is_switch();
    const options::IgnoredOption* ignored = options::find_ignored_option(name);
    return ignored != nullptr && !ignored->takes_value;
  }

  void read(const Flag& flag) {
    const Option* const option = options::find_option(flag.name, door_);
    json& flags = line_.flags;
    if (option && option->syntax == Syntax::kJsonObject) {
      flags[flag.name].merge_patch(object_of(flag, take_value(flag)));
    } else if (option && !flag.keys.empty()) {
      fail("{} takes no dotted keys", flag.typed);
    } else if (is_switch(flag.name)) {
      flags[flag.name] = flag.value.value_or("true");
    } else if (flag.name.starts_with("no_") && is_switch(flag.name.substr(3)) && !flag.value) {
      flags[flag.name.substr(3)] = false;
    } else if (option && option->is_list() && option->syntax != Syntax::kJsonList) {
      flags[flag.name].push_back(take_value(flag));
      while (option->syntax != Syntax::kRepeated && !rest_.empty() && !next_starts_with("-")) {
        flags[flag.name].push_back(take_word());
      }
    } else if (option || options::find_ignored_option(flag.name)) {
      flags[flag.name] = take_value(flag);
      // `configure` checks this too, but could not name a short flag such as -tp as it was typed.
      if (!option) options::check_vllm_option(flag.name, flag.typed, flags[flag.name]);
    } else {
      options::refuse_unknown_option(flag.typed, suggestion_for(flag.typed, flags_of(door_)));
    }
  }

  std::span<const char* const> rest_;
  options::Door door_;
  CommandLine line_;
};

}  // namespace

CommandLine split_command_line(std::span<const char* const> arguments, options::Door door) {
  return Splitter(arguments, door).split();
}

}  // namespace stillframe::cli
