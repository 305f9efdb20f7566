#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe {

/// A JSON object of settings, whose errors name the file and key at fault. A null counts as absent.
/// Values are read as bool, int, std::int64_t, float, double, std::string, or a std::vector of
/// int, float, double or std::string; a lone value reads as a vector of one. A float may be
/// infinite, but never NaN.
class Config {
 public:
  /// No settings.
  Config();
  /// `origin` names the object in errors, and may be empty.
  Config(nlohmann::json object, std::string origin);
  static Config load(const std::filesystem::path& file);
  /// `origin` names the text in errors: a flag, for one.
  static Config parse(std::string_view json, std::string origin);

  bool contains(std::string_view key) const;
  /// Whether it is there and null, for the rare setting where that is not the same as absent.
  bool is_null(std::string_view key) const;
  std::vector<std::string> keys() const;

  bool has_section(std::string_view key) const;
  /// The object under `key`, or an empty one.
  Config section(std::string_view key) const;
  /// The objects in the list under `key`.
  std::vector<Config> sections(std::string_view key) const;

  /// For a value that may have one of several types. Null if it is absent.
  const nlohmann::json* raw(std::string_view key) const;
  /// Where it is in its document, as in "messages[0].content[1]".
  std::string path() const { return path_.substr(0, path_.size() - 1); }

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
  Config nested(std::string_view key, const nlohmann::json* value) const;

  std::shared_ptr<const nlohmann::json> object_;
  std::string origin_;
  std::string path_;
};

}  // namespace stillframe
