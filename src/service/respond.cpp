#include "service/respond.h"

#include <fmt/format.h>

#include "engine/prompt/raw_prompt.h"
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

openai::Response start_response(Call& call, const openai::ApiRequest& api,
                                std::span<const PromptPlan> plans) {
  std::vector<openai::PromptEcho> echoes(plans.size());
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (api.format.echo) echoes[i].text = text_of(api.prompts[i], call.service().model());
    if (api.format.token_ids) echoes[i].token_ids = plans[i].token_ids();
  }
  return openai::Response({.id = call.id(),
                           .model = call.service().options().model_names.front(),
                           .format = api.format,
                           .choices = api.request.n,
                           .prompts = std::move(echoes)});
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

Outcome answer(Call& call, openai::ApiRequest& api, const SendEvent& send_event) {
  Service& service = call.service();
  Request& request = api.request;
  std::vector<PromptPlan> plans = call.lay_out(api);
  plans.front().require_room();
  if (!request.sampling.seed) request.sampling.seed = service.next_seed();

  openai::Response response = start_response(call, api, plans);
  AnswerMemory memory(service.uploads(), api, plans);
  std::vector<Stopwatch> since_token(plans.size() * request.n);
  const auto on_step = [&](int choice, const AnswerStep& step, const Completion& so_far) {
    memory.add_token();
    Metrics& metrics = service.metrics();
    if (const auto gap = since_token[choice].lap(); so_far.tokens.size() > 1) {
      metrics.count_next_token(gap);
    } else {
      const bool is_first_of_prompt = choice % request.n == 0;
      metrics.count_first_token(is_first_of_prompt ? so_far.prompt_tokens : 0,
                                call.since_arrival());
    }
    if (step.finish_reason) metrics.count_answer(so_far, call.since_arrival());
    if (!api.format.stream) return;
    for (std::string& chunk : response.chunks(choice, step, so_far)) send_event(std::move(chunk));
  };
  const std::vector<Completion> completions =
      call.generate(std::move(plans), request, /*has_live_reader=*/send_event != nullptr, on_step);

  Outcome outcome{.status = openai::kOk,
                  .id = call.id(),
                  .summary = summarize(completions, call.fetch_time()),
                  .warnings = completions.front().warnings};
  if (!api.format.stream) {
    const MemoryBudget::Lease scratch = call.take_scratch(memory.writing_bytes());
    outcome.body = response.whole(completions);
  }
  return outcome;
}

/// The engine does not know which field held a prompt that is too long.
Outcome answer_or_blame_prompt(Call& call, openai::ApiRequest& api, const SendEvent& send_event) {
  try {
    if (api.endpoint != openai::Endpoint::kTokenize) return answer(call, api, send_event);
    return {openai::kOk, call.id(), tokenize_reply(call, api)};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kContextLength) throw;
    Diagnostic diagnostic = error.diagnostic();
    diagnostic.part = api.format.is_chat ? "messages" : "prompt";
    fail(std::move(diagnostic));
  }
}

}  // namespace

Outcome respond(Call& call, openai::ApiRequest api, const SendEvent& send_event) {
  if (api.endpoint == openai::Endpoint::kDetokenize) {
    const std::string text = text_of(api.prompts.front(), call.service().model());
    return {openai::kOk, call.id(), openai::dump({{"prompt", text}})};
  }
  api.format.cached_tokens = call.service().options().reports_cached_tokens;
  api.format.stream = api.format.stream && send_event;
  if (!api.format.stream) return answer_or_blame_prompt(call, api, send_event);

  bool has_begun = false;
  Outcome outcome{};
  try {
    outcome = answer_or_blame_prompt(call, api, [&](std::string event) {
      has_begun = true;
      send_event(std::move(event));
    });
  } catch (const std::exception&) {
    if (!has_begun) throw;
    outcome = call.failure();
    send_event(std::exchange(outcome.body, {}));
  }
  send_event("[DONE]");
  return outcome;
}

}  // namespace stillframe::service
