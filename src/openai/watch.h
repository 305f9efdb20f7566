#pragma once

// The request of POST /v1/watch, and a watch's events in JSON, which every interface shares.

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/config.h"
#include "openai/json.h"
#include "stillframe/watch.h"

namespace stillframe::openai {

struct WatchApiRequest {
  std::string url{};
  WatchOptions options{};
  bool reports_progress = false;
  std::optional<std::string> model{};
  std::string cache_salt{};
};

/// `body` comes from `parse_body`. It refuses a field that it does not know: a watch may run for
/// days, so a mistyped option must not wait for its summary to be noticed.
WatchApiRequest parse_watch_request(const Config& body);

/// For a caller that has the source already. `known` are the fields that it has read itself.
WatchOptions read_watch_options(const Config& fields, std::vector<std::string_view> known = {});

/// If the descriptions follow a schema, an `end` has its description's value as `data` too.
Json json_of(const WatchEvent& event, const WatchOptions& options);
Json json_of(const WatchProgress& progress);

}  // namespace stillframe::openai
