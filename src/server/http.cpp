#include "server/http.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <cctype>
#include <limits>
#include <thread>

#include "base/error.h"
#include "base/numbers.h"
#include "base/stopwatch.h"
#include "openai/errors.h"

namespace stillframe::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using Parser = beast::http::request_parser<beast::http::buffer_body>;

constexpr auto kWithError = asio::as_tuple(use_awaitable);
constexpr std::int64_t kPieceBytes = 64 * kKibibyte;

struct Shared {
  std::function<Decision(const Request&)> decide;
  std::chrono::seconds idle_timeout;
  std::stop_source shutdown{};
  int connections = 0;
};

Request request_of(const Parser& parser) {
  const std::string_view target = parser.get().target();
  Request request{parser.get().method_string(), std::string(target.substr(0, target.find('?')))};
  for (const auto& field : parser.get()) {
    std::string name = field.name_string();
    for (char& letter : name) letter = static_cast<char>(std::tolower(letter & 0xFF));
    request.headers.emplace(std::move(name), field.value());
  }
  if (const auto length = parser.content_length()) {
    request.content_length =
        std::min<std::uint64_t>(*length, std::numeric_limits<std::int64_t>::max());
  }
  return request;
}

Reply refusal(int status, std::string_view message) {
  return {status, {{"Content-Type", "application/json"}}, openai::error_json(status, message)};
}

Reply not_http(const beast::error_code& error) {
  return refusal(openai::kBadRequest, "the request is not valid HTTP: " + error.message());
}

/// What an exchange's thread has sent and the connection has yet to write. Only the listener's
/// thread touches it.
struct Outbox {
  asio::steady_timer changed;  ///< Never expires: cancelling it is the signal.
  std::string events{};
  std::optional<Reply> reply{};
};

class Connection {
 public:
  Connection(tcp::socket socket, Shared& shared) : stream_(std::move(socket)), shared_(shared) {
    ++shared_.connections;
  }
  ~Connection() { --shared_.connections; }

  /// An error of the socket ends it with an exception.
  awaitable<void> serve() {
    stream_.socket().set_option(tcp::no_delay(true));
    stream_.socket().non_blocking(true);
    // Otherwise the kernel takes megabytes, and then no more until a third of them have gone, so a
    // slow reader would look like one that has stopped.
    const int unsent_bytes = kPieceBytes;
    setsockopt(stream_.socket().native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_bytes,
               sizeof unsent_bytes);
    while (co_await serve_request()) {
    }
    // Closing with unread bytes would reset the connection, and the client could lose the reply.
    stream_.socket().shutdown(tcp::socket::shutdown_send);
    stream_.expires_after(shared_.idle_timeout);
    buffer_.clear();
    while (true) co_await stream_.async_read_some(buffer_.prepare(kPieceBytes), use_awaitable);
  }

 private:
  /// Returns whether another request may follow.
  awaitable<bool> serve_request() {
    Parser parser;
    parser.header_limit(32 * kKibibyte);
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());  // The exchange decides.
    stream_.expires_after(shared_.idle_timeout);
    const auto [error, size] =
        co_await beast::http::async_read_header(stream_, buffer_, parser, kWithError);
    if (error == beast::http::error::end_of_stream) co_return false;
    if (error) co_return co_await write(not_http(error), parser, false);

    Decision decision = shared_.decide(request_of(parser));
    if (auto* reply = std::get_if<Reply>(&decision)) {
      co_return co_await write(std::move(*reply), parser, parser.is_done());
    }
    Exchange& exchange = *std::get<std::unique_ptr<Exchange>>(decision);
    std::string body;
    if (std::optional<Reply> reply = co_await read_body(parser, exchange, body)) {
      co_return co_await write(*std::move(reply), parser, false);
    }
    co_return co_await run(exchange, std::move(body), parser);
  }

  awaitable<std::optional<Reply>> read_body(Parser& parser, Exchange& exchange, std::string& body) {
    if (beast::iequals(parser.get()[beast::http::field::expect], "100-continue")) {
      co_await send("HTTP/1.1 100 Continue\r\n\r\n");
    }
    // Each second's worth at this rate buys a second, so that a trickle cannot hold a place for
    // ever.
    constexpr std::int64_t kSlowestBytesPerSecond = 8 * kKibibyte;
    const Stopwatch stopwatch;
    std::vector<char> piece(kPieceBytes);
    buffer_.reserve(kPieceBytes);  // Beast reads no more at once than the buffer has room for.
    body.reserve(parser.content_length().value_or(0));
    const std::stop_callback on_shutdown(shared_.shutdown.get_token(), [&] { stream_.cancel(); });
    while (!parser.is_done() && !shared_.shutdown.stop_requested()) {
      const std::chrono::seconds earned(std::ssize(body) / kSlowestBytesPerSecond);
      stream_.expires_after(shared_.idle_timeout -
                            std::max(stopwatch.elapsed() - earned, Stopwatch::Clock::duration()));
      parser.get().body().data = piece.data();
      parser.get().body().size = piece.size();
      const auto [error, size] =
          co_await beast::http::async_read_some(stream_, buffer_, parser, kWithError);
      if (error == asio::error::operation_aborted) break;
      if (error && error != beast::http::error::need_buffer) co_return not_http(error);
      const std::size_t received = piece.size() - parser.get().body().size;
      if (auto reply = exchange.make_room(static_cast<std::int64_t>(body.size() + received))) {
        co_return reply;
      }
      body.append(piece.data(), received);
    }
    buffer_.shrink_to_fit();
    if (!parser.is_done()) co_return refusal(openai::kUnavailable, "the server is shutting down");
    co_return std::nullopt;
  }

  awaitable<bool> run(Exchange& exchange, std::string body, const Parser& parser) {
    Outbox outbox{{stream_.get_executor(), asio::steady_timer::time_point::max()}};
    std::stop_source stop;
    const std::stop_callback on_shutdown(shared_.shutdown.get_token(),
                                         [&] { stop.request_stop(); });
    const std::jthread thread = start(exchange, std::move(body), stop.get_token(), outbox);
    const auto is_running = std::make_shared<bool>(true);
    watch_for_leaving(stop, is_running);

    // From here until the thread's last word has come, nothing may throw: it writes to this frame.
    const bool is_chunked = parser.get().version() >= 11;
    bool is_streaming = false;
    bool is_broken = false;
    while (!outbox.reply || !outbox.events.empty()) {
      if (outbox.events.empty()) {
        co_await outbox.changed.async_wait(kWithError);
        continue;
      }
      std::string text = std::exchange(outbox.events, {});
      if (is_chunked) text = fmt::format("{:x}\r\n{}\r\n", text.size(), text);
      if (!std::exchange(is_streaming, true)) text.insert(0, stream_head(exchange, is_chunked));
      is_broken = is_broken || !co_await send(text);
      if (is_broken) stop.request_stop();
    }
    *is_running = false;
    if (is_broken) co_return false;
    stream_.socket().cancel();
    bool may_go_on = false;
    if (!is_streaming) {
      may_go_on = co_await write(*std::move(outbox.reply), parser, true);
    } else if (is_chunked) {
      if (!co_await send("0\r\n\r\n")) co_return false;
      may_go_on = parser.keep_alive();
    }
    exchange.on_delivered();
    co_return may_go_on;
  }

  /// While there is nothing to write, a client's leaving shows only as the end of what it sent. So
  /// this reads on, and keeps what it finds for the next request. It ends with `is_running`, after
  /// which the connection may be gone.
  void watch_for_leaving(std::stop_source stop, std::shared_ptr<const bool> is_running) {
    auto on_readable = [this, stop = std::move(stop),
                        is_running = std::move(is_running)](beast::error_code error) mutable {
      if (!*is_running) return;
      const std::size_t room = std::min<std::size_t>(buffer_.max_size() - buffer_.size(), 4096);
      if (!error && room == 0) return;
      if (!error) buffer_.commit(stream_.socket().read_some(buffer_.prepare(room), error));
      if (error && error != asio::error::would_block) {
        stop.request_stop();
      } else {
        watch_for_leaving(std::move(stop), std::move(is_running));
      }
    };
    stream_.socket().async_wait(tcp::socket::wait_read, std::move(on_readable));
  }

  std::jthread start(Exchange& exchange, std::string body, std::stop_token stop, Outbox& outbox) {
    const auto deliver = [&outbox, executor = stream_.get_executor()](auto change) {
      asio::post(executor, [&outbox, change = std::move(change)]() mutable {
        change(outbox);
        outbox.changed.cancel();
      });
    };
    return std::jthread([&exchange, body = std::move(body), stop = std::move(stop),
                         deliver]() mutable {
      Reply reply = exchange.run(std::move(body), stop, [&](std::string event) {
        deliver(
            [event = std::move(event)](Outbox& box) { box.events += "data: " + event + "\n\n"; });
      });
      deliver([reply = std::move(reply)](Outbox& box) mutable { box.reply = std::move(reply); });
    });
  }

  static std::string stream_head(const Exchange& exchange, bool is_chunked) {
    std::string head =
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\n"
        "Cache-Control: no-cache\r\nX-Accel-Buffering: no\r\n";
    head += is_chunked ? "Transfer-Encoding: chunked\r\n" : "Connection: close\r\n";
    for (const auto& [name, value] : exchange.stream_headers()) {
      head += fmt::format("{}: {}\r\n", name, value);
    }
    return head + "\r\n";
  }

  /// Returns whether all of it went. Here and in `write`, each piece that goes restarts the timer.
  awaitable<bool> send(std::string_view text) {
    while (!text.empty()) {
      stream_.expires_after(shared_.idle_timeout);
      const auto [error, size] = co_await stream_.async_write_some(asio::buffer(text), kWithError);
      if (error) co_return false;
      text.remove_prefix(size);
    }
    co_return true;
  }

  /// Returns whether another request may follow.
  awaitable<bool> write(Reply reply, const Parser& parser, bool may_go_on) {
    beast::http::response<beast::http::string_body> response;
    response.result(reply.status);
    for (const auto& [name, value] : reply.headers) response.set(name, value);
    response.keep_alive(may_go_on && parser.keep_alive() && parser.get().version() >= 11);
    response.content_length(reply.body.size());
    if (parser.get().method() != beast::http::verb::head) response.body() = std::move(reply.body);
    beast::http::response_serializer<beast::http::string_body> serializer(response);
    while (!serializer.is_done()) {
      stream_.expires_after(shared_.idle_timeout);
      co_await beast::http::async_write_some(stream_, serializer, use_awaitable);
    }
    co_return response.keep_alive();
  }

  beast::tcp_stream stream_;
  Shared& shared_;
  beast::flat_buffer buffer_{2 * kPieceBytes};
};

awaitable<void> serve(tcp::socket socket, Shared& shared) {
  co_await Connection(std::move(socket), shared).serve();
}

}  // namespace

class Server::Listener {
 public:
  Listener(const ListenOptions& options, std::function<Decision(const Request&)> decide)
      : shared_{std::move(decide), options.idle_timeout} {
    try {
      const auto found = tcp::resolver(io_).resolve(options.host, std::to_string(options.port),
                                                    tcp::resolver::passive);
      acceptor_ = tcp::acceptor(io_, found.begin()->endpoint());
    } catch (const beast::system_error& error) {
      fail({.cause = fmt::format("cannot listen on {} port {}: {}", options.host, options.port,
                                 error.code().message()),
            .remedies = {{"change", "host"}, {"change", "port"}}});
    }
    endpoint_ = acceptor_.local_endpoint();
    asio::co_spawn(io_, accept(), asio::detached);
    thread_ = std::jthread([this] { io_.run(); });
  }
  ~Listener() { io_.stop(); }

  const tcp::endpoint& endpoint() const { return endpoint_; }
  void stop_exchanges() {
    asio::post(io_, [this] { shared_.shutdown.request_stop(); });
  }

 private:
  awaitable<void> accept() {
    while (true) {
      if (shared_.connections < kMostConnections) {
        auto [error, socket] = co_await acceptor_.async_accept(kWithError);
        if (!error) {
          asio::co_spawn(io_, serve(std::move(socket), shared_), asio::detached);
          continue;
        }
      }
      // Out of connections or of descriptors: the system's own queue holds callers meanwhile.
      asio::steady_timer pause(io_, std::chrono::milliseconds(50));
      co_await pause.async_wait(use_awaitable);
    }
  }

  Shared shared_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  tcp::endpoint endpoint_;
  std::jthread thread_;
};

Server::Server(const ListenOptions& options, std::function<Decision(const Request&)> decide)
    : listener_(std::make_unique<Listener>(options, std::move(decide))) {}

Server::~Server() = default;

std::string Server::url() const {
  const asio::ip::address address = listener_->endpoint().address();
  const std::string host = address.is_v6() ? "[" + address.to_string() + "]" : address.to_string();
  return fmt::format("http://{}:{}", host, listener_->endpoint().port());
}

void Server::stop_exchanges() { listener_->stop_exchanges(); }

}  // namespace stillframe::http
