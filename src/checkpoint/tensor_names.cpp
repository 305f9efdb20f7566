#include "checkpoint/tensor_names.h"

#include <charconv>

namespace stillframe {

std::string short_name(std::string_view name) {
  std::string kept;
  for (std::size_t dot = 0; (dot = name.find('.')) != std::string_view::npos;) {
    const std::string_view part = name.substr(0, dot + 1);
    if (part != "model." && !part.ends_with("_model.")) kept += part;
    name.remove_prefix(part.size());
  }
  return kept += name;
}

std::string module_of(std::string_view name) {
  return std::string(name.substr(0, name.rfind('.') + 1));
}

std::optional<ExpertName> parse_expert(std::string_view name) {
  constexpr std::string_view kExperts = ".experts.";
  const std::size_t at = name.find(kExperts);
  if (at == std::string_view::npos) return std::nullopt;
  ExpertName expert{std::string(name.substr(0, at + kExperts.size())), 0, {}};
  const char* const end = name.data() + name.size();
  const std::string_view rest(
      std::from_chars(name.data() + expert.prefix.size(), end, expert.index).ptr, end);
  if (!rest.starts_with('.') || !rest.ends_with("_proj.weight")) return std::nullopt;
  expert.projection = rest.substr(1, rest.rfind('.') - 1);
  return expert;
}

}  // namespace stillframe
