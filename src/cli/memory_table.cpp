#include "cli/memory_table.h"

#include <algorithm>

#include "openai/json.h"
#include "options/spelling.h"

namespace stillframe::cli {
namespace {

using openai::Json;

std::string describe(const Capacity& capacity) {
  if (!capacity.largest) return "none fits";
  const MediaReport& media = *capacity.largest;
  const std::string frames =
      media.kind == MediaKind::kVideo ? fmt::format("{} frames of ", media.times.size()) : "";
  return fmt::format("{}{}x{}, as {} tokens", frames, media.width, media.height, media.tokens);
}

std::string flags_of(const MemoryPart& part) {
  std::string flags;
  for (const std::string_view option : part.options) {
    flags += (flags.empty() ? "" : ", ") + options::spell_as_flag(option);
  }
  return flags;
}

std::string obstacle_of(const Capacity& capacity) {
  return capacity.obstacle ? capacity.obstacle->text(options::spell_as_flag) : "";
}

Json to_json(const MemoryPart& part) {
  return {{"bytes", part.bytes}, {"arithmetic", part.arithmetic}, {"flags", flags_of(part)}};
}

Json to_json(const Capacity& capacity) {
  const MediaReport media = capacity.largest.value_or(MediaReport());
  return {{"width", media.width},
          {"height", media.height},
          {"frames", media.times.size()},
          {"tokens", media.tokens},
          {"obstacle", capacity.obstacle ? Json(obstacle_of(capacity)) : Json()}};
}

}  // namespace

MemoryTable::MemoryTable(std::shared_ptr<const Model> model, MemoryPlan plan,
                         const Workload& workload)
    : model_(std::move(model)),
      plan_(std::move(plan)),
      image_(find_capacity(model_, plan_, workload, MediaKind::kImage)),
      video_(find_capacity(model_, plan_, workload, MediaKind::kVideo)) {}

std::vector<std::string> MemoryTable::lines() const {
  std::vector<std::string> lines{
      fmt::format("The memory plan for {} on {}", model_->repository->name(), plan_.device), ""};
  const auto add_part = [&](const MemoryPart& part) {
    lines.push_back(
        fmt::format("{:18}{:>10}  {}", part.name, format_bytes(part.bytes), part.arithmetic));
    if (!part.options.empty()) lines.push_back(fmt::format("{:30}{}", "", flags_of(part)));
  };
  const auto add_place = [&](Place place, const char* total) {
    for (const MemoryPart* part : plan_.parts()) {
      if (plan_.place_of(*part) == place) add_part(*part);
    }
    add_part({"total", plan_.total(place), total});
    add_part(plan_.limit_at(place));
  };
  if (plan_.device_limit) {
    lines.emplace_back("On the device");
    add_place(Place::kDevice, "at most");
    lines.insert(lines.end(), {"", "On the host"});
  }
  add_place(Place::kHost, "at most: memory is touched only as it is used");

  lines.emplace_back();
  const auto add_largest = [&](std::string_view name, const std::string& size,
                               std::string_view obstacle) {
    lines.push_back(fmt::format("{:18}{}", name, size));
    if (!obstacle.empty())
      lines.push_back(fmt::format("{:18}a larger one is refused: {}", "", obstacle));
  };
  const int context = model_->context_length;
  add_largest("longest context", fmt::format("{} tokens", std::min(context, plan_.kv_tokens())),
              plan_.kv_tokens() < context ? "the KV cache is too small" : "");
  add_largest("largest image", describe(image_), obstacle_of(image_));
  add_largest("largest video", describe(video_), obstacle_of(video_));
  add_largest("largest request", format_bytes(plan_.largest_body()), "");
  return lines;
}

std::string MemoryTable::json() const {
  Json parts;
  for (const MemoryPart* part : plan_.parts()) {
    std::string key(part->name);
    std::ranges::transform(key, key.begin(), [](unsigned char letter) {
      return letter == ' ' ? '_' : std::tolower(letter);
    });
    parts[key] = to_json(*part);
    parts[key]["place"] = plan_.place_of(*part) == Place::kHost ? "host" : "device";
  }
  return openai::dump({{"model", model_->repository->name()},
                       {"device", plan_.device},
                       {"parts", std::move(parts)},
                       {"total_bytes", plan_.total()},
                       {"limit", to_json(plan_.limit)},
                       {"device_total_bytes", plan_.total(Place::kDevice)},
                       {"device_limit", plan_.device_limit ? to_json(*plan_.device_limit) : Json()},
                       {"kv_tokens", plan_.kv_tokens()},
                       {"longest_context", std::min(model_->context_length, plan_.kv_tokens())},
                       {"largest_image", to_json(image_)},
                       {"largest_video", to_json(video_)},
                       {"largest_request_bytes", plan_.largest_body()}});
}

}  // namespace stillframe::cli
