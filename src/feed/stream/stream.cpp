#include "feed/stream/stream.h"

#include <algorithm>
#include <mutex>
#include <thread>

#include "base/cancellation.h"
#include "base/error.h"
#include "feed/stream/packet_queue.h"
#include "feed/stream/stream_demuxer.h"

namespace stillframe::feed {
namespace {

using Seconds = std::chrono::duration<double>;

class Stream final : public PacketSource {
 public:
  Stream(std::string name, FeedOptions options, std::unique_ptr<StreamStop> stop,
         std::unique_ptr<Transport> transport, Connect reconnect)
      : name_(std::move(name)),
        options_(std::move(options)),
        stop_(std::move(stop)),
        transport_(std::move(transport)),
        reconnect_(std::move(reconnect)),
        clock_(options_.is_live ? options_.is_live : transport_->delivery().is_live),
        is_playlist_(transport_->delivery().is_playlist),
        queue_(name_),
        thread_([this] { run(); }) {}

  ~Stream() override { stop_->request(); }

  Arrival next() override { return queue_.pop(options_.stop); }

  std::optional<TimeOfDay> epoch() const override {
    const std::scoped_lock lock(mutex_);
    return epoch_;
  }

  std::int64_t download_bytes() const override { return is_playlist_ ? kSegmentBytes : 0; }
  double seconds_skipped() const override { return queue_.seconds_skipped(); }

 private:
  static constexpr Seconds kShortestPause{0.25};
  /// What happens after a camera is back is missed for up to this long.
  static constexpr Seconds kLongestPause{4};

  void run() noexcept try {
    while (const std::optional<Diagnostic> cause = read_connection()) {
      transport_.reset();
      if (!connect_again(*cause)) break;
    }
    queue_.push(End());
  } catch (...) {
    queue_.fail(std::current_exception());
  }

  /// Returns why the connection broke off, or nothing if the stream is over.
  std::optional<Diagnostic> read_connection() {
    StreamDemuxer demuxer(name_, *transport_, options_.track);
    // A camera that has never worked is likelier to be the wrong one than to be away.
    const auto may_come_back = [&] {
      return reconnect_ && clock_.is_live() && last_sent_ && !is_finite();
    };
    try {
      while (auto next = demuxer.next()) send(std::move(next->packet), next->stamp, demuxer);
    } catch (const Error& error) {
      if (!may_come_back()) throw;
      return error.diagnostic();
    }
    if (may_come_back() && !demuxer.has_played_out()) {
      return Diagnostic{.subject = name_, .cause = "the stream has ended"};
    }
    if (!clock_.is_live() && demuxer.lacks_frame_rate()) {
      queue_.push(
          Diagnostic{.subject = name_,
                     .cause = fmt::format("it states no frame rate, so {:g} a second is assumed",
                                          kAssumedFrameRate)});
    }
    return std::nullopt;
  }

  bool is_finite() const { return !transport_->delivery().is_live.value_or(true); }

  bool is_repeated(const Stamp& stamp) const {
    constexpr double kLongestSegment = 30;
    return is_away_ && is_playlist_ && stamp.decoded && stamp.decoded <= last_decoded_ &&
           *stamp.decoded > *last_decoded_ - kLongestSegment;
  }

  void send(Packet packet, Stamp stamp, const StreamDemuxer& demuxer) {
    if (is_repeated(stamp)) return;
    last_decoded_ = stamp.decoded;
    since_packet_ = {};
    stamp.may_jump = stamp.may_jump && !options_.keeps_gaps;
    packet.time = clock_.time_of(stamp, Seconds(since_start_.elapsed()).count());
    packet.until = packet.time + stamp.duration;
    if (std::exchange(is_away_, false)) {
      pause_ = kShortestPause;
      queue_.push(Diagnostic{.subject = name_,
                             .cause = fmt::format("is back, after {:.1f} s without a picture",
                                                  packet.time - *last_sent_)});
    }
    // A webcam's raw frames would fill the queue within a second.
    const bool is_spare = last_sent_ && packet.time - *last_sent_ < 0.2 / options_.fps &&
                          demuxer.is_intra_only() && !packet.has_codec_parameters;
    if (is_spare && clock_.is_live()) return;
    last_sent_ = packet.time;
    if (clock_.is_live()) {
      set_epoch(packet.time);
      queue_.push_live(std::move(packet), transport_->delivery().longest_wait);
    } else if (queue_.push_recorded(std::move(packet), stop_->token())) {
      clock_.forget_pace();
    }
  }

  /// A packet may come late but never early, so the earliest epoch is the best. It is let rise
  /// slowly, as the camera's clock may be slower than ours, and at once if it is far off.
  void set_epoch(double time) {
    const TimeOfDay now = std::chrono::system_clock::now();
    const TimeOfDay implied = now - duration_cast<TimeOfDay::duration>(Seconds(time));
    const auto rise = duration_cast<TimeOfDay::duration>(since_epoch_set_.lap() / 50);
    const std::scoped_lock lock(mutex_);
    const bool is_far_off = !epoch_ || implied - *epoch_ > std::chrono::minutes(1);
    epoch_ = is_far_off ? implied : std::min(implied, *epoch_ + rise);
  }

  /// Returns false if the stream turns out to be over, as when a playlist has been finished.
  bool connect_again(Diagnostic cause) {
    cause.cause += "; trying again";
    cause.remedies.clear();
    const auto time = [&] { return *last_sent_ + Seconds(since_packet_.elapsed()).count(); };
    queue_.push(
        Outage{time(), std::exchange(is_away_, true) ? std::nullopt : std::optional(cause)});
    while (true) {
      sleep_for(pause_, stop_->token());
      pause_ = std::min(2 * pause_, kLongestPause);
      // A camera that is starting up may answer with a still picture, which is as bad as no answer.
      if (try_to_connect() && (!is_finite() || is_playlist_)) break;
      transport_.reset();
      queue_.push(Outage{time()});
    }
    clock_.restart();
    return !is_finite();
  }

  bool try_to_connect() try {
    transport_ = reconnect_(stop_->token());
    return true;
  } catch (const Error&) {
    return false;
  }

  std::string name_;
  FeedOptions options_;
  std::unique_ptr<StreamStop> stop_;

  // The reading thread's own.
  std::unique_ptr<Transport> transport_;
  Connect reconnect_;
  StreamClock clock_;
  Stopwatch since_start_;
  Stopwatch since_epoch_set_;
  std::optional<double> last_sent_;
  std::optional<double> last_decoded_;  // The timestamp of that packet.
  Stopwatch since_packet_;
  bool is_away_ = false;
  Seconds pause_ = kShortestPause;

  const bool is_playlist_;
  PacketQueue queue_;
  mutable std::mutex mutex_;
  std::optional<TimeOfDay> epoch_;
  std::jthread thread_;  // Last, so that it is joined before the other members go.
};

}  // namespace

std::unique_ptr<PacketSource> open_stream(std::string name, const FeedOptions& options,
                                          std::unique_ptr<StreamStop> stop,
                                          std::unique_ptr<Transport> transport, Connect reconnect) {
  return std::make_unique<Stream>(std::move(name), options, std::move(stop), std::move(transport),
                                  std::move(reconnect));
}

std::unique_ptr<PacketSource> open_stream(std::string name, const FeedOptions& options,
                                          Connect connect) {
  auto stop = std::make_unique<StreamStop>(options.stop);
  std::unique_ptr<Transport> transport = connect(stop->token());
  return open_stream(std::move(name), options, std::move(stop), std::move(transport),
                     std::move(connect));
}

}  // namespace stillframe::feed
