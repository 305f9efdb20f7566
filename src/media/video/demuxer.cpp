#include "media/video/demuxer.h"

#include <algorithm>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/numbers.h"
#include "media/limits.h"
#include "media/video/container.h"

namespace stillframe {
namespace {

void start_ffmpeg() {
  static std::once_flag once;
  std::call_once(once, [] {
    av_log_set_level(AV_LOG_QUIET);
    // A few bytes of a header can ask for a table of any size. This holds the largest RGBA frame.
    av_max_alloc(4 * kMaxPixels + 16 * kMebibyte);
  });
}

bool is_keyframe(const AVPacket& packet) { return (packet.flags & AV_PKT_FLAG_KEY) != 0; }

ContainerHeader read_container_header(const AVInputFormat& container, const ByteSource& source) {
  if (is_one_of(container, "mov")) return read_mov_header(source);
  if (is_one_of(container, "matroska")) return read_matroska_header(source);
  return is_flv(container) ? read_flv_header(source) : ContainerHeader{};
}

bool is_sound(const AVStream* stream) { return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO; }

std::int64_t whole_seconds_of(const AVStream& stream, std::int64_t stamp) {
  return av_rescale_q_rnd(stamp, stream.time_base, {1, 1}, AV_ROUND_DOWN);
}

}  // namespace

PacketMark mark_of(const AVPacket& packet) {
  return {.position = packet.pos,
          .stamp = packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts,
          .size = packet.size,
          .has_new_settings =
              av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, nullptr) != nullptr};
}

Demuxer::Demuxer(const ByteSource& source, TrackChoice choice)
    : io_(source),
      choice_(choice),
      packet_(own(av_packet_alloc())),
      ahead_(own(av_packet_alloc())) {
  start_ffmpeg();
  open_container();
  has_table_ = is_one_of(container(), "mov");
  is_transport_stream_ = is_one_of(container(), "mpegts");
  std::vector<ColourTags> tags;  // Studying the streams overwrites them.
  for (const AVStream* stream : streams()) tags.emplace_back(*stream);
  if (!has_table_) study_streams();
  choose_track();
  if (stream_->index < std::ssize(tags)) colour_tags_ = tags[stream_->index];
  if (has_table_) {
    format_->flags |= AVFMT_FLAG_NOPARSE;  // A parser would look at data that was not read.
    for (AVStream* stream : streams()) {
      if (stream != stream_) stream->discard = AVDISCARD_ALL;
    }
  }
  if (stream_->codecpar->codec_id == AV_CODEC_ID_H264) look_for_fields();
}

void Demuxer::open_container() {
  const AVInputFormat& container = find_container(io_.context(), io_.cursor());
  format_ = own(avformat_alloc_context());
  format_->pb = &io_.context();
  // Opening sets this too. But if anything throws before that, closing would free our reader.
  format_->flags |= AVFMT_FLAG_CUSTOM_IO;
  // A MOV may name other files. Opening any takes a protocol, and none is allowed.
  check_allocation(av_opt_set(format_.get(), "protocol_whitelist", "none", 0));

  header_ = read_container_header(container, io_.cursor().source());
  AVDictionary* options = nullptr;
  if (leaves_edits()) av_dict_set_int(&options, "ignore_editlist", 1, 0);
  // In MPEG-TS, a recording that was appended may carry its video under another packet id.
  av_dict_set_int(&options, "merge_pmt_versions", 1, 0);
  AVFormatContext* format = format_.release();  // A failure to open frees it and leaves null.
  const int status = avformat_open_input(&format, "", &container, &options);
  av_dict_free(&options);
  format_.reset(format);
  io_.cursor().rethrow_failure();
  if (status < 0) {
    fail("{}: cannot be read as {}: it is damaged or cut off", io_.cursor().source().name(),
         container.long_name != nullptr ? container.long_name : container.name);
  }
}

// FLV names a stream only with its first packet, and one that is not yet known can get no options.
void Demuxer::meet_streams() {
  constexpr int kMostPackets = 256;
  const std::int64_t start = avio_tell(&io_.context());
  for (int i = 0; i < kMostPackets && av_read_frame(format_.get(), packet_.get()) >= 0; ++i) {
    const AVMediaType type = format_->streams[packet_->stream_index]->codecpar->codec_type;
    av_packet_unref(packet_.get());
    if (type == AVMEDIA_TYPE_VIDEO) break;
  }
  av_seek_frame(format_.get(), -1, start, AVSEEK_FLAG_BYTE);
}

// FFmpeg learns what a header leaves out by decoding a little, so its decoders get the limit too.
void Demuxer::study_streams() {
  if (is_flv(container())) meet_streams();
  std::vector<AVDictionary*> options(format_->nb_streams);
  for (const AVStream* stream : streams()) {
    check_frame_size(*stream);
  }
  for (AVDictionary*& option : options) av_dict_set_int(&option, "max_pixels", kMaxPixels, 0);
  // It also fails over a stream that is of no use here, and decoding will tell about the video.
  avformat_find_stream_info(format_.get(), options.data());
  for (AVDictionary*& option : options) av_dict_free(&option);
  io_.cursor().rethrow_failure();
}

void Demuxer::choose_track() {
  const std::string name = io_.cursor().source().name();
  tracks_ = VideoTracks(streams(), header_.tracks);
  if (tracks_.all().empty()) {
    fail("{}: {}", name,
         std::ranges::any_of(streams(), is_sound) ? "holds sound but no video"
                                                  : "is not an image or a video");
  }
  check_track_number(name, choice_.number, track_count());
  const int number = choice_.number.value_or(tracks_.preferred());
  const VideoTrack* track = choice_.alpha ? tracks_.alpha_of(number) : &tracks_.all()[number];
  if (track == nullptr) fail("{}: changed while it was being read", name);
  choice_.number = number;
  track_ = *track;
  stream_ = track_.stream;
  check_frame_size(*stream_);
}

// A table does not say whether a packet is a field. To learn that, every packet must be read, which
// is done only if the video starts interlaced.
void Demuxer::look_for_fields() {
  Parser parser(*stream_->codecpar);
  const bool may_have_fields =
      has_table_ ? read(*ahead_) && parser.is_interlaced(*ahead_)
                 : stream_->codecpar->field_order != AV_FIELD_PROGRESSIVE || clock_may_jump();
  if (may_have_fields) field_parser_ = std::move(parser);
}

void Demuxer::check_frame_size(const AVStream& stream) const {
  const std::string name = io_.cursor().source().name();
  check_pixel_limit(name, {stream.codecpar->width, stream.codecpar->height});
  // A decoder forgets a size that it has refused.
  if (const AVCodecParserContext* parser = av_stream_get_parser(&stream)) {
    check_pixel_limit(name, {parser->width, parser->height});
  }
}

AVRational Demuxer::pixel_aspect(AVFrame& frame) const {
  return av_guess_sample_aspect_ratio(format_.get(), stream_, &frame);
}

AVRational Demuxer::nominal_rate() const {
  const AVRational rate = av_guess_frame_rate(format_.get(), stream_, nullptr);
  return rate.num > 0 ? rate : stream_->avg_frame_rate;
}

bool Demuxer::leaves_edits() const {
  return std::ranges::any_of(header_.tracks, &TrackHeader::is_retimed);
}

bool Demuxer::clock_may_jump() const { return is_one_of(container(), "mpeg,mpegts"); }

std::int64_t Demuxer::frames_listed() const {
  const std::int64_t entries = avformat_index_get_entries_count(stream_);
  // Elsewhere the count is a guess: an AVI that was written to a pipe states a billion frames.
  return has_table_ ? std::max(entries, stream_->nb_frames) : entries;
}

double Demuxer::stated_seconds() const {
  if (has_table_) return std::max(av_q2d(stream_->time_base) * stream_->duration, 0.0);
  if (is_one_of(container(), "avi") && stream_->nb_frames > kMaxFrames) return 0;  // See above.
  const bool is_stated = format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                         format_->duration != AV_NOPTS_VALUE;
  return is_stated ? static_cast<double>(format_->duration) / AV_TIME_BASE : 0;
}

std::optional<double> Demuxer::sound_start() const {
  for (const AVStream* stream : streams()) {
    if (!is_sound(stream)) continue;
    if (stream->start_time != AV_NOPTS_VALUE) return av_q2d(stream->time_base) * stream->start_time;
    if (has_table_) return 0;
  }
  return std::nullopt;
}

std::vector<std::int64_t> Demuxer::seconds_with_sound() const {
  std::set<std::int64_t> seconds = seconds_with_sound_;
  for (AVStream* stream : streams()) {
    if (!has_table_ || !is_sound(stream)) continue;
    for (int i = 0; i < avformat_index_get_entries_count(stream); ++i) {
      seconds.insert(whole_seconds_of(*stream, avformat_index_get_entry(stream, i)->timestamp));
    }
  }
  return {seconds.begin(), seconds.end()};
}

std::vector<int> Demuxer::moving_tracks() const {
  std::vector<int> numbers;
  for (int number = 0; number < track_count(); ++number) {
    const AVStream* stream = tracks_.all()[number].stream;
    const bool was_read = stream->index < std::ssize(packets_of_stream_);
    const std::int64_t packets = has_table_ ? avformat_index_get_entries_count(stream)
                                 : was_read ? packets_of_stream_[stream->index]
                                            : 0;
    if (packets > 1) numbers.push_back(number);
  }
  return numbers;
}

bool Demuxer::fell_short(double slack) const {
  return has_table_ ? packets_read_ < avformat_index_get_entries_count(stream_)
                    : stated_seconds() - seconds_read_ > slack;
}

bool Demuxer::read(AVPacket& packet) {
  while (true) {
    av_packet_unref(&packet);
    const int status = av_read_frame(format_.get(), &packet);
    io_.cursor().rethrow_failure();
    // MPEG-TS says this after a stretch that holds no packet, and can go on.
    if (status == AVERROR(EAGAIN) && avio_feof(&io_.context()) == 0) continue;
    if (status < 0) return false;

    const AVStream& stream = *streams()[packet.stream_index];
    const double tick = av_q2d(stream.time_base);
    if (const std::int64_t start = std::max(packet.pts, packet.dts); start != AV_NOPTS_VALUE) {
      seconds_read_ = std::max(seconds_read_, tick * start + tick * packet.duration);
    }
    packets_of_stream_.resize(streams().size());
    ++packets_of_stream_[stream.index];
    if (&stream != stream_) {
      note_other_packet(stream, packet);
      continue;
    }
    run_of_others_ = 0;
    // Where the packet id changes, the last frame under the old one is given out only at the end of
    // the file. It cannot be decoded there, and no other frame refers to it.
    if (is_transport_stream_ && packet.pos >= 0) {
      if (packet.pos < latest_position_) continue;
      latest_position_ = packet.pos;
    }
    ++packets_read_;
    // An empty packet is no frame, and a decoder would take it for the end of the stream.
    if (packet.size > 0) return true;
  }
}

void Demuxer::note_other_packet(const AVStream& stream, const AVPacket& packet) {
  if (stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO) {
    longest_run_of_others_ = std::max(longest_run_of_others_, ++run_of_others_);
  }
  if (is_sound(&stream) && packet.pts != AV_NOPTS_VALUE &&
      std::ssize(seconds_with_sound_) <= kMaxSeconds) {
    seconds_with_sound_.insert(whole_seconds_of(stream, packet.pts));
  }
}

AVPacket* Demuxer::next() {
  if (ahead_->size > 0) {
    std::swap(packet_, ahead_);
    av_packet_unref(ahead_.get());
  } else if (!read(*packet_)) {
    return nullptr;
  }
  if (field_parser_) join_second_field();
  // VP8 keeps a frame that is only ever referred to in a packet of its own (RFC 6386, 9.1).
  constexpr int kShowFrame = 0x10;
  if (stream_->codecpar->codec_id == AV_CODEC_ID_VP8 && !has_table_ &&
      (packet_->data[0] & kShowFrame) == 0) {
    packet_->flags |= AV_PKT_FLAG_DISCARD;
  }
  return packet_.get();
}

// Camcorders and broadcasts code the two fields of an H.264 frame apart, and FFmpeg gives a packet
// for each. Its decoder takes them just as well together.
void Demuxer::join_second_field() {
  const AVPictureStructure first = field_parser_->structure_of(*packet_);
  const bool is_top = first == AV_PICTURE_STRUCTURE_TOP_FIELD;
  if ((!is_top && first != AV_PICTURE_STRUCTURE_BOTTOM_FIELD) || !read(*ahead_)) return;
  const AVPictureStructure other =
      is_top ? AV_PICTURE_STRUCTURE_BOTTOM_FIELD : AV_PICTURE_STRUCTURE_TOP_FIELD;
  // A recording may start on a second field. The pairs fall into step at a keyframe.
  const bool starts_anew = is_keyframe(*ahead_) && !is_keyframe(*packet_);
  if (starts_anew || field_parser_->structure_of(*ahead_) != other) return;

  const int first_size = packet_->size;
  check_allocation(av_grow_packet(packet_.get(), ahead_->size));
  std::copy_n(ahead_->data, ahead_->size, packet_->data + first_size);
  packet_->duration += ahead_->duration;
  packet_->flags |= ahead_->flags & AV_PKT_FLAG_CORRUPT;
  av_packet_unref(ahead_.get());
}

const AVPacket* Demuxer::next_header() {
  if (has_table_ && !field_parser_) {
    const AVIndexEntry* entry = avformat_index_get_entry(stream_, packets_read_);
    io_.pass_over(entry != nullptr ? entry->pos : 0, entry != nullptr ? entry->size : 0);
  }
  return next();
}

bool Demuxer::seek(std::int64_t stamp) {
  av_packet_unref(ahead_.get());
  latest_position_ = 0;
  const int status = av_seek_frame(format_.get(), stream_->index, stamp, AVSEEK_FLAG_BACKWARD);
  io_.cursor().rethrow_failure();
  return status >= 0;
}

AVPacket* Demuxer::jump_to(const PacketMark& keyframe) {
  // These have no index or no clock to rely on, but can be joined where a packet starts.
  const bool by_bytes = is_raw(container()) || is_one_of(container(), "flv,ivf,mpeg,mpegts");
  if (by_bytes) {
    // A program stream's packets do not start where frames do, and its parser must fall into step.
    const std::int64_t lead = is_one_of(container(), "mpeg") ? 64 * kKibibyte : 0;
    const std::int64_t position = std::max<std::int64_t>(keyframe.position - lead, 0);
    if (av_seek_frame(format_.get(), -1, position, AVSEEK_FLAG_BYTE) < 0) return nullptr;
    latest_position_ = 0;
  } else if (!seek(keyframe.stamp)) {
    return nullptr;
  }
  av_packet_unref(ahead_.get());
  while (next() != nullptr && packet_->pos <= keyframe.position) {
    PacketMark found = mark_of(*packet_);
    if (by_bytes) found.stamp = keyframe.stamp;
    if (found == keyframe) return packet_.get();
  }
  return nullptr;
}

}  // namespace stillframe
