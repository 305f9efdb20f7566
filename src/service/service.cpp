#include "service/service.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/cancellation.h"
#include "checkpoint/json.h"
#include "engine/answer/complete.h"
#include "openai/errors.h"
#include "openai/json.h"
#include "openai/responses.h"
#include "openai/sampling_fields.h"
#include "service/answer_memory.h"
#include "service/prompts.h"

namespace stillframe::service {

using openai::Endpoint;

/// Takes one call from its body to its outcome.
class Handler {
 public:
  Handler(Service& service, Call call)
      : service_(service), model_(service.runner_.model()), call_(std::move(call)) {}

  Outcome operator()() && {
    try {
      return answer();
    } catch (const Cancelled& cancelled) {
      service_.metrics_.count_abort();
      return failure(Service::kCancelled, {.cause = cancelled.what()});
    } catch (const Error& error) {
      return failure(openai::status_of(error.kind()), error.diagnostic());
    } catch (const std::exception& error) {
      return failure(openai::kInternalError, {.cause = error.what()});
    }
  }

 private:
  Outcome answer() {
    std::optional<ChatLoader> chat = read();
    if (call_.on_media && !call_.on_media(describe_media(chat))) return {openai::kOk, call_.id};
    std::vector<PromptPlan> plans = chat ? lay_out(*chat) : lay_out_raw_prompts();
    chat.reset();  // The plans now hold the media, and free it once it is encoded.
    if (call_.endpoint == Endpoint::kChat || call_.endpoint == Endpoint::kCompletions) {
      return generate(std::move(plans));
    }
    return {
        openai::kOk, call_.id,
        call_.endpoint == Endpoint::kTokenize
            ? tokenized(plans.empty() ? tokenize(raw_prompts().front()) : tokens_of(plans.front()))
            : openai::dump({{"prompt", text_of(raw_prompts().front(), *model_)}})};
  }

  /// Parsing and probing take memory for a moment, and so only a few requests do it at once.
  MemoryBudget::Lease turn_to_parse(std::int64_t bytes) {
    MemoryBudget& budget = service_.parsing_;
    return budget.take(bytes < kRequestAllowance ? 0 : std::min(bytes, budget.capacity()),
                       call_.stop);
  }

  /// Parses the body. Returns its chat, if it has one, with the media loaded.
  std::optional<ChatLoader> read() {
    MemoryBudget::Lease turn = turn_to_parse(parsing_bytes_);
    Stopwatch stopwatch;
    parse();
    check_request();
    auto* const messages = std::get_if<openai::Chat>(&request_.prompt);
    if (messages == nullptr) return std::nullopt;

    ChatLoader chat(std::move(*messages), service_.options_.workload);
    MediaLoader loader(service_.options_.access, request_.media, call_.lease,
                       service_.uploads_.capacity(), call_.stop);
    const auto load = [&](const openai::MediaPart& part) {
      const auto enclosed = call_.enclosures.media.find(part.urls.front());
      return enclosed == call_.enclosures.media.end() ? loader.load(part) : enclosed->second;
    };
    chat.load(ChatLoader::Where::kAtHand, load);
    reading_time_ = stopwatch.lap();
    turn.shrink_to(0);

    chat.load(ChatLoader::Where::kRemote, load);
    chat.resolve_uuids([&](const openai::MediaPart& part) {
      try {
        return recall(part, loader);
      } catch (const Error& error) {
        fail_in_part(part.name, error);
      }
    });
    fetch_time_ = stopwatch.lap();
    local_files_ = loader.local_files();
    if (!owns_uuids()) {
      for (MediaInput* input : chat.media()) input->uuid.reset();
    }
    return chat;
  }

  void parse() {
    const Config body(parse_json_object(std::exchange(call_.body, {}), "the request"), "");
    // First, so that if this request is refused, its uuids do not go on meaning older media.
    const std::string scope = cache_scope(body.get<std::string>("cache_salt", ""));
    for (const std::string& uuid : openai::uuids_sent(body)) {
      service_.runner_.media().forget(uuid, scope);
    }
    request_ = openai::parse_request(call_.endpoint, body, service_.defaults_);
  }

  /// Requests share cached work and uuids only if they have the same API key and the same salt.
  std::string cache_scope(std::string_view cache_salt) const {
    return Hasher().add_text(call_.api_key.value_or("")).add_text(cache_salt).finish().hex();
  }

  /// A server cannot tell apart the clients that have one key, or none. Only a salt, which is the
  /// client's own secret, can keep the others from its uuids.
  bool owns_uuids() const { return !call_.api_key || !request_.cache_salt.empty(); }

  std::shared_ptr<const MediaSource> recall(const openai::MediaPart& bare, MediaLoader& loader) {
    if (call_.find_sent_part) {
      openai::MediaPart sent = call_.find_sent_part(bare, request_.cache_salt);
      for (const std::string& url : sent.urls) loader.hold(std::ssize(url));
      sent.name = bare.name;
      sent.options = bare.options;
      return loader.load(sent);
    }
    if (!owns_uuids()) {
      fail(
          "{}: a uuid stands for earlier media only under a cache_salt, which keeps other clients "
          "from it; send the same secret cache_salt with both requests",
          bare.name);
    }
    return service_.runner_.media().recall(bare.name, *bare.uuid,
                                           bare.options.over(request_.media.options),
                                           cache_scope(request_.cache_salt));
  }

  LoadedMedia describe_media(std::optional<ChatLoader>& chat) {
    const Stopwatch stopwatch;
    Hasher hasher;
    for (MediaInput* input : chat ? chat->media() : std::vector<MediaInput*>()) {
      hasher.add(input->digest.emplace(input->media->digest()));
    }
    reading_time_ += stopwatch.elapsed();
    return {hasher.finish(), local_files_};
  }

  std::vector<PromptPlan> lay_out_raw_prompts() {
    std::vector<PromptPlan> plans;
    if (call_.endpoint != Endpoint::kCompletions) return plans;
    const MemoryBudget::Lease turn = turn_to_parse(parsing_bytes_);
    for (const auto& prompt : raw_prompts()) {
      throw_if_stopped(call_.stop);
      plans.emplace_back(model_, tokenize(prompt)).require_room();
    }
    return plans;
  }

  void check_request() {
    const ServiceOptions& options = service_.options_;
    if (request_.id && is_usable_id(*request_.id)) {
      call_.id = *request_.id;
      if (call_.on_own_id) call_.on_own_id(call_.id);
    }
    if (const std::string name = request_.model.value_or("");
        !name.empty() && std::ranges::count(options.model_names, name) == 0) {
      fail({.kind = ErrorKind::kNotFound,
            .cause = fmt::format("the model '{:.200}' does not exist; this server has {}", name,
                                 fmt::join(options.model_names, ", ")),
            .part = "model"});
    }
    if (request_.priority != 0 && !options.has_priorities) {
      fail({.kind = ErrorKind::kForbidden,
            .option = "priority",
            .cause = "is not accepted while requests are served in order of arrival",
            .remedies = {{"set", "scheduling_policy", "to priority"}}});
    }
    request_.format.stream = request_.format.stream && call_.send_event;
    request_.format.cached_tokens = options.reports_cached_tokens;
  }

  std::vector<PromptPlan> lay_out(ChatLoader& chat) {
    std::vector<PromptPlan> plans;
    plans.emplace_back(plan_of(chat)).time_taken += reading_time_;
    return plans;
  }

  PromptPlan plan_of(ChatLoader& chat) {
    if (const auto& prompt = call_.enclosures.prompt) {
      const auto* tokens = std::get_if<std::vector<int>>(&*prompt);
      if (tokens && !chat.has_media()) return {model_, *tokens};
      chat.conversation().rendered = rendered(*prompt, *model_);
    }
    constexpr std::int64_t kProbeBytes = 64 * kMebibyte;  // FFmpeg decodes a frame or two.
    const MemoryBudget::Lease turn =
        turn_to_parse(parsing_bytes_ + (chat.has_media() ? kProbeBytes : 0));
    PromptPlan plan(model_, chat.conversation(), request_.media.options);
    // Again, now that the content has said what each one is.
    std::vector<MediaKind> kinds(plan.items.size());
    std::ranges::transform(plan.items, kinds.begin(), &MediaItem::kind);
    check_counts(kinds, service_.options_.workload);
    return plan;
  }

  std::vector<TokenId> tokenize(const openai::RawPrompt& prompt) const {
    return tokens_of(prompt, *model_, request_.adds_special_tokens);
  }

  const std::vector<openai::RawPrompt>& raw_prompts() const {
    return std::get<std::vector<openai::RawPrompt>>(request_.prompt);
  }

  std::string tokenized(const std::vector<TokenId>& tokens) {
    const MemoryBudget::Lease turn = turn_to_parse(std::ssize(tokens) * 128);
    openai::Json strings;
    for (const TokenId token : request_.token_strings ? std::span(tokens) : std::span<TokenId>()) {
      strings.push_back(model_->tokenizer.spelling(token));
    }
    return openai::dump({{"count", tokens.size()},
                         {"max_model_len", model_->context_length},
                         {"tokens", tokens},
                         {"token_strs", std::move(strings)}});
  }

  openai::Response make_response(std::span<const PromptPlan> plans) const {
    std::vector<openai::PromptEcho> echoes(plans.size());
    for (std::size_t i = 0; i < plans.size(); ++i) {
      if (request_.echo) echoes[i].text = text_of(raw_prompts()[i], *model_);
      if (request_.format.token_ids) echoes[i].token_ids = tokens_of(plans[i]);
    }
    return openai::Response({.id = call_.id,
                             .model = service_.options_.model_names.front(),
                             .format = request_.format,
                             .choices = request_.choices,
                             .prompts = std::move(echoes),
                             .warnings = request_.media.warnings});
  }

  std::uint64_t draw_seed() {
    const std::string key =
        call_.seed_key ? *call_.seed_key : std::to_string(service_.seeds_drawn_++);
    return Digest::Hash()(Hasher().add(*service_.options_.seed).add_text(key).finish());
  }

  Outcome generate(std::vector<PromptPlan> plans) {
    plans.front().require_room();
    if (!request_.sampling.seed && service_.options_.seed) request_.sampling.seed = draw_seed();
    openai::Response response = make_response(plans);
    AnswerMemory memory(service_.uploads_, request_, plans);
    std::vector<Stopwatch> since_token(plans.size() * request_.choices);
    const auto on_step = [&](int choice, const AnswerStep& step, const Completion& so_far) {
      call_.lease.shrink_to(0);  // The media's bytes are gone by now.
      memory.add_token();
      Metrics& metrics = service_.metrics_;
      if (const auto gap = since_token[choice].lap(); so_far.tokens.size() > 1) {
        metrics.count_next_token(gap);
      } else {
        metrics.count_first_token(choice % request_.choices == 0 ? so_far.prompt_tokens : 0,
                                  since_arrival_.elapsed());
      }
      if (step.finish_reason) metrics.count_answer(so_far, since_arrival_.elapsed());
      if (!request_.format.stream) return;
      is_streaming_ = true;
      for (std::string& chunk : response.chunks(choice, step, so_far))
        call_.send_event(std::move(chunk));
    };
    const RequestOptions options{.priority = request_.priority,
                                 .cache_salt = cache_scope(request_.cache_salt),
                                 .is_awaited = call_.send_event != nullptr,
                                 .stop = call_.stop};
    const std::vector<Completion> completions = complete(
        service_.runner_, std::move(plans), request_.sampling, request_.choices, options, on_step);
    if (is_streaming_) call_.send_event("[DONE]");
    const MemoryBudget::Lease turn = turn_to_parse(memory.writing_bytes());
    std::vector<std::string> warnings = request_.media.warnings;
    std::ranges::copy(completions.front().warnings, std::back_inserter(warnings));
    return {openai::kOk, call_.id, is_streaming_ ? "" : response.whole(completions),
            summarize(completions), std::move(warnings)};
  }

  std::string summarize(std::span<const Completion> completions) const {
    std::size_t generated = 0;
    for (const Completion& completion : completions) generated += completion.tokens.size();
    const Completion& first = completions.front();
    const Timings& timings = first.timings;
    return fmt::format(
        "prompt_tokens={} cached_tokens={} completion_tokens={} items={} finish={} fetch_ms={:.0f} "
        "queue_ms={:.0f} media_ms={:.0f} encoder_ms={:.0f} prune_ms={:.0f} prefill_ms={:.0f} "
        "first_token_ms={:.0f} generation_ms={:.0f}",
        first.prompt_tokens, first.cached_tokens, generated, first.media.size(),
        name_of(first.finish_reason), fetch_time_.count(), timings.queue.count(),
        timings.media.count(), timings.encoder.count(), timings.prune.count(),
        timings.prefill.count(), timings.first_token.count(), timings.generation.count());
  }

  Outcome failure(int status, Diagnostic diagnostic) const {
    if (diagnostic.kind == ErrorKind::kContextLength) {
      diagnostic.part = request_.format.is_chat ? "messages" : "prompt";
    }
    Outcome outcome = refusal(status, call_.id, diagnostic);
    outcome.failure = std::current_exception();
    if (is_streaming_) {
      call_.send_event(std::exchange(outcome.body, {}));
      call_.send_event("[DONE]");
    }
    return outcome;
  }

  Service& service_;
  const std::shared_ptr<const Model>& model_;
  Call call_;
  // Small values take many times their text, and their number has a limit.
  std::int64_t parsing_bytes_ = MemoryPlan::kParsingFactor * std::ssize(call_.body) +
                                std::min(32 * std::ssize(call_.body), 64 * kMebibyte);
  Stopwatch since_arrival_;
  Stopwatch::Clock::duration reading_time_{};
  Timings::Duration fetch_time_{};
  std::vector<std::filesystem::path> local_files_;
  openai::Request request_;
  bool is_streaming_ = false;
};

namespace {

openai::Defaults read_defaults(const Model& model, const ServiceOptions& options) {
  const SamplingOptions sampling =
      openai::default_sampling(options.uses_generation_config ? model.generation_config : Config(),
                               options.generation_overrides);
  check_sampling_options(sampling, model.tokenizer.size());
  return {sampling, options.workload.media, options.max_logprobs, options.trusts_media_kwargs,
          options.caps_answers};
}

}  // namespace

Service::Service(std::shared_ptr<const Model> model, const EngineOptions& engine, MemoryPlan memory,
                 ServiceOptions options)
    : options_(std::move(options)),
      defaults_(read_defaults(*model, options_)),
      runner_(std::move(model), engine, std::move(memory)),
      uploads_(runner_.memory().requests.bytes / 2),
      parsing_(runner_.memory().requests.bytes / 2),
      metrics_(options_.model_names.front(), runner_.memory().kv_pages,
               engine.enable_prefix_caching) {}

Outcome Service::handle(Call call) {
  ++calls_;
  Outcome outcome = Handler(*this, std::move(call))();
  --calls_;
  return outcome;
}

Outcome refusal(int status, std::string id, const Diagnostic& diagnostic) {
  // A client that is still there to read this was cancelled by the server's shutdown.
  const int told = status == Service::kCancelled ? openai::kUnavailable : status;
  return {status, std::move(id), openai::error_json(told, diagnostic),
          "error=" + openai::dump(openai::message_of(diagnostic))};
}

bool is_usable_id(std::string_view id) {
  constexpr std::size_t kLongest = 128;
  return !id.empty() && id.size() <= kLongest && std::ranges::all_of(id, [](unsigned char letter) {
    return std::isalnum(letter) || letter == '-' || letter == '_' || letter == '.' || letter == ':';
  });
}

}  // namespace stillframe::service
