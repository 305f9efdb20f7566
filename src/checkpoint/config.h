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

/// Typed access to a JSON object, such as config.json or a request body. Errors name the file and
/// the key at fault. A null value counts as absent.
///
/// Values are read as bool, int, std::int64_t, float, double, std::string, or a std::vector of int,
/// float, double or std::string. A scalar can be read as a vector of one element. A float may be
/// infinite, but never NaN.
class Config {
 public:
  /// An empty object.
  Config();
  /// `origin` names the object in errors, and may be empty.
  Config(nlohmann::json object, std::string origin);
  static Config load(const std::filesystem::path& file);
  static Config parse(std::string_view json, std::string origin);

  bool contains(std::string_view key) const;
  /// Whether the key is present and null, for the rare setting where null differs from absent.
  bool is_null(std::string_view key) const;
  std::vector<std::string> keys() const;

  bool has_section(std::string_view key) const;
  /// The object under `key`, or an empty one.
  Config section(std::string_view key) const;
  /// The objects in the list under `key`.
  std::vector<Config> sections(std::string_view key) const;

  /// The unconverted value, for a key that accepts several types. nullptr if it is absent.
  const nlohmann::json* raw(std::string_view key) const;
  /// This object's path in its document, such as "messages[0].content[1]".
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

  /// Reads a size or a count. It must be from 1 to 2^24, so sums and small multiples fit an int.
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
