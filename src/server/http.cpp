#include "server/http.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/system_error.hpp>
#include <thread>

#include "base/error.h"
#include "server/http_connection.h"

namespace stillframe::http {

namespace asio = boost::asio;
using asio::ip::tcp;

class Server::Listener {
 public:
  Listener(const ListenOptions& options, std::function<Decision(const Request&)> decide)
      : state_{std::move(decide), options.idle_timeout} {
    try {
      const auto found = tcp::resolver(io_).resolve(options.host, std::to_string(options.port),
                                                    tcp::resolver::passive);
      acceptor_ = tcp::acceptor(io_, found.begin()->endpoint());
    } catch (const boost::system::system_error& error) {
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
    asio::post(io_, [this] { state_.shutdown.request_stop(); });
  }

 private:
  asio::awaitable<void> accept() {
    while (true) {
      if (state_.open_connections < kMaxConnections) {
        auto [error, socket] = co_await acceptor_.async_accept(asio::as_tuple(asio::use_awaitable));
        if (!error) {
          asio::co_spawn(io_, serve_connection(std::move(socket), state_), asio::detached);
          continue;
        }
      }
      // We are at the limit of connections or of file descriptors. New clients wait in the kernel's
      // listen backlog until we try again.
      asio::steady_timer pause(io_, std::chrono::milliseconds(50));
      co_await pause.async_wait(asio::use_awaitable);
    }
  }

  ServerState state_;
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
