#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stillframe {

/// Far above any vocabulary. It keeps a corrupt file from sizing the tables.
inline constexpr std::size_t kTokenLimit = 1 << 21;

/// A parsed tokenizer.json. Its two large tables are kept flat, because building and freeing a
/// JSON tree of them would take longer than all the rest of loading.
struct TokenizerFile {
  /// The whole file, but with `model.vocab` and `model.merges` left empty.
  nlohmann::json settings = nlohmann::json::object();
  std::vector<std::pair<std::string, std::uint64_t>> vocabulary{};
  std::vector<std::pair<std::string, std::string>> merges{};
};

TokenizerFile parse_tokenizer_file(std::string_view content);

}  // namespace stillframe
