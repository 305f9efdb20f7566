#include "options/spelling.h"

#include <algorithm>
#include <initializer_list>

namespace stillframe::options {
namespace {

bool is_among(std::string_view option, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, option) > 0;
}

/// The option's path inside mm_processor_kwargs, if only that object can set it.
std::optional<std::string> processor_key(std::string_view option) {
  if (is_among(option, {"shortest_edge", "longest_edge"})) return "size." + std::string(option);
  if (option.starts_with("pan_and_scan") ||
      is_among(option, {"do_image_splitting", "do_pan_and_scan", "max_num_tiles", "min_pixels",
                        "max_pixels"})) {
    return std::string(option);
  }
  return std::nullopt;
}

}  // namespace

std::string spell_as_flag(std::string_view option) {
  if (const auto key = processor_key(option)) return "--mm-processor-kwargs." + *key;
  std::string flag = "--" + std::string(option);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string spell_as_field(std::string_view option) {
  return field_of(option).value_or("the server's " + spell_as_flag(option));
}

std::string spell_as_keyword(std::string_view option) {
  if (option == "top_logprobs") return "logprobs";
  const bool is_nested = processor_key(option) || option == "start" || option == "end";
  return is_nested ? *field_of(option) : std::string(option);
}

std::optional<std::string> field_of(std::string_view option) {
  if (const auto key = processor_key(option)) return "mm_processor_kwargs." + *key;
  if (option == "video_track") return "media_io_kwargs.video.track";
  if (is_among(option, {"fps", "num_frames", "start", "end"})) {
    return "media_io_kwargs.video." + std::string(option);
  }
  if (option.starts_with("video_") || option.starts_with("image_") ||
      option.ends_with("_penalty") ||
      is_among(option, {"logit_bias", "max_tokens", "min_p", "min_tokens", "n", "priority", "stop",
                        "stop_token_ids", "temperature", "top_k", "top_logprobs", "top_p"})) {
    return std::string(option);
  }
  return std::nullopt;
}

}  // namespace stillframe::options
