#pragma once

// What an entry of the table of options holds, and how a value gets into the field behind it.

#include <array>
#include <chrono>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "checkpoint/config.h"
#include "stillframe/media.h"

namespace stillframe::options {

/// The places where a user can set an option by its name. They combine as bits.
enum Door : unsigned {
  kAsk = 1 << 0,
  kInspect = 1 << 1,
  kServe = 1 << 2,
  kRunBatch = 1 << 3,
  kPlan = 1 << 4,
  kPlatforms = 1 << 5,
  kPython = 1 << 6,            ///< The arguments of `LLM(...)`.
  kGenerationConfig = 1 << 7,  ///< A checkpoint's generation_config.json, and its overrides.
  kChat = 1 << 8,
  kModels = 1 << 9,
  kCompletion = 1 << 10,
  kWatch = 1 << 11,
};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The numbers that an option takes. By default, any finite number.
struct Range {
  double min = -kInfinity;
  double max = kInfinity;
  bool includes_min = false;
  bool includes_max = false;

  bool contains(double number) const;
  /// "at least 1", "in [0, 1)". Empty if there are no bounds.
  std::string text() const;
};

/// Whether the word is among choices such as "int8|none".
bool is_one_of(const std::string& word, std::string_view choices);

/// How a value is written on a command line, or in a Python string.
enum class Syntax {
  kPlain,
  kSize,        ///< Bytes, with a unit or without: "4GiB".
  kTokens,      ///< A count, with a unit or without: "32K".
  kTime,        ///< Seconds, MM:SS or HH:MM:SS.
  kJsonObject,  ///< Its flag also takes dotted keys: --flag.key value.
  kJsonList,
  kSwitch,    ///< For a flag that takes no value, though its field is not a bool.
  kRepeated,  ///< For a list whose flag takes one word, and is repeated for more.
};

/// How a media option enters cache keys. Batch outputs store such keys, so an option's encoding
/// can never change, and a new option must add nothing while it has its default value.
enum class Key {
  kNameAndValue,  ///< Unless it has its default value. This is the one for a new option.
  kValue,         ///< Always.
  kValueIfSet,    ///< Unless it has its default value.
  kNone,          ///< It reaches the key by another way, or changes no embedding.
};

/// A value that a user gave, in its place in their JSON, so that an error can name that place.
struct Value {
  const Config& object;
  std::string key;

  template <class T>
  T as() const {
    return object.get<T>(key);
  }
  Config section() const { return object.section(key); }
  [[noreturn]] void reject(std::string_view complaint) const { object.reject(key, complaint); }
};

/// The struct field that an option sets. A field of any other type needs an `Option::read`.
using Field = std::variant<const void*, bool*, int*, std::int64_t*, double*, std::string*,
                           std::chrono::seconds*, std::vector<std::string>*, Colour*, ImageDetail*,
                           std::optional<bool>*, std::optional<int>*, std::optional<std::int64_t>*,
                           std::optional<std::uint64_t>*, std::optional<double>*,
                           std::optional<std::string>*, std::optional<std::filesystem::path>*>;

struct Option {
  /// The canonical name, which is vLLM's if vLLM has the option. It is also the Python keyword, and
  /// with dashes it is the flag.
  std::string_view name;
  Field field{};  ///< The value that it holds before any is read is the option's default.
  Range range{};
  std::optional<int> no_limit{};  ///< A value outside the range that means "no limit", such as -1.
  Syntax syntax = Syntax::kPlain;
  std::string_view choices{};  ///< The only words that it takes: "int8|none".
  /// Stores a value that needs more than a plain assignment to `field`.
  std::function<void(const Value&)> read{};

  unsigned doors = 0;
  std::string_view short_flag{};
  /// Its paths in a request's body. If both are given, the second holds. A path into
  /// mm_processor_kwargs or media_io_kwargs also works in the flag and the keyword of that name.
  std::array<std::string_view, 2> request{};
  std::string_view part_key{};  ///< Its key in a message's part, to set it for that part alone.

  Key key = Key::kNameAndValue;
  bool is_for_video = false;  ///< If so, an image's cache key leaves it out.

  std::string_view group{};       ///< Its heading in --help.
  std::string_view value_name{};  ///< "FILE". By default it follows from the type.
  std::string_view help;
  std::vector<std::string> (*list_choices)() = nullptr;  ///< For help, if they can change.
  std::string_view by_default{};  ///< The default in words, if the field's value does not show it.

  bool is_switch() const {
    return std::holds_alternative<bool*>(field) || syntax == Syntax::kSwitch;
  }
  bool is_list() const { return std::holds_alternative<std::vector<std::string>*>(field); }

  bool is_number() const;
  bool is_integer() const;

  /// Checks the value's type, range and choices, and stores it.
  void set(const Value& value) const;
  /// Refuses a field that was set to a number outside the range, as C++ callers can do.
  void check() const;
  /// What the field holds now. Nothing if it is unset, or has a type that only `read` knows.
  std::optional<std::string> value_text() const;
};

using Table = std::vector<Option>;

}  // namespace stillframe::options
