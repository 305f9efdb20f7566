#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "engine/answer/complete.h"
#include "engine/prompt/media_input.h"
#include "engine/watch/run_watch.h"
#include "openai/watch.h"
#include "service/outcome.h"
#include "service/service.h"

namespace stillframe::service {

/// One request on its way through a `Service`. Its owner takes these steps in order, on one thread:
///
///     parse -> load_media -> lay_out -> generate
///
/// `respond` takes the last two and writes the OpenAI response. Python has no body to parse, and
/// starts with `read_options`. Any step may throw an `Error`, or `Cancelled` once `stop` is
/// requested.
class Call {
 public:
  /// `lease` is from `Service::uploads`, and covers the body. `api_key` is set only for a client on
  /// the network, and is empty if the server has no keys.
  Call(Service& service, std::string id, MemoryBudget::Lease lease, std::stop_token stop,
       std::optional<std::string> api_key = {});
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { --service_.calls_; }

  /// Also adopts the body's `request_id` as the call's id.
  openai::ApiRequest parse(openai::Endpoint endpoint, std::string body);

  /// Takes the place of `parse` when `api` already has typed messages or a typed prompt.
  void read_options(const Config& fields, openai::ApiRequest& api);

  /// Gives each `MediaLink` its source: decodes data URLs, opens files, downloads, and looks up
  /// bare uuids in the encoder cache.
  void load_media(openai::ApiRequest& api);

  /// Returns a plan for each prompt. The plans take over the request's messages and media.
  std::vector<PromptPlan> lay_out(openai::ApiRequest& api);

  /// Runs the plans to their end, and calls `on_step` for each token. `has_live_reader` says
  /// whether someone is watching the answer grow: see `RequestOptions`.
  std::vector<Completion> generate(std::vector<PromptPlan> plans, const Request& request,
                                   bool has_live_reader, const StepCallback& on_step);

  /// Takes the place of `parse` and `load_media` for the body of a watch. The source is a stream,
  /// which the server's rules on addresses go with, or a file that has been opened.
  std::pair<openai::WatchApiRequest, feed::Source> open_watch(std::string body);
  /// Runs a watch to its end. `control` needs no `cancel`, which is this call's stop.
  void watch(const feed::Source& source, const WatchOptions& options, WatchControl control);

  /// The outcome for the exception that is being handled. Call it only in a `catch` block.
  Outcome failure();

  /// A digest of the content of all the request's media, once that is loaded.
  Digest digest_media(Request& request);

  /// Counts `bytes` more against the memory for uploads, or refuses the request.
  void hold(std::int64_t bytes);
  /// Waits for memory that is needed only briefly. This limits how many large requests are parsed,
  /// probed or written at once.
  MemoryBudget::Lease take_scratch(std::int64_t bytes);

  Service& service() { return service_; }
  const std::string& id() const { return id_; }
  /// The files that the request's `file:` URLs led to.
  const std::vector<std::filesystem::path>& local_files() const { return local_files_; }
  Timings::Duration fetch_time() const { return fetch_time_; }
  Timings::Duration since_arrival() const { return since_arrival_.elapsed(); }

 private:
  Config parse_fields(std::string body);
  void check_model(const std::optional<std::string>& model) const;
  void check_priority(int priority) const;
  void forget_uuid(std::string_view uuid, const Config& fields);
  std::string cache_scope(std::string_view cache_salt) const;
  bool can_keep_uuids(const Request& request) const;
  std::shared_ptr<const MediaSource> recall(const Media& part, const Request& request);

  Service& service_;
  std::string id_;
  MemoryBudget::Lease lease_;
  std::stop_token stop_;
  std::optional<std::string> api_key_;
  std::int64_t parsing_bytes_ = 0;
  MemoryBudget::Lease parsing_;  // Held until the body's data URLs have been decoded.
  std::vector<std::filesystem::path> local_files_;
  Stopwatch since_arrival_;
  Stopwatch::Clock::duration reading_time_{};  // Parsing, decoding base64 and hashing.
  Timings::Duration fetch_time_{};
};

}  // namespace stillframe::service
