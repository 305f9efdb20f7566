#include "feed/stream/packet_queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/cancellation.h"

namespace stillframe::feed {

bool PacketQueue::push_recorded(Packet packet, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const bool must_wait = is_full();
  changed_.wait(lock, stop, [&] { return !is_full(); });
  throw_if_stopped(stop);
  append({std::move(packet)});
  return must_wait;
}

void PacketQueue::push_live(Packet packet, std::chrono::seconds longest_wait) {
  const std::scoped_lock lock(mutex_);
  if (is_full()) drop_packets();
  awaits_keyframe_ = awaits_keyframe_ && !is_keyframe(*packet.data);
  if (awaits_keyframe_ && !packet.has_codec_parameters) return count_as_skipped(packet);
  append({std::move(packet), Stopwatch::Clock::now() + longest_wait});
}

void PacketQueue::push(Arrival arrival) {
  const std::scoped_lock lock(mutex_);
  // While nobody reads, a camera that stays away must not fill the queue with its attempts.
  const auto* outage = std::get_if<Outage>(&arrival);
  if (outage != nullptr && !outage->cause && !entries_.empty()) return;
  append({std::move(arrival)});
}

void PacketQueue::fail(std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  failure_ = std::move(failure);
  changed_.notify_all();
}

Arrival PacketQueue::pop(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return !entries_.empty() || failure_; });
  throw_if_stopped(stop);
  if (entries_.empty()) std::rethrow_exception(failure_);

  const auto deadline = entries_.front().deadline;
  if (deadline && Stopwatch::Clock::now() > *deadline) skip_to_present();
  if (skipped_ && !awaits_keyframe_) {
    const auto [from, to] = *std::exchange(skipped_, {});
    seconds_skipped_ += to - from;
    // A machine that is too slow for a camera falls behind every few seconds.
    if (!since_warning_ || since_warning_->elapsed() > std::chrono::minutes(1)) {
      since_warning_.emplace();
      return Diagnostic{
          .subject = name_,
          .cause = fmt::format("the watch fell behind, and skipped from {:.1f} s to {:.1f} s "
                               "({:.0f} s so far)",
                               from, to, seconds_skipped_),
          .remedies = {{"lower", "fps"}, {"ask fewer questions"}}};
    }
  }
  Arrival arrival = std::move(entries_.front().arrival);
  entries_.pop_front();
  if (const auto* packet = std::get_if<Packet>(&arrival)) bytes_ -= packet->data->size;
  changed_.notify_all();
  return arrival;
}

void PacketQueue::append(Entry entry) {
  if (const auto* packet = std::get_if<Packet>(&entry.arrival)) bytes_ += packet->data->size;
  entries_.push_back(std::move(entry));
  changed_.notify_all();
}

bool PacketQueue::is_full() const {
  constexpr std::size_t kMostPackets = 2048;
  return bytes_ > kPacketBytes || entries_.size() > kMostPackets;
}

void PacketQueue::skip_to_present() {
  bool is_newest = true;
  for (Entry& entry : std::views::reverse(entries_)) {
    entry.deadline.reset();
    auto* packet = std::get_if<Packet>(&entry.arrival);
    if (packet == nullptr || std::exchange(is_newest, false)) continue;
    count_as_skipped(*packet);
    packet->may_be_sampled = false;
  }
}

void PacketQueue::drop_packets() {
  std::erase_if(entries_, [&](const Entry& entry) {
    const auto* packet = std::get_if<Packet>(&entry.arrival);
    if (packet == nullptr || packet->has_codec_parameters) return false;
    count_as_skipped(*packet);
    bytes_ -= packet->data->size;
    return true;
  });
  awaits_keyframe_ = true;
}

void PacketQueue::count_as_skipped(const Packet& packet) {
  const auto [from, to] = skipped_.value_or(std::pair(packet.time, packet.until));
  skipped_ = {std::min(from, packet.time), std::max(to, packet.until)};
}

}  // namespace stillframe::feed
