#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace stillframe {

/// An image or a video. Its content says which, whatever its name.
struct MediaFile {
  std::filesystem::path path;
};

/// One turn of a conversation. Its text is UTF-8 and stays text, even if it spells a special token.
struct Message {
  std::string role = "user";
  std::vector<std::variant<std::string, MediaFile>> content{};
};

}  // namespace stillframe
