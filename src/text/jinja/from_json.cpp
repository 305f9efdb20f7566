#include "text/jinja/from_json.h"

#include <limits>
#include <nlohmann/json.hpp>

namespace stillframe::jinja {

Value from_json(const nlohmann::ordered_json& json) {
  if (json.is_null()) return None{};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return MarkedText::plain(json.get_ref<const std::string&>());
  if (json.is_number()) {
    const bool is_huge = json.is_number_unsigned() &&
                         json.get<std::uint64_t>() > std::numeric_limits<Integer>::max();
    return json.is_number_float() || is_huge ? Value(Float{json.dump()}) : json.get<Integer>();
  }
  if (json.is_array()) {
    List items;
    for (const auto& item : json) items.push_back(from_json(item));
    return items;
  }
  Dict entries;
  for (const auto& [key, item] : json.items()) {
    entries.emplace_back(MarkedText::plain(key), from_json(item));
  }
  return entries;
}

}  // namespace stillframe::jinja
