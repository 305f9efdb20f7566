#pragma once

#include <optional>
#include <span>

#include "media/source.h"
#include "media/video/ffmpeg.h"
#include "media/video/index.h"
#include "media/video/parser.h"
#include "media/video/source_io.h"

namespace stillframe {

PacketMark mark_of(const AVPacket& packet);

/// The packets of a source's video stream, one to a frame, in the order they are stored. Every
/// demuxer of one source gives the same packets, so a packet's number identifies it.
class Demuxer {
 public:
  /// Refuses a source without a video stream, and one whose frames are over the limit of pixels.
  explicit Demuxer(const Source& source);

  const AVInputFormat& container() const { return *format_->iformat; }
  const AVStream& stream() const { return *stream_; }
  /// MP4 and MOV describe each stream in full, and list the place and times of every packet.
  bool has_table() const { return has_table_; }
  /// A pixel's width over its height; 0 if neither the container nor the frame says.
  AVRational pixel_aspect(AVFrame& frame) const;
  /// Frames a second, going by the headers; 0 if they do not say.
  AVRational nominal_rate() const;
  /// Whether pieces may have been joined byte for byte, each with a clock of its own.
  bool clock_may_jump() const;
  /// How many frames the container has listed so far. It may list none, or only keyframes.
  std::int64_t frames_listed() const;
  /// The length that the header claims, or 0.
  double stated_seconds() const;

  /// When its first sound plays, in seconds on the container's clock.
  std::optional<double> sound_start() const;
  /// Whether it is an animated AVIF with a track of opacity.
  bool has_alpha_track() const;

  /// How much sound lay before the latest packet, since the one before it.
  float seconds_of_sound() const { return seconds_of_sound_; }
  /// The most frames of other video streams that have come with none of this one between them.
  int longest_run_of_others() const { return longest_run_of_others_; }

  /// Valid until the next call. Null at the end, or where the container can be read no further.
  AVPacket* next();
  /// Likewise, for a pass over all packets that looks at none of their data. Where the container
  /// has a table of its packets, that data is not read.
  const AVPacket* next_header();

  /// Gives that keyframe as `next` would. FFmpeg's seeking may land before it or after it, so this
  /// reads on until it meets the very packet. Null if it never does, and the place is then lost.
  AVPacket* jump_to(const PacketMark& keyframe);
  /// Goes to the last keyframe before this time of the stream's clock, or thereabouts.
  bool seek(std::int64_t stamp);

  /// Once all packets are read: whether the container promised more, by over `slack` seconds.
  bool fell_short(double slack) const;

 private:
  std::span<AVStream*> streams() const { return {format_->streams, format_->nb_streams}; }
  void open_container();
  void meet_streams();
  void study_streams();
  void choose_stream();
  void check_frame_size(const AVStream& stream) const;
  bool read(AVPacket& packet);
  void join_second_field();

  SourceIo io_;
  Av<AVFormatContext> format_;
  bool has_table_ = false;
  AVStream* stream_ = nullptr;
  std::optional<Parser> field_parser_;
  Av<AVPacket> packet_;
  Av<AVPacket> ahead_;  ///< Read, but not yet given. Empty if there is none.
  float seconds_of_sound_ = 0;
  int longest_run_of_others_ = 0;
  int packets_read_ = 0;
  double seconds_read_ = 0;  ///< The latest time in any stream.
};

}  // namespace stillframe
