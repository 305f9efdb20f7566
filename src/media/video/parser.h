#pragma once

#include <cstdint>
#include <span>

#include "media/video/ffmpeg.h"

namespace stillframe {

/// Wraps FFmpeg's parser, which splits a bitstream into frames and reads their headers without
/// decoding them.
class Parser {
 public:
  /// Parses a bitstream that arrives in pieces of any size.
  explicit Parser(AVCodecID codec);
  /// Parses packets that are already whole frames or fields.
  explicit Parser(const AVCodecParameters& parameters);

  /// Consumes bytes from the front of `bytes`, which must be followed by FFmpeg's padding. Returns
  /// a frame if one is complete, valid until the next call. Empty input marks the end of the
  /// stream.
  std::span<const std::uint8_t> parse(std::span<const std::uint8_t>& bytes);

  /// Whether the packet is a frame or a field, and which field.
  AVPictureStructure structure_of(const AVPacket& packet);
  /// Whether the packet is a single field or an interlaced frame.
  bool is_interlaced(const AVPacket& packet);

 private:
  Av<AVCodecContext> codec_;
  Av<AVCodecParserContext> parser_;
};

}  // namespace stillframe
