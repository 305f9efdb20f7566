#include "options/settings.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "checkpoint/json.h"
#include "options/checks.h"
#include "options/request_fields.h"
#include "options/spelling.h"
#include "options/table.h"
#include "options/vllm.h"

namespace stillframe::options {
namespace {

using nlohmann::json;

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

/// "90.5", "1:30.5" and "0:01:30.5" are the same time.
std::optional<double> parse_time(std::string_view text) {
  constexpr int kMostFields = 3;
  double seconds = 0;
  for (int index = 0; index < kMostFields; ++index) {
    const std::string_view field = text.substr(0, text.find(':'));
    const bool is_last = field.size() == text.size();
    const std::optional<double> number = parse_number(field);
    if (field.find_first_not_of(is_last ? "0123456789." : "0123456789") != std::string_view::npos ||
        !number || (index > 0 && *number >= 60)) {
      break;
    }
    seconds = 60 * seconds + *number;
    if (is_last) return seconds;
    text.remove_prefix(field.size() + 1);
  }
  return std::nullopt;
}

/// Turns a text into the JSON type that its option takes. `name` is the door's name for the option.
json from_text(const Option& option, const std::string& name, const std::string& text) {
  const auto require = [&](const auto& parsed, std::string_view expected) {
    if (parsed) return json(*parsed);
    fail({.cause = fmt::format("{} must be {}, not {}", name, expected, text), .part = name});
  };
  switch (option.syntax) {
    case Syntax::kSize:
      return require(parse_amount(text), "a size such as 4GiB");
    case Syntax::kTokens:
      // vLLM spells "as long as possible" in these two ways.
      if (option.no_limit && (text == "auto" || text == "-1")) return *option.no_limit;
      return require(parse_amount(text), "a number such as 4096 or 32K");
    case Syntax::kTime:
      return require(parse_time(text), "seconds, MM:SS or HH:MM:SS");
    case Syntax::kJsonObject:
    case Syntax::kJsonList:
      try {
        return parse_json(text, name);
      } catch (const Error& error) {
        fail_in_part(name, error);
      }
    default:
      break;
  }
  if (option.is_switch()) {
    if (text == "true" || text == "True" || text == "1") return true;
    if (text == "false" || text == "False" || text == "0") return false;
    require(std::optional<bool>(), "true or false");
  }
  if (!option.is_number()) return text;
  const std::string range = option.range.text();
  const json number = require(parse_number(text), range.empty() ? "a number" : range);
  // A seed can have more digits than a double holds.
  return json::accept(text) ? json::parse(text) : number;
}

/// Scripts written for vLLM pass these values to turn off what is not here anyway.
bool asks_for_nothing(std::string_view name, const json& value, const Option* option) {
  if (value == false) return option == nullptr && name.starts_with("enable_");
  return value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty();
}

/// Gives the values their types, under the names that the user typed, so that errors show those.
Config as_typed(const json& given, Door door, Settings& settings) {
  json typed = json::object();
  for (const auto& [name, value] : given.items()) {
    const Option* option = find_option(name, door);
    if (value.is_null() || (door == kPython && asks_for_nothing(name, value, option))) continue;
    const std::string spelled = door == kPython ? name : flag_of(name);
    if (option == nullptr) {
      check_vllm_option(name, spelled, value);
      settings.ignored.push_back(spelled);
    } else if (value.is_string()) {
      typed[spelled] = from_text(*option, spelled, value);
    } else if ((value.is_number_integer() && option->is_switch()) ||
               (value.is_number_float() && option->syntax == Syntax::kSize)) {
      // Python may write 1 for True, and 4e9 for a size.
      typed[spelled] = from_text(*option, spelled, value.dump());
    } else {
      typed[spelled] = value;
    }
  }
  return {std::move(typed), ""};
}

}  // namespace

Settings configure(const json& given, Door door) {
  Settings settings;
  const Spelling spelling = settings.model.spelling =
      door == kPython ? spell_as_keyword : spell_as_flag;
  if ((door & (kAsk | kChat | kRunBatch)) != 0) settings.engine.watch_bytes = 0;
  const Config typed = as_typed(given, door, settings);
  const auto set_given = [&](const Table& table) {
    for (const Option& option : table) {
      if ((option.doors & door) == 0) continue;
      const Value value{typed, door == kPython ? std::string(option.name) : flag_of(option.name)};
      if (typed.contains(value.key)) option.set(value);
    }
  };
  // Media options come last, as they may name a plugin's pruner. Their own flags hold over the
  // JSON.
  set_given(options_besides_media(settings));
  ParsedMediaOptions parsed = read_media_kwargs(typed.section(spelling("media_io_kwargs")),
                                                typed.section(spelling("mm_processor_kwargs")));
  if (!parsed.fps_of_each_video.empty()) {
    typed.section(spelling("mm_processor_kwargs")).reject("fps", "must be one number");
  }
  set_given(options_of(parsed.options));
  check(parsed.options);
  check(settings.sampling.structured_outputs);
  warn_of_idle_pruning(parsed, spelling);

  settings.media = settings.service.workload.media = parsed.options;
  settings.warnings.insert(settings.warnings.end(), parsed.warnings.begin(), parsed.warnings.end());
  if (door == kWatch) {
    WatchOptions& watch = settings.watch;
    watch.sampling = settings.sampling;
    take_media_options(settings.media, watch);
    check(watch);
  }
  if (settings.service.model_names.empty()) settings.service.model_names = {settings.model.model};
  return settings;
}

}  // namespace stillframe::options
