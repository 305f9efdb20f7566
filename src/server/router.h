#pragma once

#include <atomic>
#include <chrono>
#include <ctime>
#include <functional>
#include <stop_token>

#include "server/access.h"
#include "service/service.h"

namespace stillframe::server {

struct RouterOptions {
  Access access{};
  /// /health fails once the engine has had work for this long without making progress.
  std::chrono::seconds stall_timeout{60};
  std::function<void(std::string_view line)> log{};  ///< Called from any thread.
};

/// Why a server in this state is not healthy; empty if it is.
std::string ill_health(bool is_loaded, bool is_draining, std::chrono::duration<double> stalled_for,
                       std::chrono::seconds stall_timeout);

/// Routes each HTTP request, and checks its access. It answers even while the model is loading.
class Router {
 public:
  explicit Router(RouterOptions options) : options_(std::move(options)) {}

  /// Starts to pass requests to the service, up to `most_requests` at once.
  void open(service::Service& service, int most_requests);
  /// Refuses all new requests from now on, and has each watch end its events and send its summary.
  void drain() { draining_.request_stop(); }
  int requests_in_progress() const { return in_progress_; }

  http::Decision decide(const http::Request& request);

 private:
  class Visit;
  class ServiceExchange;

  http::Reply health() const;
  http::Decision begin(const http::Request& request, Visit visit, openai::Endpoint endpoint);
  /// The reply to a GET of `path`, if that is a route.
  std::optional<http::Reply> describe(std::string_view path) const;

  RouterOptions options_;
  std::time_t started_ = std::time(nullptr);
  int most_requests_ = 0;
  std::atomic<service::Service*> service_ = nullptr;
  std::stop_source draining_;
  std::atomic<int> in_progress_ = 0;
};

}  // namespace stillframe::server
