#include "feed/stream/packet_queue.h"

#include <gmock/gmock.h>

#include "base/cancellation.h"

namespace stillframe::feed {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

Packet packet_at(double time, bool is_key = false, int bytes = 10) {
  Av<AVPacket> data = own(av_packet_alloc());
  check_allocation(av_new_packet(data.get(), bytes));
  data->flags = is_key ? AV_PKT_FLAG_KEY : 0;
  return {std::move(data), nullptr, time, time + 1};
}

/// Each packet's time, in brackets if it may not be sampled, and each warning's cause.
std::vector<std::string> contents(PacketQueue& queue) {
  queue.push(End());
  std::vector<std::string> all;
  for (Arrival next; !std::holds_alternative<End>(next = queue.pop({}));) {
    if (const auto* packet = std::get_if<Packet>(&next)) {
      const std::string time = std::to_string(static_cast<int>(packet->time));
      all.push_back(packet->may_be_sampled ? time : "[" + time + "]");
    } else {
      all.push_back(std::get<Diagnostic>(next).cause);
    }
  }
  return all;
}

TEST(PacketQueue, AWatcherThatFallsBehindSkipsToThePresentAndSaysSo) {
  PacketQueue queue("camera");
  queue.push_live(packet_at(0), -1s);
  queue.push_live(packet_at(1), 1h);
  queue.push_live(packet_at(2), 1h);
  EXPECT_THAT(contents(queue),
              ElementsAre(testing::HasSubstr("skipped from 0.0 s to 2.0 s"), "[0]", "[1]", "2"));
  EXPECT_EQ(queue.seconds_skipped(), 2);
}

TEST(PacketQueue, ACameraThatFillsItStartsAgainAtAKeyframe) {
  PacketQueue queue("camera");
  for (int time = 0; time < 6; ++time) {
    queue.push_live(packet_at(time, /*is_key=*/time % 4 == 0, kPacketBytes / 3 + 1), 1h);
  }
  EXPECT_THAT(contents(queue), ElementsAre(testing::HasSubstr("from 0.0 s to 4.0 s"), "4", "5"));
}

TEST(PacketQueue, ARecordingWaitsForRoomAndLosesNothing) {
  PacketQueue queue("pipe");
  std::stop_source stopped;
  EXPECT_FALSE(queue.push_recorded(packet_at(0, true, kPacketBytes + 1), stopped.get_token()));
  stopped.request_stop();
  EXPECT_THROW(queue.push_recorded(packet_at(1), stopped.get_token()), Cancelled);
  EXPECT_THAT(contents(queue), ElementsAre("0"));
}

TEST(PacketQueue, AFailureComesAfterWhatWasRead) {
  PacketQueue queue("pipe");
  queue.push_recorded(packet_at(0), {});
  queue.fail(std::make_exception_ptr(Error("broken")));
  EXPECT_TRUE(std::holds_alternative<Packet>(queue.pop({})));
  EXPECT_THROW(queue.pop({}), Error);
}

}  // namespace
}  // namespace stillframe::feed
