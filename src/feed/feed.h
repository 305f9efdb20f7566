#pragma once

// The way into feed/, which turns a recording or a live stream into a few frames a second, and
// decodes as little as it can to do so:
//
//     file, pipe, device, RTSP, HTTP -> PacketSource -> Sampler -> Viewer

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>

#include "base/numbers.h"
#include "media/byte_source.h"
#include "media/excerpt.h"
#include "media/image.h"
#include "media/limits.h"
#include "net/address_rules.h"
#include "stillframe/error.h"

namespace stillframe::feed {

/// An RTSP, HTTP or HLS stream.
struct Address {
  std::string url;
  /// Null for the local user's own URL, which may lead anywhere.
  const net::AddressRules* rules = nullptr;
  /// The limit on a file that has to be downloaded whole, such as most MP4s.
  std::int64_t largest_download = kMaxFileBytes;
};

/// A path may be that of a file, a pipe or a camera.
using Source = std::variant<std::filesystem::path, std::shared_ptr<const ByteSource>, Address>;

/// For errors and reports. It holds no password.
std::string name_of(const Source& source);

/// If the source is a file, refuses it as a `Feed` would. What that takes is cached for the feed.
void check_file(const Source& source, std::optional<int> track);

struct FeedOptions {
  double fps = 1;
  TimeRange range{};
  std::optional<int> track{};
  /// Whether a pipe or an HTTP stream is live. By default its pace tells.
  std::optional<bool> is_live{};
  bool keeps_gaps = false;  ///< See `ScanOptions`.
  int threads = 1;          ///< That decode a file.
  std::stop_token stop{};   ///< Makes the feed throw `Cancelled`.
};

/// A feed holds up to this many bytes of packets that it has yet to read, and as many again that it
/// may have to go back to.
inline constexpr std::int64_t kPacketBytes = 16 * kMebibyte;

using TimeOfDay = std::chrono::system_clock::time_point;

/// A decoded frame. It is converted to RGB only on demand, as most are only glanced at.
class Frame {
 public:
  /// The frame is scaled down to about this many pixels.
  static constexpr int kThumbnailPixels = 320 * 180;
  static constexpr int kPicturePixels = 1024 * 576;

  virtual ~Frame() = default;

  /// In seconds from the start of the recording, or from the first frame of a stream.
  virtual double time() const = 0;
  /// The display size of the first frame, to which later ones are fitted.
  virtual Size source_size() const = 0;
  virtual Size coded_size() const = 0;
  virtual const Image& thumbnail() = 0;
  virtual Image picture() = 0;
};

/// Takes a feed's frames, and says which of them it can do without.
class Viewer {
 public:
  virtual ~Viewer() = default;

  /// Frames come in the order of their times. All have one size, until `interrupt` is called.
  virtual void take(Frame& frame) = 0;

  /// Whether nothing is going on. The feed may then pass over a sample, if a keyframe follows it
  /// soon in which the viewer `sees_change` no more than before.
  virtual bool is_idle() const = 0;
  virtual bool sees_change(Frame& frame) const = 0;

  /// The camera has been lost, after the picture up to `time`. The feed goes on once it is back.
  virtual void interrupt(double time) = 0;
  virtual void warn(const Diagnostic& warning) = 0;
  /// Called every few seconds while the camera is away, or the start has yet to come.
  virtual void wait() = 0;
};

struct FeedStats {
  double time = 0;  ///< The end of the picture that has been read.
  std::int64_t frames_read = 0;
  std::int64_t frames_decoded = 0;
  std::int64_t samples = 0;  ///< Those that were due, whether or not they were decoded.
};

class PacketSource;

class Feed {
 public:
  /// Fails if the source cannot be opened now, even if it is a camera that might come back.
  Feed(const Source& source, FeedOptions options);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  /// Plays to the end, which a camera does not have. An exception from the viewer passes through.
  void play(Viewer& viewer);

  const std::string& name() const { return name_; }
  const FeedStats& stats() const { return stats_; }
  /// The time at which the feed will end, if it is a file.
  std::optional<double> end() const;
  bool is_live() const;
  int threads() const;
  /// What it holds beside its packets and its frames: the segments of a playlist.
  std::int64_t download_bytes() const;
  /// How much of a live source was passed over because the viewer was too slow.
  double seconds_skipped() const;
  /// When a live source showed what it has at `time`.
  std::optional<TimeOfDay> time_of_day(double time) const;

 private:
  std::string name_;
  FeedOptions options_;
  FeedStats stats_;
  std::unique_ptr<PacketSource> packets_;
};

}  // namespace stillframe::feed
