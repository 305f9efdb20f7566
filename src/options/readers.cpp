#include "options/readers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/file.h"
#include "checkpoint/json.h"
#include "prune/registry.h"

namespace stillframe::options {
namespace {

constexpr std::size_t kMostStops = 64;

/// Takes a count, or an object with a count and sizes.
MediaLimit read_limit(const Config& limits, MediaKind kind) {
  const char* const name = name_of(kind);
  const Config sizes = limits.has_section(name) ? limits.section(name) : Config();
  MediaLimit limit;
  limit.count =
      limits.has_section(name) ? sizes.get("count", limit.count) : limits.get(name, limit.count);
  if (limit.count < 0) limits.reject(name, "must be a count of 0 or more");
  for (const std::string& key : sizes.keys()) {
    if (key == "num_frames" && kind == MediaKind::kVideo) {
      limit.frames = sizes.count(key);
    } else if (key == "width" || key == "height") {
      limit.size = Size{sizes.count("width"), sizes.count("height")};
    } else if (key != "count") {
      sizes.reject(key, "is not known");
    }
  }
  if (limit.size && std::int64_t{limit.size->width} * limit.size->height > kMaxPixels) {
    limits.reject(name, fmt::format("is over the limit of {} pixels", kMaxPixels));
  }
  return limit;
}

}  // namespace

std::vector<double> read_rates(const Value& value) {
  auto rates = value.as<std::vector<double>>();
  std::ranges::replace(rates, -1, kInfinity);
  return rates;
}

void read_fps(const Value& value, std::optional<double>& fps) {
  const std::vector<double> rates = read_rates(value);
  if (rates.size() > 1) value.reject("must be one number here");
  if (!rates.empty()) fps = rates.front();
}

int read_pixels(const Value& value) {
  return static_cast<int>(std::min<double>(value.as<double>(), std::numeric_limits<int>::max()));
}

Colour read_colour(const Value& value) {
  const auto channels = value.as<std::vector<int>>();
  const auto is_byte = [](int channel) { return channel >= 0 && channel <= UINT8_MAX; };
  Colour colour;
  if (channels.size() != colour.size() || !std::ranges::all_of(channels, is_byte)) {
    value.reject("must be three numbers from 0 to 255");
  }
  std::ranges::copy(channels, colour.begin());
  return colour;
}

void read_pruner_strategy(const Value& value, MediaOptions& media) {
  const auto name = value.as<std::string>();
  const bool serves_images = find_method(name, MediaKind::kImage).has_value();
  const bool serves_videos = find_method(name, MediaKind::kVideo).has_value();
  if (!serves_images && !serves_videos) {
    value.reject(fmt::format("'{}' is not known; choose from {}", name,
                             fmt::join(pruner_names(MediaKind::kVideo), ", ")));
  }
  if (serves_images) media.image_pruning.method = name;
  if (serves_videos) media.video_pruning.method = name;
}

std::vector<std::string> read_stop_strings(const Value& value) {
  constexpr std::size_t kLongest = 256;
  auto stops = value.as<std::vector<std::string>>();
  const auto is_long = [](const std::string& stop) { return stop.size() > kLongest; };
  if (stops.size() > kMostStops || std::ranges::any_of(stops, is_long)) {
    value.reject(fmt::format("may hold {} strings of {} bytes", kMostStops, kLongest));
  }
  return stops;
}

std::vector<int> read_stop_tokens(const Value& value) {
  auto tokens = value.as<std::vector<int>>();
  if (tokens.size() > kMostStops) value.reject(fmt::format("may hold {} tokens", kMostStops));
  return tokens;
}

std::map<int, float> read_logit_bias(const Value& value) {
  constexpr std::size_t kMostBiases = 1024;
  const Config biases = value.section();
  const std::vector<std::string> keys = biases.keys();
  if (keys.size() > kMostBiases) value.reject(fmt::format("may hold {} tokens", kMostBiases));
  std::map<int, float> by_token;
  for (const std::string& key : keys) {
    int token = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), token);
    if (error != std::errc() || end != key.data() + key.size()) {
      biases.reject(key, "is not a token id");
    }
    by_token[token] = std::clamp(biases.get<float>(key), -100.0F, 100.0F);
  }
  return by_token;
}

std::string read_chat_template(const Value& value) {
  const auto text = value.as<std::string>();
  return text.find('{') != std::string::npos ? text : read_file(text);
}

std::string read_schema(const Value& value) {
  const auto given = value.as<std::string>();
  std::error_code ignored;
  const bool is_text =
      given.find('{') != std::string::npos && !std::filesystem::exists(given, ignored);
  return parse_ordered_json(is_text ? given : read_file(given), is_text ? value.key : given).dump();
}

void read_media_limits(const Value& value, Workload& workload) {
  const Config limits = value.section();
  for (const std::string& key : limits.keys()) {
    if (key != "image" && key != "video" && key != "audio") limits.reject(key, "is not known");
  }
  workload.images = read_limit(limits, MediaKind::kImage);
  workload.videos = read_limit(limits, MediaKind::kVideo);
}

std::optional<std::filesystem::path> read_folder(const Value& value) {
  const auto name = value.as<std::string>();
  if (name.empty()) return std::nullopt;
  if (std::error_code ignored; !std::filesystem::is_directory(name, ignored)) {
    value.reject(name + " is not a folder");
  }
  return std::filesystem::canonical(name);
}

}  // namespace stillframe::options
