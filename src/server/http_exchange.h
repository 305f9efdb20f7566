#pragma once

// What the HTTP layer and the router pass to each other. Nothing here knows of sockets or routes.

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

/// A request's method, path and headers. Its body has not been read yet.
struct Request {
  std::string method;
  std::string path;   ///< Without the query string.
  Headers headers{};  ///< Names are in lower case.
  std::optional<std::int64_t> content_length{};

  /// The header's value, or an empty string if it is absent.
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

/// Handles one request that has a body and takes time to answer, such as a chat completion. It
/// lives until its whole response has been written.
class Exchange {
 public:
  virtual ~Exchange() = default;

  /// Called before the request's body grows to `bytes`. Returning a reply refuses the request.
  virtual std::optional<Reply> make_room(std::int64_t bytes) = 0;

  /// Extra headers for a response of server-sent events. Read when the first event is sent.
  virtual Headers stream_headers() const = 0;

  /// Runs on a thread of its own. `stop` is requested if the client disconnects or the server shuts
  /// down. Calling `send_event`, with an event's whole text, makes the response a stream of
  /// server-sent events, and the returned reply is then ignored.
  virtual Reply run(std::string body, std::stop_token stop,
                    std::function<void(std::string)> send_event) = 0;

  /// Called once the whole reply or event stream of `run` has been written to the socket.
  virtual void on_delivered() = 0;
};

/// What to do with a request, given its headers: reply at once, or read its body and run a handler.
using Decision = std::variant<Reply, std::unique_ptr<Exchange>>;

}  // namespace stillframe::http
