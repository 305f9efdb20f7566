#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stillframe {

/// Far above any real vocabulary. It stops a corrupt id from causing a huge allocation.
inline constexpr std::size_t kTokenLimit = 1 << 21;

/// A parsed tokenizer.json. The vocabulary and merges go into plain vectors, because building and
/// freeing a JSON tree for them would take longer than all the rest of loading.
struct TokenizerFile {
  /// The whole file, but with `model.vocab` and `model.merges` left empty.
  nlohmann::json settings = nlohmann::json::object();
  std::vector<std::pair<std::string, std::uint64_t>> vocabulary{};
  std::vector<std::pair<std::string, std::string>> merges{};
};

TokenizerFile parse_tokenizer_file(std::string_view content);

}  // namespace stillframe
