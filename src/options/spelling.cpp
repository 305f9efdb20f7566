#include "options/spelling.h"

#include <algorithm>
#include <ranges>

#include "options/table.h"

namespace stillframe::options {
namespace {

/// The option's path inside mm_processor_kwargs or media_io_kwargs, if `door` takes it only there.
std::optional<std::string> nested_field_of(std::string_view option, Door door) {
  const std::optional<std::string> field = field_of(option);
  const bool is_nested = field && field->find('.') != std::string::npos;
  return is_nested && find_option(option, door) == nullptr ? field : std::nullopt;
}

}  // namespace

std::string spell_as_flag(std::string_view option) {
  const std::string path = nested_field_of(option, kAsk).value_or(std::string(option));
  const std::size_t dot = std::min(path.find('.'), path.size());
  return flag_of(path.substr(0, dot)) + path.substr(dot);
}

std::string spell_as_field(std::string_view option) {
  return field_of(option).value_or("the server's " + flag_of(option));
}

std::string spell_as_watch_field(std::string_view option) {
  const Option* const own = find_option(option, kWatch);
  const bool is_field = own != nullptr && !own->request.front().empty();
  return is_field ? std::string(option) : spell_as_field(option);
}

std::string spell_as_keyword(std::string_view option) {
  if (option == "top_logprobs") return "logprobs";  // As in vLLM's SamplingParams.
  return nested_field_of(option, kPython).value_or(std::string(option));
}

std::optional<std::string> field_of(std::string_view option) {
  if (option.empty()) return std::nullopt;
  for (const Option& entry : all_options()) {
    for (const std::string_view field : std::views::reverse(entry.request)) {
      if (field.substr(field.rfind('.') + 1) == option) return std::string(field);
    }
    if (entry.name == option && !entry.request[0].empty()) return std::string(entry.request[0]);
  }
  return std::nullopt;
}

std::string flag_of(std::string_view name) {
  std::string flag = "--" + std::string(name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace stillframe::options
