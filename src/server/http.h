#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "server/http_exchange.h"

namespace stillframe::http {

struct ListenOptions {
  std::string host = "127.0.0.1";
  int port = 8000;  ///< 0 picks any free port.
  /// A connection is closed after this long without progress in reading or writing.
  std::chrono::seconds idle_timeout{60};
};

/// An HTTP/1.1 server that listens from construction to destruction. One I/O thread serves all
/// sockets, and each `Exchange` runs on a thread of its own.
class Server {
 public:
  static constexpr int kMaxConnections = 4096;

  /// `decide` runs on the I/O thread, so it must not block.
  Server(const ListenOptions& options, std::function<Decision(const Request&)> decide);
  /// Every exchange must have finished by now.
  ~Server();

  /// The address that it listens on, such as "http://127.0.0.1:8000".
  std::string url() const;

  /// Requests a stop of every running exchange, and of any that starts later.
  void stop_exchanges();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace stillframe::http
