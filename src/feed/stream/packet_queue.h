#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/stopwatch.h"
#include "feed/packet_source.h"

namespace stillframe::feed {

/// The bounded queue from the thread that reads a stream to the one that watches it. A recording
/// waits for room. A camera cannot, so a watcher that falls behind it skips to the present.
class PacketQueue {
 public:
  /// `name` is the stream's, for warnings.
  explicit PacketQueue(std::string name) : name_(std::move(name)) {}

  /// Returns whether it had to wait. Throws `Cancelled`.
  bool push_recorded(Packet packet, const std::stop_token& stop);
  /// The packet is not sampled if it has to wait for longer than `longest_wait`.
  void push_live(Packet packet, std::chrono::seconds longest_wait);
  /// For anything but a packet.
  void push(Arrival arrival);
  /// Has `pop` throw this, after all that came before.
  void fail(std::exception_ptr failure);

  /// Throws `Cancelled`.
  Arrival pop(const std::stop_token& stop);
  /// For the thread that pops.
  double seconds_skipped() const { return seconds_skipped_; }

 private:
  struct Entry {
    Arrival arrival;
    std::optional<Stopwatch::Clock::time_point> deadline{};
  };

  void append(Entry entry);
  bool is_full() const;
  /// Leaves only the newest packet to be sampled. The others may still have to be decoded.
  void skip_to_present();
  void drop_packets();
  void count_as_skipped(const Packet& packet);

  std::string name_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Entry> entries_;
  std::int64_t bytes_ = 0;
  std::exception_ptr failure_;
  bool awaits_keyframe_ = false;

  std::optional<std::pair<double, double>> skipped_;  // The times that have yet to be counted.
  double seconds_skipped_ = 0;
  std::optional<Stopwatch> since_warning_;
};

}  // namespace stillframe::feed
