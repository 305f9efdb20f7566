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

/// Wraps libavformat to read the packets of one video track, one for each frame, in decoding order.
/// Every `Demuxer` of a track gives the same packets, so a packet's number identifies it.
class Demuxer {
 public:
  /// Fails if the source lacks the chosen track, or if its frames have more than `kMaxPixels`.
  explicit Demuxer(const ByteSource& source, TrackChoice choice = {});

  const AVInputFormat& container() const { return *format_->iformat; }
  const AVStream& stream() const { return *stream_; }
  const VideoTrack& track() const { return track_; }
  /// The track in use. Its number is set even if the caller left it to the default.
  TrackChoice choice() const { return choice_; }
  int track_count() const { return static_cast<int>(tracks_.all().size()); }
  bool has_alpha_track() const { return tracks_.alpha_of(*choice_.number) != nullptr; }
  bool has_appended_file() const { return header_.has_appended_file; }
  /// Whether FFmpeg was told to ignore the MP4 edit list, because it has pauses or speed changes
  /// that FFmpeg cannot play. `apply_edits` then applies it.
  bool ignores_edit_list() const;
  /// True for MP4 and MOV, whose header lists the position and timestamps of every packet.
  bool has_sample_table() const { return has_sample_table_; }
  /// The sample aspect ratio (a pixel's width over its height), or 0 if it is not stated.
  AVRational pixel_aspect(AVFrame& frame) const;
  const ColourTags& colour_tags() const { return colour_tags_; }
  /// The frame rate according to the headers, or 0 if it is not stated.
  AVRational nominal_rate() const;
  /// Whether the container allows timestamp discontinuities. MPEG-TS and MPEG-PS do, since
  /// recordings can simply be concatenated.
  bool clock_may_jump() const;
  /// The number of frames in the container's own index so far. It may list none, or only keyframes.
  std::int64_t frames_listed() const;
  /// The duration that the header states, or 0.
  double stated_seconds() const;

  /// The start of the first audio stream, in seconds on the container's clock.
  std::optional<double> audio_start() const;

  // The next four are meaningful only after all packets have been read.

  /// The whole seconds, on the container's clock, in which an audio packet starts. Sorted.
  std::vector<std::int64_t> seconds_with_audio() const;
  /// The numbers of the video tracks that have more than one frame.
  std::vector<int> multi_frame_tracks() const;
  /// The longest run of packets from other video streams without one from this track.
  int longest_run_of_others() const { return longest_run_of_others_; }
  /// Whether the packets end before the header says that they should. A stated duration may be off
  /// by `slack` seconds.
  bool is_truncated(double slack) const;

  /// The next packet, valid until the next call. Null at the end, or where damage stops the
  /// demuxer.
  AVPacket* next();
  /// Like `next`, for a caller that needs only each packet's metadata. With a sample table, the
  /// packet's data is not read at all, unless fields may have to be joined.
  const AVPacket* next_header();

  /// Seeks to `keyframe` and returns it as `next` would. FFmpeg's seeking is inexact, so this reads
  /// on until it finds that very packet. Returns null if it overshot, and the position is then
  /// undefined.
  AVPacket* seek_to_keyframe(const PacketMark& keyframe);
  /// Seeks to roughly the last keyframe before `timestamp`, which is in the stream's time base.
  bool seek(std::int64_t timestamp);

 private:
  std::span<AVStream*> streams() const { return {format_->streams, format_->nb_streams}; }
  void open_container();
  void discover_flv_streams();
  void find_stream_info();
  void choose_track();
  void detect_field_coding();
  void check_frame_size(const AVStream& stream) const;
  bool read(AVPacket& packet);
  void note_other_packet(const AVStream& stream, const AVPacket& packet);
  void join_second_field();

  SourceIo io_;
  Av<AVFormatContext> format_;
  bool has_sample_table_ = false;
  bool is_transport_stream_ = false;
  ContainerHeader header_;
  VideoTracks tracks_;
  TrackChoice choice_;
  VideoTrack track_;
  AVStream* stream_ = nullptr;  ///< The stream of `track_`.
  ColourTags colour_tags_;
  std::optional<Parser> field_parser_;
  Av<AVPacket> packet_;
  Av<AVPacket> ahead_;  ///< A packet that was read ahead and not yet returned, or empty.
  std::set<std::int64_t> seconds_with_audio_;
  std::vector<std::int64_t> packets_of_stream_;  ///< The packets read so far, for each stream.
  int run_of_others_ = 0;
  int longest_run_of_others_ = 0;
  /// The highest file position of the track's packets since the last seek.
  std::int64_t latest_position_ = 0;
  int packets_read_ = 0;
  double seconds_read_ = 0;  ///< The latest timestamp seen in any stream.
};

}  // namespace stillframe
