#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "stillframe/media.h"
#include "stillframe/tools.h"

namespace stillframe {

/// Immutable bytes in memory. Copies share them.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::vector<std::uint8_t> bytes) {
    auto owned = std::make_shared<const std::vector<std::uint8_t>>(std::move(bytes));
    view_ = *owned;
    owner_ = std::move(owned);
  }
  /// Borrows `view` without a copy. `owner` must keep it alive and unchanged, and may be released
  /// on any thread.
  Bytes(std::span<const std::uint8_t> view, std::shared_ptr<const void> owner)
      : view_(view), owner_(std::move(owner)) {}

  std::span<const std::uint8_t> view() const { return view_; }

 private:
  std::span<const std::uint8_t> view_;
  std::shared_ptr<const void> owner_;
};

/// An image or video file. Its content says which, whatever its name.
struct MediaFile {
  std::filesystem::path path;
};

/// The decoded frames of a video, or one decoded image.
struct Frames {
  Bytes pixels{};  ///< [frames, height, width, channels] in sRGB, with no padding.
  int width = 0;
  int height = 0;
  int channels = 3;  ///< 3 for RGB, or 4 for RGBA.
  /// When each frame shows, in seconds, ascending. Empty for an image.
  std::vector<double> times{};
  /// The video's length in seconds. By default, the last frame lasts as long as the average one.
  std::optional<double> duration{};
  /// If true, the model sees every frame. If false, it samples them as it would from a file.
  bool is_sampled = true;
};

/// Internal: media that the server finds by a URL or a uuid.
struct MediaLink;

/// An image or a video in any form. `Bytes` are those of an encoded file, such as a JPEG or an MP4.
struct Media {
  std::variant<MediaFile, Bytes, Frames, std::shared_ptr<MediaLink>> data;
  PartOptions options{};
  /// What the sender takes it for. The content decides, except that an animation that is sent as an
  /// image gives only its first frame.
  std::optional<MediaKind> kind{};
  /// What errors and warnings call it. By default, that is its place in the request, such as
  /// "messages[0].content[1]". A file always goes by its path.
  std::string name{};
};

/// Text is UTF-8 and stays text, even if it spells a special token. A bare `MediaFile` is short for
/// `Media{file}`.
using MessagePart = std::variant<std::string, MediaFile, Media>;

/// One turn of a conversation. A tool's result is a message with the role "tool".
struct Message {
  std::string role = "user";
  std::vector<MessagePart> content{};
  // Of an assistant's message:
  std::vector<ToolCall> tool_calls{};
  std::string reasoning{};
  // Of a tool's:
  std::string tool_call_id{};
};

}  // namespace stillframe
