#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "feed/packet_source.h"
#include "feed/stream/transport.h"

namespace stillframe::feed {

/// Stops all that reads a stream: when the feed is stopped, and when the stream is closed.
class StreamStop {
 public:
  explicit StreamStop(const std::stop_token& feed_stop)
      : on_feed_stop_(feed_stop, [this] { request(); }) {}

  std::stop_token token() const { return source_.get_token(); }
  void request() { source_.request_stop(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> on_feed_stop_;
};

using Connect = std::function<std::unique_ptr<Transport>(const std::stop_token&)>;

/// Reads `transport`, which obeys `stop`, on a thread of its own. If it is live and breaks off, it
/// is replaced by calls to `reconnect` with exponential back-off, unless that is empty.
std::unique_ptr<PacketSource> open_stream(std::string name, const FeedOptions& options,
                                          std::unique_ptr<StreamStop> stop,
                                          std::unique_ptr<Transport> transport, Connect reconnect);

/// The same, if the first connection is made as the later ones are.
std::unique_ptr<PacketSource> open_stream(std::string name, const FeedOptions& options,
                                          Connect connect);

}  // namespace stillframe::feed
