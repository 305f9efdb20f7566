#include "media/video/demuxer.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/numbers.h"
#include "media/limits.h"
#include "media/video/container.h"

namespace stillframe {
namespace {

ContainerHeader read_container_header(const AVInputFormat& container, const ByteSource& source) {
  if (is_one_of(container, "mov")) return read_mov_header(source);
  if (is_one_of(container, "matroska")) return read_matroska_header(source);
  return is_flv(container) ? read_flv_header(source) : ContainerHeader{};
}

bool is_audio(const AVStream* stream) { return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO; }

std::int64_t whole_seconds_of(const AVStream& stream, std::int64_t timestamp) {
  return av_rescale_q_rnd(timestamp, stream.time_base, {1, 1}, AV_ROUND_DOWN);
}

}  // namespace

PacketMark mark_of(const AVPacket& packet) {
  return {.position = packet.pos,
          .timestamp = packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts,
          .size = packet.size,
          .has_new_extradata =
              av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, nullptr) != nullptr};
}

Demuxer::Demuxer(const ByteSource& source, TrackChoice choice)
    : io_(source),
      choice_(choice),
      packet_(own(av_packet_alloc())),
      ahead_(own(av_packet_alloc())) {
  start_ffmpeg();
  open_container();
  has_sample_table_ = is_one_of(container(), "mov");
  is_transport_stream_ = is_one_of(container(), "mpegts");
  // They are saved first, because `find_stream_info` overwrites them.
  std::vector<ColourTags> tags;
  for (const AVStream* stream : streams()) tags.emplace_back(*stream);
  if (!has_sample_table_) find_stream_info();
  choose_track();
  if (stream_->index < std::ssize(tags)) colour_tags_ = tags[stream_->index];
  if (has_sample_table_) {
    // A parser would read the packet data that `next_header` skips.
    format_->flags |= AVFMT_FLAG_NOPARSE;
    for (AVStream* stream : streams()) {
      if (stream != stream_) stream->discard = AVDISCARD_ALL;
    }
  }
  if (stream_->codecpar->codec_id == AV_CODEC_ID_H264) detect_field_coding();
}

void Demuxer::open_container() {
  const AVInputFormat& container = find_container(io_.context(), io_.cursor());
  format_ = own(avformat_alloc_context());
  format_->pb = &io_.context();
  // `avformat_open_input` sets this flag too, but if we throw before then, closing the context
  // would free our `AVIOContext`.
  format_->flags |= AVFMT_FLAG_CUSTOM_IO;
  // A MOV can refer to other files. Opening one needs a protocol, so we allow none.
  check_allocation(av_opt_set(format_.get(), "protocol_whitelist", "none", 0));

  header_ = read_container_header(container, io_.cursor().source());
  AVDictionary* options = nullptr;
  if (ignores_edit_list()) av_dict_set_int(&options, "ignore_editlist", 1, 0);
  // In concatenated MPEG-TS recordings, the video may continue under another PID.
  av_dict_set_int(&options, "merge_pmt_versions", 1, 0);
  // If opening fails, FFmpeg frees it and sets it to null.
  AVFormatContext* format = format_.release();
  const int status = avformat_open_input(&format, "", &container, &options);
  av_dict_free(&options);
  format_.reset(format);
  io_.cursor().rethrow_failure();
  if (status < 0) {
    fail("{}: cannot be read as {}: it is damaged or cut off", io_.cursor().source().name(),
         container.long_name != nullptr ? container.long_name : container.name);
  }
}

// FLV declares a stream only with its first packet. We read up to the first video packet and
// rewind, so that `find_stream_info` can set the pixel limit on that stream.
void Demuxer::discover_flv_streams() {
  constexpr int kMaxPackets = 256;
  const std::int64_t start = avio_tell(&io_.context());
  for (int i = 0; i < kMaxPackets && av_read_frame(format_.get(), packet_.get()) >= 0; ++i) {
    const AVMediaType type = format_->streams[packet_->stream_index]->codecpar->codec_type;
    av_packet_unref(packet_.get());
    if (type == AVMEDIA_TYPE_VIDEO) break;
  }
  av_seek_frame(format_.get(), -1, start, AVSEEK_FLAG_BYTE);
}

// FFmpeg decodes a few frames to learn what the header omits, so those decoders need the pixel
// limit too.
void Demuxer::find_stream_info() {
  if (is_flv(container())) discover_flv_streams();
  std::vector<AVDictionary*> options(format_->nb_streams);
  for (const AVStream* stream : streams()) {
    check_frame_size(*stream);
  }
  for (AVDictionary*& option : options) av_dict_set_int(&option, "max_pixels", kMaxPixels, 0);
  // The result is ignored, because an unrelated stream can make this fail. Any problem with the
  // video shows when it is decoded.
  avformat_find_stream_info(format_.get(), options.data());
  for (AVDictionary*& option : options) av_dict_free(&option);
  io_.cursor().rethrow_failure();
}

void Demuxer::choose_track() {
  const std::string name = io_.cursor().source().name();
  tracks_ = VideoTracks(streams(), header_.tracks);
  if (tracks_.all().empty()) {
    fail("{}: {}", name,
         std::ranges::any_of(streams(), is_audio) ? "holds sound but no video"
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

// Decides whether H.264 packets may be single fields that must be joined. A sample table does not
// say, and finding out means reading every packet, so we do that only if the first one is
// interlaced.
void Demuxer::detect_field_coding() {
  Parser parser(*stream_->codecpar);
  const bool may_have_fields =
      has_sample_table_
          ? read(*ahead_) && parser.is_interlaced(*ahead_)
          : stream_->codecpar->field_order != AV_FIELD_PROGRESSIVE || clock_may_jump();
  if (may_have_fields) field_parser_ = std::move(parser);
}

void Demuxer::check_frame_size(const AVStream& stream) const {
  const std::string name = io_.cursor().source().name();
  check_pixel_limit(name, {stream.codecpar->width, stream.codecpar->height});
  // A decoder resets a size that it has rejected, but the parser still has it.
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

bool Demuxer::ignores_edit_list() const {
  return std::ranges::any_of(header_.tracks, &TrackHeader::is_retimed);
}

bool Demuxer::clock_may_jump() const { return is_one_of(container(), "mpeg,mpegts"); }

std::int64_t Demuxer::frames_listed() const {
  const std::int64_t entries = avformat_index_get_entries_count(stream_);
  // In other containers `nb_frames` is unreliable: an AVI that was written to a pipe states a
  // billion frames.
  return has_sample_table_ ? std::max(entries, stream_->nb_frames) : entries;
}

double Demuxer::stated_seconds() const {
  if (has_sample_table_) return std::max(av_q2d(stream_->time_base) * stream_->duration, 0.0);
  // This AVI was written to a pipe.
  if (is_one_of(container(), "avi") && stream_->nb_frames > kMaxFrames) return 0;
  const bool is_stated = format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                         format_->duration != AV_NOPTS_VALUE;
  return is_stated ? static_cast<double>(format_->duration) / AV_TIME_BASE : 0;
}

std::optional<double> Demuxer::audio_start() const {
  for (const AVStream* stream : streams()) {
    if (!is_audio(stream)) continue;
    if (stream->start_time != AV_NOPTS_VALUE) return av_q2d(stream->time_base) * stream->start_time;
    if (has_sample_table_) return 0;
  }
  return std::nullopt;
}

std::vector<std::int64_t> Demuxer::seconds_with_audio() const {
  std::set<std::int64_t> seconds = seconds_with_audio_;
  for (AVStream* stream : streams()) {
    if (!has_sample_table_ || !is_audio(stream)) continue;
    for (int i = 0; i < avformat_index_get_entries_count(stream); ++i) {
      seconds.insert(whole_seconds_of(*stream, avformat_index_get_entry(stream, i)->timestamp));
    }
  }
  return {seconds.begin(), seconds.end()};
}

std::vector<int> Demuxer::multi_frame_tracks() const {
  std::vector<int> numbers;
  for (int number = 0; number < track_count(); ++number) {
    const AVStream* stream = tracks_.all()[number].stream;
    const bool was_read = stream->index < std::ssize(packets_of_stream_);
    const std::int64_t packets = has_sample_table_ ? avformat_index_get_entries_count(stream)
                                 : was_read        ? packets_of_stream_[stream->index]
                                                   : 0;
    if (packets > 1) numbers.push_back(number);
  }
  return numbers;
}

bool Demuxer::is_truncated(double slack) const {
  return has_sample_table_ ? packets_read_ < avformat_index_get_entries_count(stream_)
                           : stated_seconds() - seconds_read_ > slack;
}

bool Demuxer::read(AVPacket& packet) {
  while (true) {
    av_packet_unref(&packet);
    const int status = av_read_frame(format_.get(), &packet);
    io_.cursor().rethrow_failure();
    // The MPEG-TS demuxer returns EAGAIN after a stretch without a valid packet, and can continue.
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
    // When the PID changes, FFmpeg returns the last frame of the old PID only at the end of the
    // file. We drop it: it cannot be decoded there, and no other frame refers to it.
    if (is_transport_stream_ && packet.pos >= 0) {
      if (packet.pos < latest_position_) continue;
      latest_position_ = packet.pos;
    }
    ++packets_read_;
    // An empty packet holds no frame, and a decoder would take it for the end of the stream.
    if (packet.size > 0) return true;
  }
}

void Demuxer::note_other_packet(const AVStream& stream, const AVPacket& packet) {
  if (stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO) {
    longest_run_of_others_ = std::max(longest_run_of_others_, ++run_of_others_);
  }
  if (is_audio(&stream) && packet.pts != AV_NOPTS_VALUE &&
      std::ssize(seconds_with_audio_) <= kMaxSeconds) {
    seconds_with_audio_.insert(whole_seconds_of(stream, packet.pts));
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
  // VP8 stores a reference frame that is never shown (an altref) in a packet of its own (RFC 6386,
  // 9.1).
  constexpr int kShowFrame = 0x10;
  if (stream_->codecpar->codec_id == AV_CODEC_ID_VP8 && !has_sample_table_ &&
      (packet_->data[0] & kShowFrame) == 0) {
    packet_->flags |= AV_PKT_FLAG_DISCARD;
  }
  return packet_.get();
}

// Camcorders and broadcasts code the two fields of an H.264 frame separately, and FFmpeg returns a
// packet for each. We join them to keep one packet for each frame, which the decoder also accepts.
void Demuxer::join_second_field() {
  const AVPictureStructure first = field_parser_->structure_of(*packet_);
  const bool is_top = first == AV_PICTURE_STRUCTURE_TOP_FIELD;
  if ((!is_top && first != AV_PICTURE_STRUCTURE_BOTTOM_FIELD) || !read(*ahead_)) return;
  const AVPictureStructure other =
      is_top ? AV_PICTURE_STRUCTURE_BOTTOM_FIELD : AV_PICTURE_STRUCTURE_TOP_FIELD;
  // A recording may start on a second field. Never joining a keyframe to the field before it brings
  // the pairs back into step.
  const bool starts_gop = is_keyframe(*ahead_) && !is_keyframe(*packet_);
  if (starts_gop || field_parser_->structure_of(*ahead_) != other) return;

  const int first_size = packet_->size;
  check_allocation(av_grow_packet(packet_.get(), ahead_->size));
  std::copy_n(ahead_->data, ahead_->size, packet_->data + first_size);
  packet_->duration += ahead_->duration;
  packet_->flags |= ahead_->flags & AV_PKT_FLAG_CORRUPT;
  av_packet_unref(ahead_.get());
}

const AVPacket* Demuxer::next_header() {
  if (has_sample_table_ && !field_parser_) {
    const AVIndexEntry* entry = avformat_index_get_entry(stream_, packets_read_);
    io_.skip_reading(entry != nullptr ? entry->pos : 0, entry != nullptr ? entry->size : 0);
  }
  return next();
}

bool Demuxer::seek(std::int64_t timestamp) {
  av_packet_unref(ahead_.get());
  latest_position_ = 0;
  const int status = av_seek_frame(format_.get(), stream_->index, timestamp, AVSEEK_FLAG_BACKWARD);
  io_.cursor().rethrow_failure();
  return status >= 0;
}

AVPacket* Demuxer::seek_to_keyframe(const PacketMark& keyframe) {
  // These formats have no index or no reliable timestamps, so we seek to the packet's byte
  // position.
  const bool by_bytes = is_raw_stream(container()) || is_one_of(container(), "flv,ivf,mpeg,mpegts");
  if (by_bytes) {
    // In MPEG-PS, container packets are not aligned with frames, so we start early to let the
    // parser resynchronise.
    const std::int64_t lead = is_one_of(container(), "mpeg") ? 64 * kKibibyte : 0;
    const std::int64_t position = std::max<std::int64_t>(keyframe.position - lead, 0);
    if (av_seek_frame(format_.get(), -1, position, AVSEEK_FLAG_BYTE) < 0) return nullptr;
    latest_position_ = 0;
  } else if (!seek(keyframe.timestamp)) {
    return nullptr;
  }
  av_packet_unref(ahead_.get());
  while (next() != nullptr && packet_->pos <= keyframe.position) {
    PacketMark found = mark_of(*packet_);
    if (by_bytes) found.timestamp = keyframe.timestamp;
    if (found == keyframe) return packet_.get();
  }
  return nullptr;
}

}  // namespace stillframe
