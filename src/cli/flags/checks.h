#pragma once

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <cmath>
#include <string>

#include "base/numbers.h"

namespace stillframe::cli {

inline CLI::Validator number_that_is(const std::string& wanted, bool (*holds)(double)) {
  return {[=](const std::string& text) {
            char* end = nullptr;
            const double value = std::strtod(text.c_str(), &end);
            return !text.empty() && *end == '\0' && std::isfinite(value) && holds(value)
                       ? ""
                       : fmt::format("must be a number {}, not {}", wanted, text);
          },
          ""};
}

inline CLI::Validator positive() {
  return number_that_is("above 0", [](double value) { return value > 0; });
}

inline CLI::Validator not_negative() {
  return number_that_is("from 0 up", [](double value) { return value >= 0; });
}

inline CLI::Validator share() {
  return number_that_is("in [0, 1)", [](double value) { return value >= 0 && value < 1; });
}

/// Rewrites an amount with a unit as a plain number.
inline CLI::Validator amount(const std::string& example) {
  return {[=](std::string& text) {
            const std::optional<std::int64_t> number = parse_amount(text);
            if (!number) return fmt::format("must be an amount such as {}, not {}", example, text);
            text = std::to_string(*number);
            return std::string();
          },
          ""};
}

template <class Bytes>
CLI::Option* add_size(CLI::App& command, const std::string& name, Bytes& bytes,
                      const std::string& help) {
  return command.add_option(name, bytes, help)->transform(amount("4GiB"))->type_name("SIZE");
}

}  // namespace stillframe::cli
