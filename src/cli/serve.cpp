#include <fmt/format.h>
#include <sys/resource.h>

#include <cstdlib>
#include <future>

#include "cli/commands.h"
#include "cli/load_service.h"
#include "cli/stop_signals.h"
#include "server/router.h"

namespace stillframe::cli {
namespace {

/// The usual limit of 1024 file descriptors is lower than the server's own limit on connections.
void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

server::Access access_of(const options::ServerOptions& server) {
  const std::string& host = server.host;
  const bool is_local = host == "localhost" || host == "::1" || host.starts_with("127.");
  return {server.api_keys, server.public_metrics, server.origins, is_local};
}

void note_safe_defaults(const Settings& settings, Console& console) {
  const server::Access access = access_of(settings.server);
  std::vector<std::string_view> differences;
  if (access.is_local) {
    differences.emplace_back("only this machine can connect (--host 0.0.0.0)");
  }
  if (!access.public_metrics) {
    differences.emplace_back("any --api-key also covers /metrics (--public-metrics)");
  }
  if (settings.service.access.domains.empty()) {
    differences.emplace_back(
        "media is not fetched from private addresses (--allowed-media-domains)");
  }
  if (access.origins.empty()) {
    differences.emplace_back("pages of other sites cannot call (--allowed-origins)");
  }
  if (settings.service.trusts_media_kwargs) {
    differences.emplace_back(
        "requests may set their own media options (--no-trust-request-mm-kwargs)");
  }
  if (!differences.empty()) console.note("Unlike vLLM:");
  for (const std::string_view difference : differences)
    console.note(fmt::format("  {}", difference));
}

/// Returns whether all requests have ended.
bool drain(server::Router& router, http::Server& server, const StopSignals& signals,
           std::chrono::seconds timeout, Console& console) {
  const auto wait_for_requests = [&](std::chrono::seconds time) {
    const Stopwatch stopwatch;
    signals.wait_until(
        [&] { return router.requests_in_progress() == 0 || stopwatch.elapsed() > time; });
    return router.requests_in_progress() == 0;
  };
  router.drain();
  console.note(fmt::format("Draining {} requests, for up to {} s; another signal cancels them",
                           router.requests_in_progress(), timeout.count()));
  if (wait_for_requests(timeout)) return true;
  server.stop_exchanges();
  return wait_for_requests(std::chrono::seconds(5));
}

}  // namespace

void serve(const Settings& settings, Console& console) {
  const StopSignals signals;
  allow_all_descriptors();

  std::unique_ptr<service::Service> service;
  server::Router router({.access = access_of(settings.server),
                         .stall_timeout = settings.server.stall_timeout,
                         .log = [&console](std::string_view line) { console.note(line); }});
  // The server listens before the model loads, so that a port in use is reported at once, and
  // /health can say what is going on.
  http::Server server({.host = settings.server.host,
                       .port = settings.server.port,
                       .idle_timeout = settings.server.idle_timeout},
                      [&router](const http::Request& request) { return router.decide(request); });
  console.note(fmt::format("Listening on {}", server.url()));
  note_safe_defaults(settings, console);

  auto loading = std::async(std::launch::async, [&] { return load_service(settings, console); });
  const auto is_loaded = [&] {
    return loading.wait_for(std::chrono::seconds()) == std::future_status::ready;
  };
  // Nothing is lost by leaving now: a download resumes.
  if (!signals.wait_until(is_loaded)) std::quick_exit(EXIT_SUCCESS);
  service = loading.get();
  router.open(*service, settings.engine.max_num_seqs + settings.service.workload.queue_length);
  console.note(fmt::format("Ready: {} on {}, at {}", service->options().model_names.front(),
                           service->runner().device(), server.url()));

  signals.wait();
  if (drain(router, server, signals, settings.server.shutdown_timeout, console)) return;
  console.note("stillframe: some requests would not end");
  std::quick_exit(EXIT_FAILURE);
}

}  // namespace stillframe::cli
