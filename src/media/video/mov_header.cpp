// Parses the MP4 track boxes that FFmpeg does not expose, as defined by ISO/IEC 14496-12 and, for
// `irot` and `imir`, ISO/IEC 23008-12.

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "media/video/byte_range.h"
#include "media/video/track_header.h"

namespace stillframe {
namespace {

struct Box {
  std::string type;
  ByteRange content;
};

std::optional<Box> next_box(ByteRange& boxes) {
  if (boxes.size() < 8) return std::nullopt;
  std::uint64_t size = boxes.number(4);
  std::string type = boxes.text(4);
  if (size == 0) return Box{std::move(type), boxes.take(boxes.size())};
  const std::uint64_t header = size == 1 ? 16 : 8;
  if (size == 1) size = boxes.number(8);
  if (size < header) return std::nullopt;
  return Box{std::move(type), boxes.take(size - header)};
}

/// The content of the first box at this path of nested box types. Empty if there is none.
ByteRange find_box(ByteRange boxes, std::initializer_list<std::string_view> path) {
  for (const std::string_view type : path) {
    std::optional<Box> box = next_box(boxes);
    while (box && box->type != type) box = next_box(boxes);
    boxes = box ? box->content : boxes.take(0);
  }
  return boxes;
}

/// Consumes a box's version and flags, and returns the size of its time fields: 8 bytes in version
/// 1, else 4.
int time_field_bytes(ByteRange& box) { return box.number(4) >> 24 == 1 ? 8 : 4; }

/// The field after the creation and modification times: the timescale in `mvhd` and `mdhd`, and the
/// track id in `tkhd`.
std::uint32_t number_after_dates(ByteRange header) {
  const int bytes = time_field_bytes(header);
  return header.skip(2 * bytes).number(4);
}

double signed_fraction(ByteRange& box) {
  const auto numerator = static_cast<std::int32_t>(box.number(4));
  return numerator / static_cast<double>(box.number(4));
}

/// The clean aperture (`clap`) is a crop, given as a size and an offset from the centre of the
/// stored picture.
ContainerCrop read_clean_aperture(ByteRange clap, Size stored) {
  ContainerCrop crop{.stored = stored};
  crop.width = signed_fraction(clap);
  crop.height = signed_fraction(clap);
  crop.left = signed_fraction(clap) + (stored.width - crop.width) / 2;
  crop.top = signed_fraction(clap) + (stored.height - crop.height) / 2;
  return crop;
}

/// `irot` rotates the picture anticlockwise, and `imir` then mirrors it.
std::optional<Orientation> read_orientation(ByteRange properties) {
  ByteRange irot = find_box(properties, {"irot"});
  ByteRange imir = find_box(properties, {"imir"});
  if (irot.empty() && imir.empty()) return std::nullopt;
  const std::uint64_t quarters = irot.number(1) % 4;
  Orientation orientation{.transpose = quarters % 2 == 1,
                          .mirror_x = quarters >= 2,
                          .mirror_y = quarters == 1 || quarters == 2};
  if (!imir.empty()) {
    bool& mirror = imir.number(1) % 2 == 1 ? orientation.mirror_x : orientation.mirror_y;
    mirror = !mirror;
  }
  return orientation;
}

void read_sample_entry(Box entry, ByteRange tkhd, TrackHeader& track) {
  track.is_encrypted = entry.type == "encv" || entry.type == "drmi";
  ByteRange fields = entry.content.take(78);
  const Size stored{static_cast<int>(fields.skip(24).number(2)),
                    static_cast<int>(fields.number(2))};
  const ByteRange properties = entry.content;
  track.orientation = read_orientation(properties);

  if (const ByteRange clap = find_box(properties, {"clap"}); !clap.empty()) {
    track.crop = read_clean_aperture(clap, stored);
    // `tkhd` ends with the display size, in 16.16 fixed point. FFmpeg takes that for the size of
    // the uncropped picture, and derives a wrong pixel aspect ratio unless `pasp` states one.
    const Size shown{static_cast<int>(tkhd.skip(tkhd.size() - 8).number(4) >> 16),
                     static_cast<int>(tkhd.number(4) >> 16)};
    if (find_box(properties, {"pasp"}).empty() && shown != stored) {
      track.crop->aspect = static_cast<double>(shown.width) / shown.height;
    }
  }
  if (ByteRange auxi = find_box(properties, {"auxi"}); !auxi.empty()) {
    const std::string urn = auxi.skip(4).name();
    const bool is_alpha = urn.ends_with(":alpha") || urn.ends_with(":auxid:1");
    track.role = is_alpha ? TrackHeader::Role::kAlpha : TrackHeader::Role::kOther;
  }
}

void read_references(ByteRange tref, TrackHeader& track) {
  while (std::optional<Box> reference = next_box(tref)) {
    if (reference->type == "prem") track.is_premultiplied = true;
    if (reference->type == "thmb") track.role = TrackHeader::Role::kOther;
    if (reference->type == "auxl") {
      track.role = TrackHeader::Role::kAlpha;  // `read_sample_entry` may correct this.
      track.main_track_id = static_cast<int>(reference->content.number(4));
    }
  }
}

/// Reads the edit list. `scale` converts the movie's ticks to the track's.
void read_edits(ByteRange elst, double scale, TrackHeader& track) {
  const int bytes = time_field_bytes(elst);
  const std::uint64_t no_media = bytes == 8 ? UINT64_MAX : UINT32_MAX;
  bool pauses = false;
  double start = 0;
  for (std::uint64_t left = elst.number(4); left > 0 && !elst.empty(); --left) {
    const double duration = scale * static_cast<double>(elst.number(bytes));
    const std::uint64_t media_start = elst.number(bytes);
    const double speed = static_cast<std::int32_t>(elst.number(4)) / 65536.0;
    if (media_start == no_media) {
      pauses |= !track.edits.empty() && duration > 0;
    } else {
      track.edits.push_back({start, duration, static_cast<double>(media_start), speed});
    }
    start += duration;
  }
  if (track.edits.size() == 1) {
    Edit& edit = track.edits.front();
    // A single edit with speed 0 would freeze the whole movie. It comes from a muxer that omitted
    // the speed, or wrote it in the wrong half of the 16.16 field.
    if (std::abs(edit.speed) < 1e-3) edit.speed = 1;
    // In a fragmented MP4, 0 means all the rest.
    if (edit.duration == 0) edit.duration = INFINITY;
  }
  track.is_retimed =
      pauses || std::ranges::any_of(track.edits, [](const Edit& edit) { return edit.speed != 1; });
}

std::optional<TrackHeader> read_trak(ByteRange trak, double movie_timescale) {
  constexpr auto kHandlers = std::to_array<std::string_view>({"vide", "pict", "auxv"});
  const std::string handler = find_box(trak, {"mdia", "hdlr"}).skip(8).text(4);
  if (std::ranges::count(kHandlers, handler) == 0) return std::nullopt;

  const ByteRange tkhd = find_box(trak, {"tkhd"});
  const ByteRange stbl = find_box(trak, {"mdia", "minf", "stbl"});
  TrackHeader track{.id = static_cast<int>(number_after_dates(tkhd))};
  read_references(find_box(trak, {"tref"}), track);
  if (const std::optional<Box> entry = next_box(find_box(stbl, {"stsd"}).skip(8))) {
    read_sample_entry(*entry, tkhd, track);
  }
  if (movie_timescale > 0) {
    const double timescale = number_after_dates(find_box(trak, {"mdia", "mdhd"}));
    read_edits(find_box(trak, {"edts", "elst"}), timescale / movie_timescale, track);
  }
  // `stts` lists pairs of a packet count and a duration. We need only the last duration.
  ByteRange stts = find_box(stbl, {"stts"});
  if (const std::uint64_t pairs = stts.skip(4).number(4); pairs > 0) {
    track.last_duration =
        std::max(static_cast<std::int32_t>(stts.skip(8 * pairs - 4).number(4)), 0);
  }
  return track;
}

}  // namespace

ContainerHeader read_mov_header(const ByteSource& source) {
  ByteRange file(source);
  std::optional<Box> moov = next_box(file);
  while (moov && moov->type != "moov") moov = next_box(file);
  if (!moov) return {};

  ContainerHeader header;
  // With fragments, FFmpeg also plays those of an appended file, so nothing is left out.
  const bool has_fragments = !find_box(moov->content, {"mvex"}).empty();
  header.has_appended_file = !has_fragments && !find_box(file, {"ftyp"}).empty();
  const double timescale = number_after_dates(find_box(moov->content, {"mvhd"}));
  while (const std::optional<Box> box = next_box(moov->content)) {
    if (box->type != "trak") continue;
    if (auto track = read_trak(box->content, timescale)) header.tracks.push_back(*std::move(track));
  }
  return header;
}

}  // namespace stillframe
