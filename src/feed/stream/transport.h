#pragma once

#include <chrono>
#include <exception>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "base/stopwatch.h"
#include "feed/stream/byte_stream.h"
#include "media/video/ffmpeg.h"

namespace stillframe::feed {

/// A camera that sends nothing for this long is taken to be lost.
inline constexpr std::chrono::seconds kLongestSilence{15};

/// The most that an HLS stream's segments take at once. A master playlist has one open for each of
/// its variants, until one is chosen.
inline constexpr std::int64_t kSegmentBytes = 64 * kMebibyte;

[[noreturn]] void fail_of_silence(std::string_view name, std::chrono::seconds time);

/// How a stream arrives.
struct Delivery {
  std::optional<bool> is_live{};  ///< Unset if only its pace can tell.
  /// How long a packet of a live stream may wait for the viewer before it is passed over.
  std::chrono::seconds longest_wait{3};
  /// How long it may go without a packet of its video.
  std::optional<std::chrono::seconds> longest_silence{};
  /// Whether it is HLS. A new connection then starts with a segment that may have been seen, and a
  /// playlist that has been finished is the end of a live stream.
  bool is_playlist = false;
};

/// One connection to a stream: libavformat, set up for one way of reaching it.
class Transport {
 public:
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  const AVFormatContext& format() const { return *format_; }
  const Delivery& delivery() const { return delivery_; }

  /// Waits for the next packet of any of its streams. Returns false at the end.
  bool read(AVPacket& packet);
  /// Starts the wait that `longest_silence` limits.
  void await_video() { since_packet_ = {}; }

 protected:
  Transport(std::string name, std::stop_token stop, Delivery delivery);

  using Options = std::initializer_list<std::pair<const char*, const char*>>;
  /// Opens `format_`, which can reach no file or host unless the options allow it a protocol.
  /// Returns FFmpeg's status.
  int open(const std::string& url, const AVInputFormat* container, Options options);
  /// Throws the cause of a failed call, as far as it is known.
  [[noreturn]] void fail_with(int status) const;

  /// For callbacks from FFmpeg, which an exception cannot pass through. It stores that, which ends
  /// the call that is under way, and returns an error status.
  template <class Work>
  int guarded(const Work& work) noexcept try {
    return work();
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
    return AVERROR_EXIT;
  }

  bool is_silent() const;
  /// FFmpeg calls this whenever it is about to wait.
  virtual void before_waiting() {}

  std::string name_;
  std::stop_token stop_;
  Delivery delivery_;
  /// A subclass whose members FFmpeg uses while closing must reset this in its destructor.
  Av<AVFormatContext> format_;

 private:
  Stopwatch since_packet_;
  std::exception_ptr failure_;
};

/// Whether the bytes are in a format whose demuxer has to seek, such as most MP4s.
bool needs_seeking(ByteStream& bytes);
bool is_playlist(ByteStream& bytes);

// In each of these, `name` stands for the source in errors.

/// Any container, raw H.264 or HEVC, and motion JPEG with or without HTTP's multipart headers.
std::unique_ptr<Transport> byte_transport(std::string name, std::unique_ptr<ByteStream> bytes,
                                          std::stop_token stop);
std::unique_ptr<Transport> hls_transport(std::string name, Address address, std::stop_token stop);
std::unique_ptr<Transport> rtsp_transport(std::string name, const Address& address,
                                          std::stop_token stop);
/// A Video4Linux device.
std::unique_ptr<Transport> camera_transport(const std::filesystem::path& path,
                                            std::stop_token stop);

}  // namespace stillframe::feed
