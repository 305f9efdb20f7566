#include "options/option.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace stillframe::options {
namespace {

template <class T>
void assign(T* field, const Value& value) {
  if constexpr (std::is_same_v<T, std::chrono::seconds>) {
    *field = T(value.as<int>());
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    *field = value.as<std::int64_t>();
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    *field = value.as<std::string>();
  } else if constexpr (std::is_void_v<T> || std::is_enum_v<T> || std::is_same_v<T, Colour>) {
    expect(false, "a `read` for an option of this type");
  } else {
    *field = value.as<T>();
  }
}

template <class T>
void assign(std::optional<T>* field, const Value& value) {
  assign(&field->emplace(), value);
}

template <class T>
std::optional<double> number_in(const T* field) {
  if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(*field);
  return std::nullopt;
}

template <class T>
std::optional<double> number_in(std::optional<T>* field) {
  return *field ? number_in(&**field) : std::nullopt;
}

template <class T>
std::optional<std::string> text_in(const T* field) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return fmt::to_string(*field);
  } else if constexpr (std::is_same_v<T, std::chrono::seconds>) {
    return fmt::to_string(field->count());
  } else if constexpr (std::is_same_v<T, Colour>) {
    return fmt::format("[{}]", fmt::join(*field, ", "));
  } else if constexpr (std::is_enum_v<T>) {
    return fmt::to_string(static_cast<int>(*field));
  }
  return std::nullopt;
}

template <class T>
std::optional<std::string> text_in(std::optional<T>* field) {
  return *field ? text_in(&**field) : std::nullopt;
}

template <class... Types>
bool points_to_any_of(const Field& field) {
  return std::visit(
      []<class T>(T* /*target*/) {
        return ((std::is_same_v<T, Types> || std::is_same_v<T, std::optional<Types>>) || ...);
      },
      field);
}

std::string out_of_range(const Range& range, double number) {
  const std::string bounds = range.text();
  return fmt::format("must be {}, not {}", bounds.empty() ? "a finite number" : bounds, number);
}

}  // namespace

bool is_one_of(const std::string& word, std::string_view choices) {
  return word.find('|') == std::string::npos &&
         fmt::format("|{}|", choices).find("|" + word + "|") != std::string::npos;
}

bool Range::contains(double number) const {
  return (includes_min ? number >= min : number > min) &&
         (includes_max ? number <= max : number < max);
}

std::string Range::text() const {
  if (min == -kInfinity) return "";
  if (max == kInfinity) return fmt::format("{} {}", includes_min ? "at least" : "above", min);
  if (includes_min && includes_max) return fmt::format("from {} to {}", min, max);
  return fmt::format("in {}{}, {}{}", includes_min ? '[' : '(', min, max, includes_max ? ']' : ')');
}

bool Option::is_number() const { return is_integer() || points_to_any_of<double>(field); }

bool Option::is_integer() const {
  return points_to_any_of<int, std::int64_t, std::uint64_t, std::chrono::seconds>(field);
}

void Option::set(const Value& value) const {
  const nlohmann::json& given = *value.object.raw(value.key);
  const bool lifts_limit = no_limit && given == *no_limit;
  if (given.is_number() && !lifts_limit && !range.contains(given.get<double>())) {
    value.reject(out_of_range(range, given.get<double>()));
  }
  if (!choices.empty() && !is_one_of(value.as<std::string>(), choices)) {
    value.reject(fmt::format("must be one of {}, not {:.40}", choices, value.as<std::string>()));
  }
  if (read) return read(value);
  std::visit(
      [&]<class T>(T* target) {
        if constexpr (!std::is_void_v<T>) {
          if (lifts_limit) return void(*target = T{});
        }
        assign(target, value);
      },
      field);
}

void Option::check() const {
  const auto number = std::visit([](auto* target) { return number_in(target); }, field);
  if (number && !range.contains(*number)) fail_option(name, "{}", out_of_range(range, *number));
}

std::optional<std::string> Option::value_text() const {
  return std::visit([](auto* target) { return text_in(target); }, field);
}

}  // namespace stillframe::options
