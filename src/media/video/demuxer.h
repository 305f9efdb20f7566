#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "media/byte_source.h"
#include "media/video/colour_tags.h"
#include "media/video/ffmpeg.h"
#include "media/video/index.h"
#include "media/video/parser.h"
#include "media/video/source_io.h"
#include "media/video/track_header.h"
#include "media/video/tracks.h"

namespace stillframe {

PacketMark mark_of(const AVPacket& packet);

/// The packets of a source's video track, one to a frame, in the order they are stored. Every
/// demuxer of that track gives the same packets, so a packet's number identifies it.
class Demuxer {
 public:
  /// Refuses a source without that track, and one whose frames are over the limit of pixels.
  explicit Demuxer(const ByteSource& source, TrackChoice choice = {});

  const AVInputFormat& container() const { return *format_->iformat; }
  const AVStream& stream() const { return *stream_; }
  const VideoTrack& track() const { return track_; }
  /// With the number filled in.
  TrackChoice choice() const { return choice_; }
  int track_count() const { return static_cast<int>(tracks_.all().size()); }
  bool has_alpha_track() const { return tracks_.alpha_of(*choice_.number) != nullptr; }
  bool has_appended_file() const { return header_.has_appended_file; }
  /// Whether the times of the packets are those of the recording, and leave the edit list out.
  bool leaves_edits() const;
  /// MP4 and MOV describe each stream in full, and list the place and times of every packet.
  bool has_table() const { return has_table_; }
  /// A pixel's width over its height; 0 if neither the container nor the frame says.
  AVRational pixel_aspect(AVFrame& frame) const;
  const ColourTags& colour_tags() const { return colour_tags_; }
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

  // Once all packets are read:
  /// The whole seconds of the container's clock in which some sound starts, ascending.
  std::vector<std::int64_t> seconds_with_sound() const;
  /// The numbers of the video tracks that hold more than one picture.
  std::vector<int> moving_tracks() const;
  /// The most frames of other video streams that have come with none of this one between them.
  int longest_run_of_others() const { return longest_run_of_others_; }
  /// Whether the container promised more, by over `slack` seconds.
  bool fell_short(double slack) const;

  /// Valid until the next call. Null at the end, or where the container can be read no further.
  AVPacket* next();
  /// Likewise, for a pass over all packets that looks at none of their data. Where the container
  /// has a table of its packets, that data is not read, unless it may hold fields to be joined.
  const AVPacket* next_header();

  /// Gives that keyframe as `next` would. FFmpeg's seeking may land before it or after it, so this
  /// reads on until it meets the very packet. Null if it never does, and the place is then lost.
  AVPacket* jump_to(const PacketMark& keyframe);
  /// Goes to the last keyframe before this time of the stream's clock, or thereabouts.
  bool seek(std::int64_t stamp);

 private:
  std::span<AVStream*> streams() const { return {format_->streams, format_->nb_streams}; }
  void open_container();
  void meet_streams();
  void study_streams();
  void choose_track();
  void look_for_fields();
  void check_frame_size(const AVStream& stream) const;
  bool read(AVPacket& packet);
  void note_other_packet(const AVStream& stream, const AVPacket& packet);
  void join_second_field();

  SourceIo io_;
  Av<AVFormatContext> format_;
  bool has_table_ = false;
  bool is_transport_stream_ = false;
  ContainerHeader header_;
  VideoTracks tracks_;
  TrackChoice choice_;
  VideoTrack track_;
  AVStream* stream_ = nullptr;  ///< That of `track_`.
  ColourTags colour_tags_;
  std::optional<Parser> field_parser_;
  Av<AVPacket> packet_;
  Av<AVPacket> ahead_;  ///< Read, but not yet given. Empty if there is none.
  std::set<std::int64_t> seconds_with_sound_;
  std::vector<std::int64_t> packets_of_stream_;  ///< How many have been read of each.
  int run_of_others_ = 0;
  int longest_run_of_others_ = 0;
  std::int64_t latest_position_ = 0;  ///< Of the track's packets since the last jump.
  int packets_read_ = 0;
  double seconds_read_ = 0;  ///< The latest time in any stream.
};

}  // namespace stillframe
