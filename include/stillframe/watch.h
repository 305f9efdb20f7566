#pragma once

// Watching a recording or a camera for the times at which the answer to a question is yes.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "stillframe/completion.h"
#include "stillframe/message.h"

namespace stillframe {

class WatchState;

/// An rtsp:, http: or https: address. A password in it appears in no event and no error.
struct StreamUrl {
  std::string url;
};

struct WatchOptions {
  /// Questions about a single frame that have yes or no for an answer: "Is there a person?".
  /// Without any, each stretch of activity is an event.
  std::vector<std::string> when{};
  /// A prompt with which the model describes each event, from its frames.
  std::optional<std::string> describe{};
  double threshold = 0.5;  ///< The probability at which an event starts.
  /// Whether a pipe or an HTTP stream is live. By default, its pace tells. A watch that falls
  /// behind a live source skips to the present, and its events have times of day.
  std::optional<bool> live{};
  /// Takes a long gap in a file's timestamps for time that passed, and not for a jump of its clock.
  bool keep_gaps = false;
  bool thumbnails = false;  ///< See `EventEnd::thumbnail_jpeg`.

  /// Frames that are looked at in each second. Whatever lasts for two of them is seen.
  double fps = 1;
  // These mean what they do in `MediaOptions`.
  std::optional<double> start{};
  std::optional<double> end{};
  std::optional<int> video_track{};

  SamplingOptions sampling{.max_tokens = 1024};  ///< For descriptions.
};

struct WatchRequest {
  /// A `MediaFile` may also be a pipe or a camera device. `Bytes` are those of a video file.
  std::variant<MediaFile, Bytes, StreamUrl> source;
  WatchOptions options{};
};

/// A time in the source.
struct Moment {
  double seconds = 0;  ///< From the start of a recording, or from the first frame of a stream.
  std::optional<std::chrono::system_clock::time_point> time_of_day{};  ///< If it is live.

  /// Another time in the same source.
  Moment at(double other) const {
    if (!time_of_day) return {other};
    const std::chrono::duration<double> later(other - seconds);
    return {other, *time_of_day + duration_cast<std::chrono::system_clock::duration>(later)};
  }
};

struct EventStart {
  std::optional<std::string> question{};  ///< Unset for a stretch of activity.
  Moment start{};
  /// A score from 0 to 1, calibrated so that 0.5 suits most questions. It is 1 for activity.
  double probability = 1;
};

/// Every start gets its end, even if the watch is stopped, loses its camera or fails.
struct EventEnd {
  std::optional<std::string> question{};
  Moment start{};
  Moment end{};
  double probability = 1;  ///< The highest during the event.
  /// Unset if none was asked for, or if it failed, in which case a warning says why.
  std::optional<std::string> description{};
  std::string thumbnail_jpeg{};  ///< The frame with the highest probability, if that was asked for.
};

/// Something was skipped or guessed, or a camera has been lost or is back.
struct WatchWarning {
  std::string message;
};

/// The last event of a watch that has not failed.
struct WatchSummary {
  std::string source{};  ///< Its name, without any password.
  Moment start{};
  double duration = 0;  ///< The seconds of the source that were watched.
  std::int64_t events = 0;
  std::int64_t frames = 0;          ///< That were due for a look, at `fps`.
  std::int64_t frames_encoded = 0;  ///< Of those, the ones that the model was asked about.
  /// The vision encoder's work, in whole frames. It skips what stood still within a frame too.
  double encoder_work = 0;
  std::int64_t source_frames = 0;       ///< All that the source had.
  std::int64_t frames_decoded = 0;      ///< Of those.
  double seconds_skipped = 0;           ///< Of a live source, because the watch fell behind.
  std::vector<std::string> warnings{};  ///< The first hundred.
};

using WatchEvent = std::variant<EventStart, EventEnd, WatchWarning, WatchSummary>;

struct WatchProgress {
  double time;                ///< How far the source has been watched, in seconds.
  std::optional<double> end;  ///< Where it will end, if it is a file.
};

/// A watch in progress. It runs ahead of its reader by a bounded number of events, and then waits.
///
/// One thread at a time may read it. It may outlive its engine.
class Watch {
 public:
  explicit Watch(std::unique_ptr<WatchState> state);
  Watch(Watch&&) noexcept;
  Watch& operator=(Watch&&) noexcept;
  /// Abandons the watch, and waits until it has given back its memory.
  ~Watch();

  /// Waits for the next event. Returns nothing after the summary. If the watch has failed, it
  /// throws once the events before that have been read. While it waits, it calls `on_progress`.
  std::optional<WatchEvent> next(const std::function<void(const WatchProgress&)>& on_progress = {});

  /// Ends the watch as if its source had ended, so the last ends and the summary still come. It
  /// does not wait, and any thread may call it.
  void stop();

 private:
  std::unique_ptr<WatchState> state_;
};

}  // namespace stillframe
