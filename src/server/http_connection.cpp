#include "server/http_connection.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <cctype>
#include <limits>
#include <span>
#include <thread>
#include <utility>
#include <vector>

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
using Response = beast::http::response<beast::http::buffer_body>;
using Serializer = beast::http::response_serializer<beast::http::buffer_body>;

constexpr unsigned kHttp11 = 11;  // Beast's number for HTTP/1.1.
/// With this token an operation returns its error code and does not throw.
constexpr auto kWithError = asio::as_tuple(use_awaitable);
constexpr std::int64_t kBufferBytes = 64 * kKibibyte;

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

Reply error_reply(int status, std::string_view message) {
  return {status, {{"Content-Type", "application/json"}}, openai::error_json(status, message)};
}

Reply invalid_http_reply(const beast::error_code& error) {
  return error_reply(openai::kBadRequest, "the request is not valid HTTP: " + error.message());
}

/// Beast keeps only a pointer, so `bytes` must stay alive until they have been written.
void set_body(Response& response, std::span<char> bytes, bool more_follows) {
  response.body() = {bytes.empty() ? nullptr : bytes.data(), bytes.size(), more_follows};
}

bool wants_keep_alive(const Parser& parser) {
  return parser.keep_alive() && parser.get().version() >= kHttp11;
}

/// HTTP/1.0 has no chunked encoding, so there the end of the connection marks the stream's end.
void set_event_stream_headers(Response& response, const Headers& extra, const Parser& parser) {
  response.set(beast::http::field::content_type, "text/event-stream; charset=utf-8");
  response.set(beast::http::field::cache_control, "no-cache");
  response.set("X-Accel-Buffering", "no");  // Stops nginx from holding events back.
  for (const auto& [name, value] : extra) response.set(name, value);
  response.chunked(parser.get().version() >= kHttp11);
  response.keep_alive(wants_keep_alive(parser));
}

/// The output of an exchange's thread that has not been written to the socket yet. That thread
/// posts its changes to the I/O thread, so no lock is needed.
struct Outbox {
  /// Serves as a condition variable: it never expires, and cancelling it wakes the waiter.
  asio::steady_timer changed;
  std::string events{};
  std::optional<Reply> reply{};
};

class Connection {
 public:
  Connection(tcp::socket socket, ServerState& server)
      : stream_(std::move(socket)), server_(server) {
    ++server_.open_connections;
  }
  ~Connection() { --server_.open_connections; }

  /// Ends with an exception when the socket closes, fails or times out.
  awaitable<void> serve() {
    stream_.socket().set_option(tcp::no_delay(true));
    stream_.socket().non_blocking(true);
    // By default the kernel buffers megabytes, and accepts more only when a third of them have been
    // sent. A slow reader would then trip the idle timeout. TCP_NOTSENT_LOWAT keeps that buffer
    // small.
    const int unsent_bytes = kBufferBytes;
    setsockopt(stream_.socket().native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_bytes,
               sizeof unsent_bytes);
    while (co_await serve_request()) {
    }
    // This is a lingering close: we discard input until the client closes. Closing with unread
    // bytes would reset the connection, and the client could lose our reply.
    stream_.socket().shutdown(tcp::socket::shutdown_send);
    stream_.expires_after(server_.idle_timeout);
    buffer_.clear();
    while (true) co_await stream_.async_read_some(buffer_.prepare(kBufferBytes), use_awaitable);
  }

 private:
  /// Returns whether the connection can take another request.
  awaitable<bool> serve_request() {
    Parser parser;
    parser.header_limit(32 * kKibibyte);
    // `Exchange::make_room` enforces the limit.
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    stream_.expires_after(server_.idle_timeout);
    const auto [error, size] =
        co_await beast::http::async_read_header(stream_, buffer_, parser, kWithError);
    if (error == beast::http::error::end_of_stream) co_return false;
    if (error) {
      co_await write(invalid_http_reply(error), parser, /*may_keep_alive=*/false);
      co_return false;
    }

    Decision decision = server_.decide(request_of(parser));
    if (auto* reply = std::get_if<Reply>(&decision)) {
      // After a body that was left unread, the start of the next request cannot be found.
      const bool keep_alive = parser.is_done() && wants_keep_alive(parser);
      co_return co_await write(std::move(*reply), parser, keep_alive) && keep_alive;
    }
    Exchange& exchange = *std::get<std::unique_ptr<Exchange>>(decision);
    std::string body;
    if (std::optional<Reply> reply = co_await read_body(parser, exchange, body)) {
      co_await write(*std::move(reply), parser, /*may_keep_alive=*/false);
      co_return false;
    }
    co_return co_await run(exchange, std::move(body), parser);
  }

  /// Reads the request's body into `body`. Returns an error reply if the request is refused.
  awaitable<std::optional<Reply>> read_body(Parser& parser, Exchange& exchange, std::string& body) {
    if (beast::iequals(parser.get()[beast::http::field::expect], "100-continue")) {
      Response response(beast::http::status::continue_, kHttp11);
      set_body(response, {}, /*more_follows=*/false);
      Serializer serializer(response);
      co_await flush(serializer);
    }
    // An upload may fall behind this rate by the idle timeout at most, so that a client that
    // trickles bytes (Slowloris) cannot hold a connection for ever.
    constexpr std::int64_t kMinBytesPerSecond = 8 * kKibibyte;
    const Stopwatch stopwatch;
    std::vector<char> piece(kBufferBytes);
    buffer_.reserve(kBufferBytes);  // Beast reads no more at once than the buffer has room for.
    body.reserve(parser.content_length().value_or(0));
    const std::stop_callback on_shutdown(server_.shutdown.get_token(), [&] { stream_.cancel(); });
    while (!parser.is_done() && !server_.shutdown.stop_requested()) {
      const std::chrono::seconds earned(std::ssize(body) / kMinBytesPerSecond);
      stream_.expires_after(server_.idle_timeout -
                            std::max(stopwatch.elapsed() - earned, Stopwatch::Clock::duration()));
      parser.get().body().data = piece.data();
      parser.get().body().size = piece.size();
      const auto [error, size] =
          co_await beast::http::async_read_some(stream_, buffer_, parser, kWithError);
      if (error == asio::error::operation_aborted) break;
      if (error && error != beast::http::error::need_buffer) co_return invalid_http_reply(error);
      const std::size_t received = piece.size() - parser.get().body().size;
      if (auto reply = exchange.make_room(static_cast<std::int64_t>(body.size() + received))) {
        co_return reply;
      }
      body.append(piece.data(), received);
    }
    buffer_.shrink_to_fit();
    if (!parser.is_done())
      co_return error_reply(openai::kUnavailable, "the server is shutting down");
    co_return std::nullopt;
  }

  /// Runs the exchange and writes its response. Returns whether the connection can take another
  /// request.
  awaitable<bool> run(Exchange& exchange, std::string body, const Parser& parser) {
    Outbox outbox{{stream_.get_executor(), asio::steady_timer::time_point::max()}};
    std::stop_source stop;
    const std::stop_callback on_shutdown(server_.shutdown.get_token(),
                                         [&] { stop.request_stop(); });
    const std::jthread thread = start_thread(exchange, std::move(body), stop.get_token(), outbox);
    const auto is_running = std::make_shared<bool>(true);
    watch_for_disconnect(stop, is_running);

    // The thread posts to `outbox` until its reply has come, so this loop must not be left earlier.
    // If the socket fails, it stops the exchange and discards the remaining events.
    Response event_stream(beast::http::status::ok, kHttp11);
    Serializer serializer(event_stream);
    bool is_streaming = false;
    bool is_broken = false;
    while (!outbox.reply || !outbox.events.empty()) {
      if (outbox.events.empty()) {
        co_await outbox.changed.async_wait(kWithError);
        continue;
      }
      if (!std::exchange(is_streaming, true)) {
        set_event_stream_headers(event_stream, exchange.stream_headers(), parser);
      }
      std::string events = std::exchange(outbox.events, {});
      set_body(event_stream, events, /*more_follows=*/true);
      is_broken = is_broken || !co_await flush(serializer);
      if (is_broken) stop.request_stop();
    }
    *is_running = false;
    if (is_broken) co_return false;
    stream_.socket().cancel();  // Ends the wait of `watch_for_disconnect`.
    if (is_streaming) {
      // Clients hang up on the last event, so the chunk that ends the body may find nobody.
      exchange.on_delivered();
      set_body(event_stream, {}, /*more_follows=*/false);
      if (!co_await flush(serializer)) co_return false;
    } else {
      if (!co_await write(*std::move(outbox.reply), parser, /*may_keep_alive=*/true))
        co_return false;
      exchange.on_delivered();
    }
    co_return wants_keep_alive(parser);
  }

  /// Requests a stop if the client disconnects. While we have nothing to write, that shows only as
  /// the end of its input, so this keeps reading. Any bytes that arrive stay in the buffer for the
  /// next request. `is_running` is shared because the handler may outlive the connection.
  void watch_for_disconnect(std::stop_source stop, std::shared_ptr<const bool> is_running) {
    auto on_readable = [this, stop = std::move(stop),
                        is_running = std::move(is_running)](beast::error_code error) mutable {
      if (!*is_running) return;
      const std::size_t room = std::min<std::size_t>(buffer_.max_size() - buffer_.size(), 4096);
      if (!error && room == 0) return;
      if (!error) buffer_.commit(stream_.socket().read_some(buffer_.prepare(room), error));
      if (error && error != asio::error::would_block) {
        stop.request_stop();
      } else {
        watch_for_disconnect(std::move(stop), std::move(is_running));
      }
    };
    stream_.socket().async_wait(tcp::socket::wait_read, std::move(on_readable));
  }

  std::jthread start_thread(Exchange& exchange, std::string body, std::stop_token stop,
                            Outbox& outbox) {
    const auto deliver = [&outbox, executor = stream_.get_executor()](auto change) {
      asio::post(executor, [&outbox, change = std::move(change)]() mutable {
        change(outbox);
        outbox.changed.cancel();
      });
    };
    return std::jthread([&exchange, body = std::move(body), stop = std::move(stop),
                         deliver]() mutable {
      Reply reply = exchange.run(std::move(body), stop, [&](std::string event) {
        deliver([event = std::move(event)](Outbox& box) { box.events += event; });
      });
      deliver([reply = std::move(reply)](Outbox& box) mutable { box.reply = std::move(reply); });
    });
  }

  /// Returns false if the socket failed.
  awaitable<bool> write(Reply reply, const Parser& parser, bool may_keep_alive) {
    Response response;
    response.result(reply.status);
    for (const auto& [name, value] : reply.headers) response.set(name, value);
    response.keep_alive(may_keep_alive && wants_keep_alive(parser));
    response.content_length(reply.body.size());
    if (parser.get().method() == beast::http::verb::head) reply.body.clear();
    set_body(response, reply.body, /*more_follows=*/false);
    Serializer serializer(response);
    co_return co_await flush(serializer);
  }

  /// Writes the response as far as its body has been given. Returns false if the socket failed.
  /// Each partial write restarts the idle timer, so a slow reader is not taken for a stalled one.
  awaitable<bool> flush(Serializer& serializer) {
    while (!serializer.is_done()) {
      stream_.expires_after(server_.idle_timeout);
      const auto [error, size] =
          co_await beast::http::async_write_some(stream_, serializer, kWithError);
      if (error) co_return error == beast::http::error::need_buffer;
    }
    co_return true;
  }

  beast::tcp_stream stream_;
  ServerState& server_;
  beast::flat_buffer buffer_{2 * kBufferBytes};
};

}  // namespace

awaitable<void> serve_connection(tcp::socket socket, ServerState& server) {
  co_await Connection(std::move(socket), server).serve();
}

}  // namespace stillframe::http
