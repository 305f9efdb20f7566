#include "engine/prompt/media_input.h"

#include <algorithm>

#include "media/pixel_media.h"

namespace stillframe {
namespace {

/// Adds a part's place in its request to the errors of its source. Decoding happens far from the
/// request, where that place is no longer known.
class PlacedSource final : public MediaSource {
 public:
  PlacedSource(std::shared_ptr<const MediaSource> source, std::string place)
      : source_(std::move(source)), place_(std::move(place)) {}

  std::string name() const override { return source_->name(); }

  MediaInfo probe(TimeRange range, std::optional<int> track) const override {
    return in_part(place_, [&] { return source_->probe(range, track); });
  }

  Digest digest() const override {
    return in_part(place_, [&] { return source_->digest(); });
  }

  DecodeOutcome decode(const MediaInfo& info, std::span<const int> frames,
                       const DecodeOptions& options, const FrameCallback& on_frame) const override {
    return in_part(place_, [&] { return source_->decode(info, frames, options, on_frame); });
  }

 private:
  std::shared_ptr<const MediaSource> source_;
  std::string place_;
};

std::string copy_as_string(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

double duration_of(const Frames& frames) {
  const std::vector<double>& times = frames.times;
  if (frames.duration || times.empty()) return frames.duration.value_or(0);
  const double span = times.back() - times.front();
  return times.back() + (span > 0 ? span / static_cast<double>(times.size() - 1) : 1);
}

std::shared_ptr<const MediaSource> open_frames(const std::string& name, const Frames& frames) {
  if (frames.channels != 3 && frames.channels != 4) {
    fail("{}: must have 3 or 4 channels, not {}", name, frames.channels);
  }
  const Size size{frames.width, frames.height};
  if (size.width < 1 || size.height < 1) fail("{}: has no pixels", name);
  check_pixel_limit(name, size);
  const std::int64_t count = std::max<std::int64_t>(std::ssize(frames.times), 1);
  const std::int64_t needed = count * size.width * size.height * frames.channels;
  const std::span<const std::uint8_t> pixels = frames.pixels.view();
  if (std::ssize(pixels) != needed) {
    fail("{}: has {} bytes of pixels, but {} frame(s) of {}x{} with {} channels take {}", name,
         pixels.size(), count, size.width, size.height, frames.channels, needed);
  }
  return media_of_pixels(name, {.bytes = {std::make_shared<Bytes>(frames.pixels), pixels.data()},
                                .size = size,
                                .channels = frames.channels,
                                .times = frames.times,
                                .duration = duration_of(frames),
                                .is_sampled = frames.is_sampled});
}

}  // namespace

Media media_of(std::shared_ptr<const MediaSource> source) {
  return {std::make_shared<MediaLink>(MediaLink{.source = std::move(source)})};
}

MediaLink* link_of(const Media& media) {
  const auto* link = std::get_if<std::shared_ptr<MediaLink>>(&media.data);
  return link ? link->get() : nullptr;
}

std::vector<Media*> media_parts(Request& request) {
  std::vector<Media*> parts;
  for (Message& message : request.messages) {
    for (MessagePart& part : message.content) {
      if (auto* media = std::get_if<Media>(&part)) parts.push_back(media);
    }
  }
  if (auto* raw = std::get_if<RawPrompt>(&request.prompt)) {
    for (Media& media : raw->media) parts.push_back(&media);
  }
  return parts;
}

void drop_prompt(Request& request) {
  request.messages.clear();
  request.prompt = std::monostate();
}

std::shared_ptr<const MediaSource> open_encoded(std::shared_ptr<const ByteSource> bytes,
                                                const Media& part, const std::stop_token& stop) {
  const bool is_image = part.kind == MediaKind::kImage;
  return media_of_file(stoppable(std::move(bytes), stop),
                       is_image ? Animation::kFirstPicture : Animation::kAsVideo);
}

MediaInput open_part(const Media& part, const std::string& place, const PipeOptions& pipe,
                     const std::stop_token& stop) {
  const std::string& name = part.name.empty() ? place : part.name;
  MediaInput input{.media = nullptr, .options = part.options};
  if (const auto* file = std::get_if<MediaFile>(&part.data)) {
    std::error_code ignored;
    const bool may_be_piped_video =
        part.kind != MediaKind::kImage && !is_regular_file(file->path, ignored);
    input.media = may_be_piped_video ? open_media(file->path, pipe, stop)
                                     : open_encoded(open_source(file->path, stop), part, stop);
  } else if (const auto* bytes = std::get_if<Bytes>(&part.data)) {
    input.media = open_encoded(source_of_bytes(name, copy_as_string(bytes->view())), part, stop);
  } else if (const auto* frames = std::get_if<Frames>(&part.data)) {
    input.media = open_frames(name, *frames);
  } else {
    const MediaLink* link = link_of(part);
    expect(link && link->source, "a link that has been loaded");
    input.media = link->source;
    input.uuid = link->uuid;
    input.is_recalled = link->is_recalled;
  }
  input.media = std::make_shared<PlacedSource>(std::move(input.media), place);
  return input;
}

}  // namespace stillframe
