#include "server/router.h"

#include <fmt/chrono.h>

#include "base/random_id.h"
#include "net/url.h"
#include "openai/errors.h"
#include "openai/json.h"
#include "server/page.h"
#include "service/answer_memory.h"
#include "service/respond.h"
#include "service/respond_to_watch.h"

namespace stillframe::server {
namespace {

using enum openai::Status;

constexpr std::string_view kLoading = "the model is loading";

http::Reply json_reply(int status, std::string body) {
  http::Reply reply{status, {{"Content-Type", "application/json"}}, std::move(body)};
  if (status == kTooManyRequests || status == kUnavailable) reply.headers["Retry-After"] = "1";
  if (status == kUnauthorized) reply.headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

}  // namespace

std::string ill_health(bool is_loaded, bool is_draining, std::chrono::duration<double> stalled_for,
                       std::chrono::seconds stall_timeout) {
  if (is_draining) return "the server is shutting down";
  if (!is_loaded) return std::string(kLoading);
  if (stalled_for <= stall_timeout) return {};
  return fmt::format("the engine has been stalled for {:.0f} s", stalled_for.count());
}

/// One request's id, headers and line in the log.
class Router::Visit {
 public:
  Visit(const http::Request& request, const RouterOptions& options)
      : options_(&options),
        target_(fmt::format("{:.16} {:.200}", request.method, request.path)),
        id_(request.header("x-request-id")),
        headers_(options.access.cross_origin_headers(request)) {
    if (!service::is_usable_id(id_)) id_ = random_id();
  }

  const std::string& id() const { return id_; }

  http::Headers headers() const {
    http::Headers headers = headers_;
    headers["X-Request-Id"] = id_;
    return headers;
  }

  /// Adds the headers to a reply. It logs nothing, since health checks would fill the log.
  http::Reply reply(http::Reply reply) const {
    reply.headers.merge(headers());
    return reply;
  }

  /// Adopts the outcome's id, and moves its body into the reply.
  http::Reply reply_with(service::Outcome& outcome) {
    id_ = outcome.id;
    const bool was_cancelled = outcome.status == service::kClientLeft;
    return reply(
        json_reply(was_cancelled ? kUnavailable : outcome.status, std::move(outcome.body)));
  }

  void log(const service::Outcome& outcome) const {
    const auto time = std::chrono::duration_cast<std::chrono::milliseconds>(stopwatch_.elapsed());
    options_->log(fmt::format("{:%FT%TZ} id={} {} status={} total_ms={} {}",
                              fmt::gmtime(std::time(nullptr)), id_, target_, outcome.status,
                              time.count(), outcome.summary));
  }

  http::Reply refuse(int status, std::string_view cause, std::vector<Remedy> remedies = {}) {
    service::Outcome outcome = service::refusal(
        status, id_, {.cause = std::string(cause), .remedies = std::move(remedies)});
    log(outcome);
    return reply_with(outcome);
  }

 private:
  const RouterOptions* options_;
  std::string target_;
  std::string id_;
  http::Headers headers_;
  Stopwatch stopwatch_;
};

/// A POST to one of the API's endpoints, from its headers to the last byte of its reply.
class Router::ServiceExchange final : public http::Exchange {
 public:
  ServiceExchange(Router& router, Visit visit, openai::Endpoint endpoint, std::string api_key)
      : router_(router),
        service_(*router.service_),
        visit_(std::move(visit)),
        endpoint_(endpoint),
        api_key_(std::move(api_key)),
        lease_(service_.uploads()) {
    ++router_.in_progress_;
  }

  ~ServiceExchange() override {
    if (outcome_) {
      if (outcome_->status == kOk && !was_delivered_) {
        outcome_->status = service::kClientLeft;
        outcome_->summary += R"( error="the client left or stopped reading; the reply was cut")";
      }
      visit_.log(*outcome_);
    } else if (!was_refused_) {
      visit_.refuse(service::kClientLeft, "the body did not arrive");
    }
    lease_.shrink_to(0);
    --router_.in_progress_;  // This comes last: the service may be destroyed once it is 0.
  }

  std::optional<http::Reply> check_size(std::int64_t bytes) {
    const std::int64_t most = service_.runner().memory().largest_body();
    if (bytes <= most) return std::nullopt;
    return refuse(kTooLarge, "the body is larger than " + format_bytes(most),
                  {{"raise", "max_request_size"}, {"raise", "max_memory"}});
  }

  std::optional<http::Reply> make_room(std::int64_t bytes) override {
    if (auto refusal = check_size(bytes)) return refusal;
    if (bytes <= service::kRequestAllowance || lease_.try_grow_to(bytes)) return std::nullopt;
    return refuse(kTooManyRequests, "other uploads fill the memory for requests; try again");
  }

  http::Headers stream_headers() const override { return stream_headers_; }

  http::Reply run(std::string body, std::stop_token stop,
                  std::function<void(std::string)> send_event) override {
    service::Call call(service_, visit_.id(), std::move(lease_), std::move(stop), api_key_);
    try {
      if (endpoint_ == openai::Endpoint::kWatch) {
        outcome_ = service::respond_to_watch(call, std::move(body), send_event,
                                             router_.draining_.get_token());
      } else {
        openai::ApiRequest api = call.parse(endpoint_, std::move(body));
        stream_headers_["X-Request-Id"] = call.id();  // The body may have named its own.
        call.load_media(api);
        outcome_ = service::respond(call, std::move(api), send_event);
      }
    } catch (const std::exception&) {
      outcome_ = call.failure();
    }
    return visit_.reply_with(*outcome_);
  }

  void on_delivered() override { was_delivered_ = true; }

  http::Reply refuse(int status, std::string_view cause, std::vector<Remedy> remedies = {}) {
    was_refused_ = true;
    return visit_.refuse(status, cause, std::move(remedies));
  }

 private:
  Router& router_;
  service::Service& service_;
  Visit visit_;
  http::Headers stream_headers_ = visit_.headers();  // They are final before the first event.
  openai::Endpoint endpoint_;
  std::string api_key_;
  MemoryBudget::Lease lease_;
  std::optional<service::Outcome> outcome_;  // It is logged at the end, once delivery is known.
  bool was_refused_ = false;
  bool was_delivered_ = false;
};

void Router::open(service::Service& service, int most_requests) {
  most_requests_ = most_requests;
  service_ = &service;
}

http::Decision Router::decide(const http::Request& request) {
  Visit visit(request, options_);
  const std::string& path = request.path;
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (path == "/health" || path == "/ping") return visit.reply(health());
  if (request.method == "OPTIONS") return visit.reply({kOk, {{"Allow", "GET, HEAD, POST"}}});
  if (auto file = reads ? page_file(path) : std::nullopt) return visit.reply(*std::move(file));

  const Access& access = options_.access;
  if (!access.key_of(request) && !(access.public_metrics && path == "/metrics")) {
    return visit.refuse(kUnauthorized, "a valid key is needed, as 'Authorization: Bearer KEY'");
  }
  if (!service_) return reads ? visit.reply(health()) : visit.refuse(kUnavailable, kLoading);

  if (const auto endpoint = openai::endpoint_at(path)) {
    if (request.method == "POST") return begin(request, std::move(visit), *endpoint);
  } else if (auto reply = describe(path); !reply) {
    return visit.refuse(kNotFound, "there is nothing at this path");
  } else if (reads) {
    return visit.reply(*std::move(reply));
  }
  http::Reply refusal = visit.refuse(kMethodNotAllowed, "this path does not take that method");
  refusal.headers["Allow"] = openai::endpoint_at(path) ? "POST" : "GET, HEAD";
  return refusal;
}

http::Reply Router::health() const {
  const service::Service* const service = service_;
  const auto stalled_for = service ? service->runner().stalled_for() : Stopwatch::Clock::duration();
  const std::string cause =
      ill_health(service, draining_.stop_requested(), stalled_for, options_.stall_timeout);
  return cause.empty() ? http::Reply{kOk}
                       : json_reply(kUnavailable, openai::error_json(kUnavailable, cause));
}

http::Decision Router::begin(const http::Request& request, Visit visit, openai::Endpoint endpoint) {
  if (could_be_forged(request)) {
    return visit.refuse(kUnsupportedMediaType, "Content-Type must be application/json");
  }
  if (options_.access.could_be_rebound(request)) {
    return visit.refuse(kForbidden, "a page may not call by this host name",
                        {{"set", "api_key"}, {"set", "allowed_origins"}});
  }
  if (in_progress_ >= most_requests_) {
    return visit.refuse(kTooManyRequests, "the queue is full",
                        {{"try again"}, {"raise", "max_queued_requests"}});
  }
  // The exchange counts itself before `draining_` is read, so that a drain cannot miss it.
  auto exchange = std::make_unique<ServiceExchange>(*this, std::move(visit), endpoint,
                                                    options_.access.key_of(request).value_or(""));
  if (draining_.stop_requested())
    return exchange->refuse(kUnavailable, "the server is shutting down");
  if (auto refusal = exchange->check_size(request.content_length.value_or(0)))
    return *std::move(refusal);
  return exchange;
}

std::optional<http::Reply> Router::describe(std::string_view path) const {
  service::Service& service = *service_;
  const auto json = [](const openai::Json& body) { return json_reply(kOk, openai::dump(body)); };
  if (path == "/version") return json({{"version", STILLFRAME_VERSION}});
  if (path == "/load") return json({{"server_load", in_progress_.load()}});
  if (path == "/metrics") {
    return http::Reply{kOk,
                       {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                       service.metrics_text()};
  }
  const Model& model = service.model();
  openai::Json cards = openai::Json::array();
  for (const std::string& name : service.options().model_names) {
    cards.push_back({{"id", name},
                     {"object", "model"},
                     {"created", started_},
                     {"owned_by", "stillframe"},
                     {"root", model.repository->name()},
                     {"parent", nullptr},
                     {"max_model_len", model.context_length}});
    if (net::unescaped(path) == "/v1/models/" + name) return json(cards.back());
  }
  if (path == "/v1/models") return json({{"object", "list"}, {"data", std::move(cards)}});
  return std::nullopt;
}

}  // namespace stillframe::server
