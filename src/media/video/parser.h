#pragma once

#include <cstdint>
#include <span>

#include "media/video/ffmpeg.h"

namespace stillframe {

/// Cuts a codec's stream into frames and reads their headers, without decoding them.
class Parser {
 public:
  /// For a stream that comes in pieces of any size.
  explicit Parser(AVCodecID codec);
  /// For one whose packets are whole frames or fields already.
  explicit Parser(const AVCodecParameters& parameters);

  /// Takes bytes from the front of `bytes`, which FFmpeg's padding must follow. Returns a frame if
  /// they end one, valid until the next call. No bytes mark the end of the stream.
  std::span<const std::uint8_t> parse(std::span<const std::uint8_t>& bytes);

  /// Whether the packet is a frame or a field, and which field.
  AVPictureStructure structure_of(const AVPacket& packet);
  /// Whether the packet is a field, or a frame whose fields show two moments.
  bool is_interlaced(const AVPacket& packet);

 private:
  Av<AVCodecContext> codec_;
  Av<AVCodecParserContext> parser_;
};

}  // namespace stillframe
