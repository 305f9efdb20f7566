#include "openai/watch.h"

#include <fmt/chrono.h>

#include <cmath>

#include "base/base64.h"
#include "openai/answer_form.h"
#include "openai/field_support.h"
#include "options/checks.h"
#include "options/request_fields.h"

namespace stillframe::openai {
namespace {

double rounded(double value) { return std::round(value * 1000) / 1000; }

Json json_of(const std::optional<std::string>& text) { return text ? Json(*text) : Json(); }

/// Adds the seconds as `key`, and any time of day as `key` with "_time", in RFC 3339.
void add_moment(Json& object, const std::string& key, const Moment& moment) {
  object[key] = rounded(moment.seconds);
  if (!moment.time_of_day) return;
  const auto whole = std::chrono::floor<std::chrono::seconds>(*moment.time_of_day);
  object[key + "_time"] =
      fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(whole)),
                  (*moment.time_of_day - whole) / std::chrono::milliseconds(1));
}

struct EventWriter {
  const WatchOptions& options;

  Json operator()(const EventStart& start) const {
    Json object{{"event", "start"}, {"question", json_of(start.question)}};
    add_moment(object, "start", start.start);
    object["probability"] = rounded(start.probability);
    return object;
  }

  Json operator()(const EventEnd& end) const {
    Json object{{"event", "end"}, {"question", json_of(end.question)}};
    add_moment(object, "start", end.start);
    add_moment(object, "end", end.end);
    object["probability"] = rounded(end.probability);
    if (options.describe) object["description"] = json_of(end.description);
    if (options.sampling.structured_outputs.json) {
      object["data"] = end.description ? Json::parse(*end.description) : Json();
    }
    if (options.thumbnails) {
      object["thumbnail"] = "data:image/jpeg;base64," + encode_base64(end.thumbnail_jpeg);
    }
    return object;
  }

  Json operator()(const WatchWarning& warning) const {
    return {{"event", "warning"}, {"message", warning.message}};
  }

  Json operator()(const WatchSummary& summary) const {
    return {{"event", "summary"},
            {"duration", rounded(summary.duration)},
            {"events", summary.events},
            {"frames", summary.frames},
            {"frames_encoded", summary.frames_encoded},
            {"encoder_work", rounded(summary.encoder_work)},
            {"source_frames", summary.source_frames},
            {"frames_decoded", summary.frames_decoded},
            {"seconds_skipped", rounded(summary.seconds_skipped)},
            {"warnings", summary.warnings}};
  }
};

}  // namespace

WatchApiRequest parse_watch_request(const Config& body) {
  for (const char* key : {"report", "webhook"}) {
    if (body.contains(key)) body.reject(key, "is only for the command; here, read the events");
  }
  if (body.get<std::string>("type", "video_url") != "video_url") {
    body.reject("type", "must be video_url");
  }
  const bool is_nested = body.has_section("video_url");
  if (is_nested) refuse_other_keys(body.section("video_url"), {"url"});
  return {.url = is_nested ? body.section("video_url").get<std::string>("url")
                           : body.get<std::string>("video_url"),
          .options = read_watch_options(
              body, {"type", "video_url", "progress", "model", "cache_salt", "stream", "user"}),
          .reports_progress = body.get("progress", false),
          .model = body.find<std::string>("model"),
          .cache_salt = body.get<std::string>("cache_salt", "")};
}

WatchOptions read_watch_options(const Config& fields, std::vector<std::string_view> known) {
  WatchOptions options = options::read_watch_fields(fields, known);
  known.insert(known.end(),
               {"schema", "choice", "regex", "grammar", "response_format", "structured_outputs"});
  refuse_other_keys(fields, known);
  StructuredOutputs& form = options.sampling.structured_outputs;
  form = read_flat_form(fields);
  StructuredOutputs nested;
  if (const std::string field = read_structured_outputs(fields, false, nested); !field.empty()) {
    if (!form.empty()) fields.reject(field, "cannot be given with another form");
    form = std::move(nested);
  }
  options::check(options);
  return options;
}

Json json_of(const WatchEvent& event, const WatchOptions& options) {
  return std::visit(EventWriter{options}, event);
}

Json json_of(const WatchProgress& progress) {
  return {{"event", "progress"},
          {"time", rounded(progress.time)},
          {"end", progress.end ? Json(rounded(*progress.end)) : Json()}};
}

}  // namespace stillframe::openai
