#include "checkpoint/config.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "base/file.h"
#include "checkpoint/json.h"

namespace stillframe {
namespace {

using nlohmann::json;

template <class T>
constexpr bool kIsList = false;
template <class T>
constexpr bool kIsList<std::vector<T>> = true;

const json* lookup(const json& object, std::string_view key) {
  const auto entry = object.find(key);
  return entry == object.end() || entry->is_null() ? nullptr : &*entry;
}

/// A JSON value and its key, so that a type error can name the key.
struct Setting {
  const Config& config;
  std::string key;
  const json& value;

  void require(bool holds, std::string_view expected) const {
    if (!holds) config.reject(key, fmt::format("must be {}, not {}", expected, describe(value)));
  }

  template <class T>
  T as_number(T lowest = std::numeric_limits<T>::lowest(),
              T highest = std::numeric_limits<T>::max()) const {
    const std::string_view kind = std::is_integral_v<T> ? "a whole number" : "a number";
    require(value.is_number(), kind);
    const auto number = value.get<double>();
    require(std::is_integral_v<T> ? number == std::trunc(number) : !std::isnan(number), kind);
    if (std::is_floating_point_v<T> && std::isinf(number)) return static_cast<T>(number);
    require(lowest <= number && number <= highest, fmt::format("from {} to {}", lowest, highest));
    return static_cast<T>(number);
  }

  template <class T>
  std::vector<T> as_list() const {
    if (!value.is_array()) return {as<T>()};
    std::vector<T> items;
    for (const json& item : value) {
      items.push_back(Setting{config, fmt::format("{}[{}]", key, items.size()), item}.as<T>());
    }
    return items;
  }

  template <class T>
  T as() const {
    if constexpr (kIsList<T>) {
      return as_list<typename T::value_type>();
    } else if constexpr (std::is_same_v<T, bool>) {
      require(value.is_boolean(), "true or false");
      return value.get<bool>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      require(value.is_string(), "a string");
      return value.get<std::string>();
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      // An integer is read directly, because a double cannot hold all 64 bits.
      return value.is_number_integer() ? value.get<T>() : as_number<int>();
    } else {
      return as_number<T>();
    }
  }
};

}  // namespace

Config::Config() : object_(std::make_shared<const json>(json::object())) {}

Config::Config(json object, std::string origin)
    : object_(std::make_shared<const json>(std::move(object))), origin_(std::move(origin)) {}

Config Config::load(const std::filesystem::path& file) { return parse(read_file(file), file); }

Config Config::parse(std::string_view json, std::string origin) {
  nlohmann::json object = parse_python_json_object(json, origin);
  return {std::move(object), std::move(origin)};
}

const json* Config::raw(std::string_view key) const { return lookup(*object_, key); }

bool Config::contains(std::string_view key) const { return lookup(*object_, key) != nullptr; }

bool Config::is_null(std::string_view key) const {
  return object_->contains(key) && !contains(key);
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : object_->items()) {
    if (!value.is_null()) keys.push_back(key);
  }
  return keys;
}

bool Config::has_section(std::string_view key) const {
  const json* value = lookup(*object_, key);
  return value != nullptr && value->is_object();
}

Config Config::section(std::string_view key) const { return nested(key, lookup(*object_, key)); }

std::vector<Config> Config::sections(std::string_view key) const {
  const json* list = lookup(*object_, key);
  if (list == nullptr) reject(key, "is missing");
  Setting{*this, std::string(key), *list}.require(list->is_array(), "a list");
  std::vector<Config> sections;
  for (const json& item : *list) {
    sections.push_back(nested(fmt::format("{}[{}]", key, sections.size()), &item));
  }
  return sections;
}

Config Config::nested(std::string_view key, const json* value) const {
  Config section;
  section.origin_ = origin_;
  section.path_ = fmt::format("{}{}.", path_, key);
  if (value != nullptr) {
    Setting{*this, std::string(key), *value}.require(value->is_object(), "an object");
    section.object_ = {object_, value};  // The aliasing constructor keeps the whole document alive.
  }
  return section;
}

template <class T>
std::optional<T> Config::find(std::string_view key) const {
  const json* value = lookup(*object_, key);
  if (value == nullptr) return std::nullopt;
  return Setting{*this, std::string(key), *value}.as<T>();
}

template std::optional<bool> Config::find(std::string_view) const;
template std::optional<int> Config::find(std::string_view) const;
template std::optional<std::int64_t> Config::find(std::string_view) const;
template std::optional<float> Config::find(std::string_view) const;
template std::optional<double> Config::find(std::string_view) const;
template std::optional<std::string> Config::find(std::string_view) const;
template std::optional<std::vector<int>> Config::find(std::string_view) const;
template std::optional<std::vector<float>> Config::find(std::string_view) const;
template std::optional<std::vector<double>> Config::find(std::string_view) const;
template std::optional<std::vector<std::string>> Config::find(std::string_view) const;

int Config::count(std::string_view key, std::optional<int> fallback) const {
  if (const json* value = lookup(*object_, key)) {
    return Setting{*this, std::string(key), *value}.as_number(1, 1 << 24);
  }
  if (!fallback) reject(key, "is missing");
  return *fallback;
}

void Config::reject(std::string_view key, std::string_view complaint) const {
  const std::string field = fmt::format("{}{}", path_, key);
  fail({.subject = origin_, .cause = fmt::format("{} {}", field, complaint), .part = field});
}

}  // namespace stillframe
