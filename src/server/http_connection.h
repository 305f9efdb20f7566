#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <chrono>
#include <functional>
#include <stop_token>

#include "server/http_exchange.h"

namespace stillframe::http {

/// What all the connections of one server share. Only the server's I/O thread uses it.
struct ServerState {
  std::function<Decision(const Request&)> decide;
  std::chrono::seconds idle_timeout;
  std::stop_source shutdown{};
  int open_connections = 0;
};

/// Answers the HTTP/1.1 requests on one socket, in order, until it closes or times out.
boost::asio::awaitable<void> serve_connection(boost::asio::ip::tcp::socket socket,
                                              ServerState& server);

}  // namespace stillframe::http
