#pragma once

// HTTP/1.1 and server-sent events. It knows nothing of routes, and nothing else knows of sockets.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>

namespace stillframe::http {

using Headers = std::map<std::string, std::string>;

/// A request whose body has not been read yet.
struct Request {
  std::string method;
  std::string path;   ///< Without the query.
  Headers headers{};  ///< By lower-case name.
  std::optional<std::int64_t> content_length{};

  /// Empty if absent.
  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

struct Reply {
  int status;
  Headers headers{};
  std::string body{};
};

/// The answering of a request that has a body and takes time. It lasts until all is written.
class Exchange {
 public:
  virtual ~Exchange() = default;

  /// Asked before the body grows to `bytes`. A reply refuses the request.
  virtual std::optional<Reply> make_room(std::int64_t bytes) = 0;

  /// Those of a stream of events, should there be one.
  virtual Headers stream_headers() const = 0;

  /// Runs on a thread of its own, and is stopped if the client leaves. The first event begins a
  /// stream, and the reply then counts for nothing.
  virtual Reply run(std::string body, std::stop_token stop,
                    std::function<void(std::string)> send_event) = 0;

  /// Called once all of the reply or the stream of `run` has been written.
  virtual void on_delivered() = 0;
};

using Decision = std::variant<Reply, std::unique_ptr<Exchange>>;

struct ListenOptions {
  std::string host = "127.0.0.1";
  int port = 8000;  ///< 0 for any that is free.
  /// How long a connection may go without progress, in reading or in writing.
  std::chrono::seconds idle_timeout{60};
};

/// Listens from construction to destruction, on a thread of its own.
class Server {
 public:
  static constexpr int kMostConnections = 4096;

  /// `decide` runs on that thread, so it must not wait.
  Server(const ListenOptions& options, std::function<Decision(const Request&)> decide);
  /// No exchange may be left.
  ~Server();

  /// "http://127.0.0.1:8000"
  std::string url() const;

  /// Stops those that are running, and any that start later.
  void stop_exchanges();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace stillframe::http
