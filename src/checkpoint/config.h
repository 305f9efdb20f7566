#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe {

/// A JSON object of settings, whose errors name the file and key at fault. A null counts as absent.
/// Values are read as bool, int, float, double, std::string, or a std::vector of int, float or
/// std::string; a lone value reads as a vector of one. A float may be infinite, but never NaN.
class Config {
 public:
  /// No settings.
  Config();
  static Config load(const std::filesystem::path& file);
  /// `origin` names the text in errors: a flag, for one.
  static Config parse(std::string_view json, std::string origin);

  bool contains(std::string_view key) const;
  std::vector<std::string> keys() const;

  bool has_section(std::string_view key) const;
  /// The object under `key`, or an empty one.
  Config section(std::string_view key) const;

  template <class T>
  std::optional<T> find(std::string_view key) const;

  template <class T>
  T get(std::string_view key) const {
    if (auto value = find<T>(key)) return *std::move(value);
    reject(key, "is missing");
  }

  template <class T>
  T get(std::string_view key, T fallback) const {
    return find<T>(key).value_or(std::move(fallback));
  }

  /// A size or a count: from 1 to 2^24, so that sums and small multiples of it fit an int.
  int count(std::string_view key, std::optional<int> fallback = {}) const;

  /// Throws "<origin>: <path.to.key> <complaint>".
  [[noreturn]] void reject(std::string_view key, std::string_view complaint) const;

 private:
  std::shared_ptr<const nlohmann::json> object_;
  std::string origin_;
  std::string path_;
};

}  // namespace stillframe
