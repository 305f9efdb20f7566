#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/runner.h"
#include "openai/requests.h"
#include "service/media/loader.h"
#include "service/metrics.h"

namespace stillframe::service {

struct ServiceOptions {
  std::vector<std::string> model_names{};  ///< Responses have the first.
  Workload workload{};
  MediaAccess access{};
  bool uses_generation_config = true;
  Config generation_overrides{};
  int max_logprobs = 20;
  bool trusts_media_kwargs = true;
  bool caps_answers = true;  ///< At the default of max_tokens, as vLLM's server does.
  bool has_priorities = false;
  bool reports_cached_tokens = false;
  std::optional<std::int64_t> seed{};  ///< From which a request that names no seed is given one.
};

/// What a request's URLs led to.
struct LoadedMedia {
  Digest digest;  ///< Of the content of all of it.
  std::vector<std::filesystem::path> local_files;
};

/// What a caller in the same process can give beside a chat's body.
struct Enclosures {
  std::map<std::string, std::shared_ptr<const MediaSource>> media{};  ///< By the URL of a part.
  /// In place of the template's text. The messages then only list its media.
  std::optional<openai::RawPrompt> prompt{};
};

/// One request to an endpoint.
struct Call {
  openai::Endpoint endpoint;
  std::string id;
  std::string body;
  MemoryBudget::Lease lease;  ///< Of `Service::uploads`, for the body.
  std::stop_token stop{};
  /// Takes the events of a stream. Without it, nobody is watching, and no request streams.
  std::function<void(std::string)> send_event{};
  /// Hears of an id that the body names in place of `id`, before any event.
  std::function<void(const std::string&)> on_own_id{};
  Enclosures enclosures{};
  /// Set for a client on the network: its API key, which is empty if the server has none.
  std::optional<std::string> api_key{};
  /// What sets its sampling apart from others' under the service's seed. By default, its arrival.
  std::optional<std::string> seed_key{};
  /// Gives the part that brought the media for a uuid, in place of a look in the cache.
  std::function<openai::MediaPart(const openai::MediaPart& bare, std::string_view cache_salt)>
      find_sent_part{};
  /// Hears of the media before any is decoded. If it returns false, the call ends there.
  std::function<bool(const LoadedMedia&)> on_media{};
};

struct Outcome {
  int status;
  std::string id;
  std::string body{};     ///< Nothing if it was sent as events.
  std::string summary{};  ///< For a log: the counts and the stage times, or the error.
  std::vector<std::string> warnings{};
  std::exception_ptr failure{};
};

Outcome refusal(int status, std::string id, const Diagnostic& diagnostic);

/// The OpenAI API over a loaded model, whether its requests come from a socket, a file or Python.
/// Any number of threads may use it at once.
class Service {
 public:
  /// The status that nginx logs for a client that has left.
  static constexpr int kCancelled = 499;

  Service(std::shared_ptr<const Model> model, const EngineOptions& engine, MemoryPlan memory,
          ServiceOptions options);

  const ServiceOptions& options() const { return options_; }
  const openai::Defaults& defaults() const { return defaults_; }
  const Runner& runner() const { return runner_; }
  /// What the bodies and downloads of all requests may hold.
  MemoryBudget& uploads() { return uploads_; }

  /// Returns when the request has ended. Whatever goes wrong is in the outcome.
  Outcome handle(Call call);

  std::string metrics_text() { return metrics_.scrape(runner_.stats(), runner_.memory(), calls_); }

 private:
  friend class Handler;

  ServiceOptions options_;
  openai::Defaults defaults_;
  Runner runner_;
  MemoryBudget uploads_;
  MemoryBudget parsing_;
  Metrics metrics_;
  std::atomic<int> calls_ = 0;
  std::atomic<std::int64_t> seeds_drawn_ = 0;
};

/// Whether a client's own id for a request is safe to repeat in a header and a log.
bool is_usable_id(std::string_view id);

}  // namespace stillframe::service
