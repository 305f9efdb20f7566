#include "service/call.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/cancellation.h"
#include "engine/prompt/raw_prompt.h"
#include "net/url.h"
#include "openai/answer_form.h"
#include "openai/errors.h"
#include "openai/messages.h"
#include "service/answer_memory.h"
#include "service/media_loader.h"

namespace stillframe::service {
namespace {

/// Refuses more images or videos than the workload allows. `kind_of` gives the kind of an item.
template <class Items, class KindOf>
void check_counts(const Items& items, KindOf kind_of, const Workload& workload) {
  for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
    const auto count = std::ranges::count(items, kind, kind_of);
    if (const int most = workload.limit(kind).count; count > most) {
      fail({.kind = ErrorKind::kTooLarge,
            .cause = fmt::format("at most {} {}(s) may be in one prompt, and this has {}", most,
                                 name_of(kind), count),
            .remedies = {{"send fewer"}, {"raise", "limit_mm_per_prompt"}},
            .part = "messages"});
    }
  }
}

}  // namespace

Call::Call(Service& service, std::string id, MemoryBudget::Lease lease, std::stop_token stop,
           std::optional<std::string> api_key)
    : service_(service),
      id_(std::move(id)),
      lease_(std::move(lease)),
      stop_(std::move(stop)),
      api_key_(std::move(api_key)),
      parsing_(service.scratch_) {
  ++service_.calls_;
}

Config Call::parse_fields(std::string body) {
  // A small JSON value takes many times the memory of its text, but their number is limited.
  parsing_bytes_ = MemoryPlan::kParsingFactor * std::ssize(body) +
                   std::min(32 * std::ssize(body), 64 * kMebibyte);
  parsing_ = take_scratch(parsing_bytes_);
  const Stopwatch stopwatch;
  Config fields = openai::parse_body(std::exchange(body, {}));
  reading_time_ += stopwatch.elapsed();
  return fields;
}

openai::ApiRequest Call::parse(openai::Endpoint endpoint, std::string body) {
  const Config fields = parse_fields(std::move(body));
  const Stopwatch stopwatch;
  for (const std::string& uuid : openai::uuids_sent(fields)) forget_uuid(uuid, fields);

  openai::ApiRequest api = openai::parse_request(endpoint, fields, service_.defaults());
  if (api.id && is_usable_id(*api.id)) id_ = *api.id;
  check_model(api.model);
  check_priority(api.request.priority);
  reading_time_ += stopwatch.elapsed();
  return api;
}

void Call::read_options(const Config& fields, openai::ApiRequest& api) {
  for (const Media* part : media_parts(api.request)) {
    const MediaLink* link = link_of(*part);
    if (link && link->uuid && !link->is_only_uuid()) forget_uuid(*link->uuid, fields);
  }
  openai::read_options(fields, service_.defaults(), api);
}

/// This is done first of all for each uuid that comes with new media. If the request is then
/// refused, the uuid does not go on meaning the older media.
void Call::forget_uuid(std::string_view uuid, const Config& fields) {
  service_.runner_.media().forget(uuid, cache_scope(fields.get<std::string>("cache_salt", "")));
}

void Call::check_model(const std::optional<std::string>& model) const {
  const ServiceOptions& options = service_.options();
  if (const std::string name = model.value_or("");
      !name.empty() && std::ranges::count(options.model_names, name) == 0) {
    fail({.kind = ErrorKind::kNotFound,
          .cause = fmt::format("the model '{:.200}' does not exist; this server has {}", name,
                               fmt::join(options.model_names, ", ")),
          .part = "model"});
  }
}

void Call::check_priority(int priority) const {
  if (priority != 0 && !service_.options().has_priorities) {
    fail({.kind = ErrorKind::kForbidden,
          .option = "priority",
          .cause = "is not accepted while requests are served in order of arrival",
          .remedies = {{"set", "scheduling_policy", "to priority"}}});
  }
}

void Call::load_media(openai::ApiRequest& api) {
  Stopwatch stopwatch;
  const std::vector<Media*> parts = media_parts(api.request);
  check_counts(parts, &Media::kind, service_.options().workload);
  MediaLoader loader(service_.options().access, service_.addresses_, api, lease_,
                     service_.uploads().capacity(), stop_);
  const auto for_each_link = [&](const std::function<void(const Media&, MediaLink&)>& work) {
    for (const Media* part : parts) {
      if (MediaLink* link = link_of(*part)) in_part(part->name, [&] { work(*part, *link); });
    }
  };

  // Downloads come second, so that no request waits for the network while it holds scratch memory.
  for_each_link([&](const Media& part, MediaLink& link) {
    if (const auto data = std::exchange(link.unopened, {})) {
      link.source = open_part(*data, part.name, {}, stop_).media;
    }
    if (!link.urls.empty() && !MediaLoader::is_remote(link)) loader.load(part, link);
  });
  parsing_.shrink_to(0);
  reading_time_ += stopwatch.lap();
  for_each_link([&](const Media& part, MediaLink& link) {
    if (!link.urls.empty()) loader.load(part, link);
  });
  for_each_link([&](const Media& part, MediaLink& link) {
    if (link.is_only_uuid()) {
      link.source = recall(part, api.request);
      link.is_recalled = true;
    }
    // The engine remembers each uuid that is left, as a name for this content.
    if (link.is_recalled || !can_keep_uuids(api.request)) link.uuid.reset();
  });
  fetch_time_ = stopwatch.lap();
  local_files_ = loader.local_files();
}

std::vector<PromptPlan> Call::lay_out(openai::ApiRequest& api) {
  constexpr std::int64_t kProbeBytes = 64 * kMebibyte;  // FFmpeg decodes a frame or two.
  const bool has_media = !media_parts(api.request).empty();
  const MemoryBudget::Lease scratch = take_scratch(parsing_bytes_ + (has_media ? kProbeBytes : 0));
  const std::shared_ptr<const Model>& model = service_.runner().model();

  std::vector<PromptPlan> plans;
  for (const RawPrompt& prompt : api.prompts) {
    throw_if_stopped(stop_);
    plans.emplace_back(model, token_ids_of(prompt, *model, api.adds_special_tokens)).require_room();
  }
  if (api.prompts.empty()) {
    PromptPlan& plan = plans.emplace_back(model, api.request, stop_);
    drop_prompt(api.request);
    plan.time_taken += reading_time_;
    // The counts are checked again, because only the content says for certain what each item is.
    check_counts(plan.items, &MediaItem::kind, service_.options().workload);
  }
  for (const std::string& warning : api.warnings) {
    plans.front().request_warnings.push_back({.cause = warning});
  }
  return plans;
}

std::vector<Completion> Call::generate(std::vector<PromptPlan> plans, const Request& request,
                                       bool has_live_reader, const StepCallback& on_step) {
  // A client hangs up as soon as it has the last token, which must not count as leaving early.
  std::stop_source stop;
  auto passes_stop_on = std::make_optional<std::stop_callback<std::function<void()>>>(
      stop_, [&] { stop.request_stop(); });
  std::size_t unfinished = plans.size() * request.n;
  const RequestOptions options{.priority = request.priority,
                               .cache_salt = cache_scope(request.cache_salt),
                               .has_live_reader = has_live_reader,
                               .stop = stop.get_token()};
  return complete(service_.runner_, std::move(plans), request.sampling, request.n, options,
                  [&](int choice, const AnswerStep& step, const Completion& so_far) {
                    lease_.shrink_to(0);  // The media's bytes are gone by the first token.
                    if (step.finish_reason && --unfinished == 0) passes_stop_on.reset();
                    on_step(choice, step, so_far);
                  });
}

std::pair<openai::WatchApiRequest, feed::Source> Call::open_watch(std::string body) {
  openai::WatchApiRequest api = openai::parse_watch_request(parse_fields(std::move(body)));
  check_model(api.model);
  const options::ServiceOptions& options = service_.options();
  if (api.options.fps > WatchOptions().fps && !options.trusts_media_kwargs)
    openai::refuse_untrusted("fps");

  const std::string url = std::exchange(api.url, {});
  const std::string scheme = net::scheme_of(url);
  feed::Source source;
  if (scheme == "data" || scheme == "file") {
    source = in_part("video_url", [&] { return open_local_url("video_url", url, options.access); });
  } else {
    source = feed::Address{url, &service_.addresses_, options.access.largest_download};
  }
  parsing_.shrink_to(0);
  return {std::move(api), std::move(source)};
}

void Call::watch(const feed::Source& source, const WatchOptions& options, WatchControl control) {
  control.cancel = stop_;
  control.cache_salt = cache_scope(control.cache_salt);
  run_watch(service_.runner_, source, options, control);
}

Outcome Call::failure() {
  try {
    throw;
  } catch (const Cancelled& cancelled) {
    service_.metrics().count_abort();
    return refusal(kClientLeft, id_, {.kind = ErrorKind::kCancelled, .cause = cancelled.what()});
  } catch (const Error& error) {
    return refusal(openai::status_of(error.kind()), id_, error.diagnostic());
  } catch (const std::exception& error) {
    return refusal(openai::kInternalError, id_,
                   {.kind = ErrorKind::kInternal, .cause = error.what()});
  }
}

Digest Call::digest_media(Request& request) {
  const Stopwatch stopwatch;
  Hasher hasher;
  for (const Media* part : media_parts(request)) {
    hasher.add(in_part(part->name, [&] { return link_of(*part)->source->digest(); }));
  }
  reading_time_ += stopwatch.elapsed();
  return hasher.finish();
}

void Call::hold(std::int64_t bytes) {
  grow_upload(lease_, lease_.bytes() + bytes, service_.uploads().capacity());
}

MemoryBudget::Lease Call::take_scratch(std::int64_t bytes) {
  MemoryBudget& budget = service_.scratch_;
  return budget.take(bytes < kRequestAllowance ? 0 : std::min(bytes, budget.capacity()), stop_);
}

/// Requests share cached work and uuids only if they have the same API key and the same salt.
std::string Call::cache_scope(std::string_view cache_salt) const {
  return Hasher().add_text(api_key_.value_or("")).add_text(cache_salt).finish().hex();
}

/// A server cannot tell apart the clients that share a key, or have none. Only a cache salt, which
/// is the client's own secret, keeps the others from reaching its media by uuid.
bool Call::can_keep_uuids(const Request& request) const {
  return !api_key_ || !request.cache_salt.empty();
}

std::shared_ptr<const MediaSource> Call::recall(const Media& part, const Request& request) {
  if (!can_keep_uuids(request)) {
    fail(
        "{}: a uuid stands for earlier media only under a cache_salt, which keeps other clients "
        "from it; send the same secret cache_salt with both requests",
        part.name);
  }
  return service_.runner_.media().recall(part.name, *link_of(part)->uuid,
                                         part.options.over(request.media),
                                         cache_scope(request.cache_salt));
}

}  // namespace stillframe::service
