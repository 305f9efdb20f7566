#include "media/pipe_media.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.h"
#include "base/numbers.h"
#include "base/stopwatch.h"
#include "media/source.h"
#include "media/source/pipe_copy.h"
#include "media/video/demuxer.h"
#include "media/video/index.h"
#include "media/video/scan.h"

namespace stillframe {
namespace {

using namespace std::chrono_literals;

/// The start of a video whose pipe was not read to its end.
class StreamStart final : public MediaSource {
 public:
  StreamStart(std::shared_ptr<const ByteSource> source, double end)
      : source_(std::move(source)), file_(media_of_file(source_)), end_(end) {}

  std::string name() const override { return file_->name(); }

  // How much more had arrived is chance, so it must not show in the duration.
  MediaInfo probe(TimeRange range, std::optional<int> track) const override {
    MediaInfo whole = excerpt_of(name(), scan_video(*source_, {.track = track, .is_partial = true}),
                                 {.end = end_});
    whole.excerpt.reset();
    return excerpt_of(name(), std::move(whole), range);
  }

  Digest digest() const override { return Hasher().add(file_->digest()).add(end_).finish(); }

  DecodeOutcome decode(const MediaInfo& info, std::span<const int> frames,
                       const DecodeOptions& options, const FrameCallback& on_frame) const override {
    return file_->decode(info, frames, options, on_frame);
  }

 private:
  std::shared_ptr<const ByteSource> source_;
  std::shared_ptr<const MediaSource> file_;
  double end_;
};

/// Whether the start of a file holds every frame that is shown before `end`.
bool plays_up_to(const ByteSource& start, double end, std::optional<int> track) {
  try {
    const MediaInfo info = scan_video(start, {.track = track, .is_partial = true});
    const VideoIndex& index = *info.index;
    // The last packet may be incomplete, and a reordered frame arrives after some later ones.
    const bool is_in_order = index.has_display_times && std::ranges::is_sorted(index.frames);
    const auto frames_after =
        info.frame_times.end() - std::ranges::lower_bound(info.frame_times, end);
    // A track of transparency may be stored after all of the picture.
    return frames_after >= (is_in_order ? 2 : 8) && !index.alpha;
  } catch (const Error&) {
    // It is an image, or its index is still to come. But a track that it lacks will never come.
    return track && plays_up_to(start, end, std::nullopt) && *track >= Demuxer(start).track_count();
  }
}

Diagnostic what_is_awaited(const std::string& name, std::optional<double> end) {
  if (!end) {
    return {.subject = name,
            .cause = "waiting for the pipe to end",
            .remedies = {{"use", "end", "SECONDS to take only a video's start"}}};
  }
  return {
      .subject = name,
      .cause = fmt::format(
          "waiting for {:g} s of picture, or for the pipe to end if its format needs that", *end)};
}

}  // namespace

std::shared_ptr<const MediaSource> open_media(const std::filesystem::path& path,
                                              const PipeOptions& options) {
  if (!is_pipe(path)) return media_of_file(open_source(path));

  // A file that is merely passed through a pipe is usually whole by the first look, and then keeps
  // its true length. A look reads all that has arrived, so looks get rarer as they take longer.
  constexpr auto kShortestPause = 200ms;
  std::chrono::duration<double> next_look = 1s;
  std::int64_t size_for_next_look = 256 * kMebibyte;
  std::int64_t size_at_last_look = 0;
  bool has_told = !options.on_wait;
  const Stopwatch waited;
  PipeCopy pipe(path);
  while (pipe.copy_more(kShortestPause)) {
    const bool is_due = waited.elapsed() >= next_look || pipe.size() >= size_for_next_look;
    if (options.end && is_due && pipe.size() > size_at_last_look) {
      const Stopwatch look;
      std::shared_ptr<const ByteSource> start = open_source(pipe.path_of_copy(), path.string());
      if (plays_up_to(*start, *options.end, options.track)) {
        return std::make_shared<StreamStart>(std::move(start), *options.end);
      }
      next_look = waited.elapsed() + kShortestPause + 4 * look.elapsed();
      size_at_last_look = pipe.size();
      size_for_next_look = std::max(size_for_next_look, 2 * pipe.size());
    }
    if (waited.elapsed() >= 2s && !std::exchange(has_told, true)) {
      options.on_wait(what_is_awaited(path.string(), options.end));
    }
  }
  return media_of_file(open_source(pipe.path_of_copy(), path.string()));
}

}  // namespace stillframe
