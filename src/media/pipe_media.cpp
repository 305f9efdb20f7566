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

/// The first `end` seconds of a video from a pipe that was not read to its end.
class PartialVideo final : public MediaSource {
 public:
  PartialVideo(std::shared_ptr<const ByteSource> source, double end)
      : source_(std::move(source)), file_(media_of_file(source_)), end_(end) {}

  std::string name() const override { return file_->name(); }

  // The amount that arrived beyond `end_` depends on timing, so it must not affect the duration.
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

/// Whether `start`, the part of a file received so far, holds every frame that is shown before
/// `end`.
bool plays_up_to(const ByteSource& start, double end, std::optional<int> track) {
  try {
    const MediaInfo info = scan_video(start, {.track = track, .is_partial = true});
    const VideoIndex& index = *info.index;
    // Some frames beyond `end` are required, because the last packet may be incomplete, and
    // B-frames arrive after frames that are shown later.
    const bool is_in_order = index.has_display_times && std::ranges::is_sorted(index.frames);
    const auto frames_after =
        info.frame_times.end() - std::ranges::lower_bound(info.frame_times, end);
    // An alpha track may be stored after all the colour frames, so it needs the whole file.
    return frames_after >= (is_in_order ? 2 : 8) && !index.alpha;
  } catch (const Error&) {
    // The data is an image, or a video whose index has not arrived, so we keep waiting. But if the
    // requested track does not exist, waiting cannot help: we stop, and `probe` reports it.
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
                                              const PipeOptions& options,
                                              const std::stop_token& stop) {
  if (!is_pipe(path)) return media_of_file(open_source(path));

  // A file that is simply piped in has usually ended before the first check, and so keeps its true
  // length. Each check scans all that has arrived, so checks become rarer as they take longer.
  std::chrono::duration<double> next_check = 1s;
  std::int64_t size_for_next_check = 256 * kMebibyte;
  std::int64_t size_at_last_check = 0;
  bool has_reported = !options.on_wait;
  const Stopwatch waited;
  PipeCopy pipe(path, stop);
  while (pipe.copy_more()) {
    const bool is_due = waited.elapsed() >= next_check || pipe.size() >= size_for_next_check;
    if (options.end && is_due && pipe.size() > size_at_last_check) {
      const Stopwatch check_time;
      std::shared_ptr<const ByteSource> start = open_source(pipe.path_of_copy(), path.string());
      if (plays_up_to(*start, *options.end, options.track)) {
        return std::make_shared<PartialVideo>(std::move(start), *options.end);
      }
      next_check = waited.elapsed() + Pipe::kPause + 4 * check_time.elapsed();
      size_at_last_check = pipe.size();
      size_for_next_check = std::max(size_for_next_check, 2 * pipe.size());
    }
    if (waited.elapsed() >= 2s && !std::exchange(has_reported, true)) {
      options.on_wait(what_is_awaited(path.string(), options.end));
    }
  }
  return media_of_file(open_source(pipe.path_of_copy(), path.string()));
}

}  // namespace stillframe
