#include "service/respond.h"

#include <fmt/format.h>

#include "engine/prompt/raw_prompt.h"
#include "openai/completions.h"
#include "openai/errors.h"
#include "openai/json.h"
#include "openai/responses.h"
#include "service/answer_memory.h"

namespace stillframe::service {
namespace {

std::string tokenize_reply(Call& call, openai::ApiRequest& api) {
  const Model& model = call.service().model();
  const std::vector<TokenId> tokens =
      api.prompts.empty() ? call.lay_out(api).front().token_ids()
                          : token_ids_of(api.prompts.front(), model, api.adds_special_tokens);
  constexpr std::int64_t kJsonTokenBytes = 128;
  const MemoryBudget::Lease scratch = call.take_scratch(std::ssize(tokens) * kJsonTokenBytes);
  openai::Json strings;
  if (api.format.token_strings) {
    for (const TokenId token : tokens) strings.push_back(model.tokenizer.spelling(token));
  }
  return openai::dump({{"count", tokens.size()},
                       {"max_model_len", model.context_length},
                       {"tokens", tokens},
                       {"token_strs", std::move(strings)}});
}

std::unique_ptr<openai::ResponseWriter> start_response(Call& call, const openai::ApiRequest& api,
                                                       std::span<const PromptPlan> plans) {
  const std::string& model = call.service().options().model_names.front();
  if (api.endpoint == openai::Endpoint::kResponses) {
    return std::make_unique<openai::ResponsesWriter>(call.id(), model, api);
  }
  std::vector<openai::PromptEcho> echoes(plans.size());
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (api.format.echo) echoes[i].text = text_of(api.prompts[i], call.service().model());
    if (api.format.token_ids) echoes[i].token_ids = plans[i].token_ids();
  }
  return std::make_unique<openai::CompletionWriter>(
      openai::ResponseOptions{.id = call.id(),
                              .model = model,
                              .format = api.format,
                              .choices = api.request.n,
                              .prompts = std::move(echoes)});
}

/// Throws the exception that is being handled again, and names the field at fault as the request
/// did. The engine does not know which field held the prompt, or the answer's form.
[[noreturn]] void blame_field(const openai::ApiRequest& api) {
  try {
    throw;
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostic();
    const bool has_input = api.endpoint == openai::Endpoint::kResponses;
    const char* const prompt = has_input ? "input" : api.format.is_chat ? "messages" : "prompt";
    if (error.kind() == ErrorKind::kContextLength ||
        (has_input && diagnostic.part.starts_with("messages"))) {
      diagnostic.part = prompt;
    }
    if (diagnostic.part == "structured_outputs") diagnostic.part = api.form_field;
    fail(std::move(diagnostic));
  }
}

std::string summarize(std::span<const Completion> completions, Timings::Duration fetch_time) {
  std::size_t generated = 0;
  for (const Completion& completion : completions) generated += completion.tokens.size();
  const Completion& first = completions.front();
  const Timings& timings = first.timings;
  return fmt::format(
      "prompt_tokens={} cached_tokens={} completion_tokens={} items={} finish={} fetch_ms={:.0f} "
      "queue_ms={:.0f} media_ms={:.0f} encoder_ms={:.0f} prune_ms={:.0f} prefill_ms={:.0f} "
      "first_token_ms={:.0f} generation_ms={:.0f}",
      first.prompt_tokens, first.cached_tokens, generated, first.media.size(),
      name_of(first.finish_reason), fetch_time.count(), timings.queue.count(),
      timings.media.count(), timings.encoder.count(), timings.prune.count(),
      timings.prefill.count(), timings.first_token.count(), timings.generation.count());
}

/// One request's way from its plans to the last byte of its response.
class Reply {
 public:
  Reply(Call& call, openai::ApiRequest& api, const SendEvent& send_event)
      : call_(call), api_(api), send_event_(send_event) {}

  /// Throws only if nothing has been sent yet.
  Outcome answer() && try {
    try {
      if (api_.endpoint != openai::Endpoint::kTokenize) return generate();
      return {openai::kOk, call_.id(), tokenize_reply(call_, api_)};
    } catch (const Error&) {
      blame_field(api_);
    }
  } catch (const std::exception&) {
    if (!has_begun_) throw;
    Outcome outcome = call_.failure();
    send(writer_->failure_events(std::exchange(outcome.body, {})));
    return outcome;
  }

 private:
  Outcome generate() {
    Service& service = call_.service();
    Request& request = api_.request;
    std::vector<PromptPlan> plans = call_.lay_out(api_);
    plans.front().require_room();
    if (!request.sampling.seed) request.sampling.seed = service.next_seed();

    writer_ = start_response(call_, api_, plans);
    AnswerMemory memory(service.uploads(), api_, plans);
    since_token_.resize(plans.size() * request.n);
    const std::vector<Completion> completions =
        call_.generate(std::move(plans), request, /*has_live_reader=*/send_event_ != nullptr,
                       [&](int choice, const AnswerStep& step, const Completion& so_far) {
                         memory.add_token();
                         count(choice, step, so_far);
                         if (api_.format.stream) send(writer_->events(choice, step, so_far));
                       });

    Outcome outcome{.status = openai::kOk,
                    .id = call_.id(),
                    .summary = summarize(completions, call_.fetch_time()),
                    .warnings = completions.front().warnings};
    if (!api_.format.stream) {
      const MemoryBudget::Lease scratch = call_.take_scratch(memory.writing_bytes());
      outcome.body = writer_->whole(completions);
    }
    return outcome;
  }

  void count(int choice, const AnswerStep& step, const Completion& so_far) {
    Metrics& metrics = call_.service().metrics();
    if (const auto gap = since_token_[choice].lap(); so_far.tokens.size() > 1) {
      metrics.count_next_token(gap);
    } else {
      const bool is_first_of_prompt = choice % api_.request.n == 0;
      metrics.count_first_token(is_first_of_prompt ? so_far.prompt_tokens : 0,
                                call_.since_arrival());
    }
    if (step.finish_reason) metrics.count_answer(so_far, call_.since_arrival());
  }

  void send(const std::vector<openai::Event>& events) {
    has_begun_ = true;
    for (const openai::Event& event : events) send_event_(event.text());
  }

  Call& call_;
  openai::ApiRequest& api_;
  const SendEvent& send_event_;
  std::unique_ptr<openai::ResponseWriter> writer_;
  std::vector<Stopwatch> since_token_;
  bool has_begun_ = false;
};

}  // namespace

Outcome respond(Call& call, openai::ApiRequest api, const SendEvent& send_event) {
  if (api.endpoint == openai::Endpoint::kDetokenize) {
    const std::string text = text_of(api.prompts.front(), call.service().model());
    return {openai::kOk, call.id(), openai::dump({{"prompt", text}})};
  }
  api.format.cached_tokens = call.service().options().reports_cached_tokens;
  api.format.stream = api.format.stream && send_event;
  return Reply(call, api, send_event).answer();
}

}  // namespace stillframe::service
