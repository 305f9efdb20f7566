#include "cli/flags/vllm_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <sstream>

#include "base/error.h"
#include "checkpoint/json.h"
#include "cli/flags/usage_error.h"

namespace stillframe::cli {
namespace {

using nlohmann::json;

// clang-format off
/// Each also with "--no-".
constexpr auto kHarmlessSwitches = std::to_array<std::string_view>({
    "async-scheduling", "disable-cascade-attn", "disable-chunked-mm-input",
    "disable-custom-all-reduce", "disable-fastapi-docs", "disable-frontend-multiprocessing",
    "disable-log-requests", "disable-log-stats", "disable-mm-preprocessor-cache",
    "disable-uvicorn-access-log", "enable-chunked-prefill", "enable-log-requests",
    "enable-request-id-headers", "enable-server-load-tracking", "enforce-eager",
    "skip-mm-profiling", "trust-remote-code", "use-tqdm-on-load"});

constexpr auto kHarmlessOptions = std::to_array<std::string_view>({
    "--api-server-count", "--attention-backend", "--block-size", "--compilation-config", "-cc",
    "--distributed-executor-backend", "--max-cudagraph-capture-size", "--max-log-len",
    "--max-parallel-loading-workers", "--max-seq-len-to-capture", "--mm-encoder-attn-backend",
    "--mm-encoder-tp-mode", "--mm-processor-cache-type", "--num-scheduler-steps",
    "--prefix-caching-hash-algo", "--swap-space", "--uvicorn-log-level"});

constexpr auto kJsonOptions = std::to_array<std::string_view>({
    "--limit-mm-per-prompt", "--media-io-kwargs", "--mm-processor-kwargs",
    "--override-generation-config"});
// clang-format on

/// The values with which a flag asks for what Stillframe does anyway. Empty for any other flag.
std::vector<std::string_view> harmless_values(std::string_view flag) {
  if (flag.ends_with("-parallel-size") || flag == "-tp" || flag == "-pp" || flag == "-dp")
    return {"1"};
  if (flag == "--kv-cache-dtype") return {"auto"};
  if (flag == "--cpu-offload-gb") return {"0"};
  if (flag == "--task" || flag == "--runner") return {"auto", "generate"};
  if (flag == "--tokenizer-mode") return {"auto", "hf", "slow"};
  if (flag == "--chat-template-content-format") return {"auto", "openai"};
  return {};
}

bool is_harmless_switch(std::string_view flag) {
  if (flag.size() == 3 && flag.starts_with("-O")) return true;  // A level of compilation.
  return flag.starts_with("--") &&
         std::ranges::count(kHarmlessSwitches, flag.substr(flag.starts_with("--no-") ? 5 : 2)) > 0;
}

/// --name.dotted.keys=value
struct Flag {
  explicit Flag(const std::string& word) {
    const std::size_t equals = std::min(word.find('='), word.size());
    const std::size_t dot = std::min(word.find('.'), equals);
    name = word.substr(0, dot);
    std::ranges::replace(name, '_', '-');
    for (std::size_t at = dot; at < equals;) {
      const std::size_t end = std::min(word.find('.', at + 1), equals);
      keys.push_back(word.substr(at + 1, end - at - 1));
      std::ranges::replace(keys.back(), '-', '_');
      at = end;
    }
    if (equals < word.size()) value = word.substr(equals + 1);
  }

  std::string name;
  std::vector<std::string> keys;
  std::optional<std::string> value;
};

/// Text needs no quotes here, so only a list or an object can be wrong.
json json_or_text(const std::string& text, std::string_view origin) {
  if (text == "True" || text == "False") return text == "True";
  const bool is_json = text.starts_with('{') || text.starts_with('[') || json::accept(text);
  return is_json ? parse_json(text, origin) : json(text);
}

/// As in image=4,video=1, which is how older versions took --limit-mm-per-prompt.
json from_pairs(const std::string& text, std::string_view origin) {
  json object;
  std::istringstream pairs(text);
  for (std::string pair; std::getline(pairs >> std::ws, pair, ',');) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) fail("{}: {:?} is not of the form key=value", origin, pair);
    object[pair.substr(0, equals)] = json_or_text(pair.substr(equals + 1), origin);
  }
  return object;
}

json read_json_flag(const Flag& flag, const std::string& text) {
  if (flag.keys.empty()) {
    const bool has_pairs =
        text.find('{') == std::string::npos && text.find('=') != std::string::npos;
    return has_pairs ? from_pairs(text, flag.name) : parse_json_object(text, flag.name);
  }
  if (flag.keys.size() > kMaxJsonDepth) {
    fail("{}: nests deeper than the limit of {} levels", flag.name, kMaxJsonDepth);
  }
  json value = json_or_text(text, flag.name);
  for (const std::string& key : std::views::reverse(flag.keys)) {
    value = json::object({{key, std::move(value)}});
  }
  return value;
}

}  // namespace

Translation translate_vllm_flags(std::span<const char* const> words) {
  Translation translation;
  std::map<std::string, json> objects;
  for (auto next = words.begin(); next != words.end();) {
    const std::string word = *next++;
    const Flag flag(word);
    const auto value = [&]() -> std::string {
      if (!flag.value && next == words.end()) throw UsageError(flag.name + " needs a value");
      return flag.value ? *flag.value : *next++;
    };
    if (!word.starts_with('-')) {
      translation.words.push_back(word);
    } else if (std::ranges::count(kJsonOptions, flag.name) > 0) {
      as_usage([&] { objects[flag.name].merge_patch(read_json_flag(flag, value())); });
    } else if (is_harmless_switch(flag.name)) {
      translation.ignored.push_back(flag.name);
    } else if (const auto values = harmless_values(flag.name);
               !values.empty() || std::ranges::count(kHarmlessOptions, flag.name) > 0) {
      if (const std::string given = value();
          !values.empty() && !std::ranges::count(values, given)) {
        throw UsageError(fmt::format("{} {} is not supported; it can only be {}", flag.name, given,
                                     fmt::join(values, " or ")));
      }
      translation.ignored.push_back(flag.name);
    } else if (flag.name.find("lora") != std::string::npos) {
      throw UsageError(flag.name + ": LoRA is not supported; merge the adapter into the model");
    } else {
      translation.words.push_back(flag.name + word.substr(flag.name.size()));
    }
  }
  // Straight after any command, where no list of values can swallow them.
  const bool has_command = !translation.words.empty() && !translation.words[0].starts_with('-');
  for (const auto& [name, object] : objects) {
    translation.words.insert(translation.words.begin() + (has_command ? 1 : 0),
                             {name, object.dump(-1, ' ', false, json::error_handler_t::replace)});
  }
  return translation;
}

}  // namespace stillframe::cli
