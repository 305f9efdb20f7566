#include "engine/answer/complete.h"

#include <algorithm>
#include <deque>

#include "engine/media/prompt_media.h"
#include "engine/media/stage_times.h"
#include "media/image_file.h"
#include "options/checks.h"

namespace stillframe {
namespace {

/// What the answers to one prompt are made of.
struct AnswerForm {
  AnswerSyntax syntax;
  std::shared_ptr<const Grammar> grammar;  ///< Null if the syntax needs none.
};

void append(const std::vector<ToolCallDelta>& deltas, std::vector<ToolCall>& calls) {
  for (const ToolCallDelta& delta : deltas) {
    if (delta.index == std::ssize(calls)) calls.push_back({delta.id, delta.name});
    calls.back().arguments += delta.arguments;
  }
}

/// One of a request's answers. Its tokens are sampled on the compute thread, and recorded on the
/// request's own.
class Choice {
 public:
  using OnStep = std::function<void(const AnswerStep&, const Completion&)>;

  /// `since_start` has been running since the request reached the engine.
  Choice(const Runner& runner, const RequestContext& request, const Stopwatch& since_start,
         const Sequence& prompt, const SamplingOptions& sampling, const AnswerForm& form,
         OnStep on_step)
      : request_(request),
        since_start_(since_start),
        max_tokens_(most_tokens(runner, prompt, sampling)),
        answer_(*runner.model(), sampling, prompt.token_ids(), max_tokens_, form.syntax,
                form.grammar.get(), runner.memory().speculates ? kSpeculativeRows - 1 : 0),
        completion_{.prompt_tokens = prompt.size()},
        on_step_(std::move(on_step)) {}

  Completion& completion() { return completion_; }
  const std::optional<int>& computed_tokens() const { return computed_tokens_; }
  /// While a video streams in, its progress is reported in place of prefill's.
  void report_prefill() { reports_prefill_ = true; }

  Generation generation(Sequence prompt) {
    const auto choose = [this](Logits logits) -> std::optional<TokenId> {
      AnswerStep step = answer_.extend(logits);
      const TokenId token = step.token.chosen.id;
      const bool is_last = step.finish_reason.has_value();
      request_.mailbox.post([this, step = std::move(step), time = since_start_.elapsed()] {
        if (!step.finish_reason) advance_constraint(step.token.chosen.id);
        record(step, time);
      });
      return is_last ? std::nullopt : std::optional(token);
    };
    const auto on_prefill = [this](int computed, Seconds time) {
      request_.mailbox.post([this, computed, time] { record_prefill(computed, time); });
    };
    return {
        .sequence = std::move(prompt),
        .max_tokens = max_tokens_,
        .choose = choose,
        .candidates = answer_.candidates_needed(),
        .can_choose = [this] { return !answer_.constraint() || answer_.constraint()->is_ready(); },
        .draft = [this] { return answer_.draft(); },
        .on_prefill = on_prefill,
        .priority = request_.options.priority,
        .has_live_reader = request_.options.has_live_reader};
  }

 private:
  static int most_tokens(const Runner& runner, const Sequence& prompt,
                         const SamplingOptions& sampling) {
    const int room = runner.memory().context_tokens - prompt.size();
    return std::min(sampling.max_tokens.value_or(room), room);
  }

  void advance_constraint(TokenId token) {
    if (!answer_.constraint()) return;
    answer_.constraint()->advance(token);
    request_.worker.wake();
  }

  void record_prefill(int computed, Seconds time) {
    if (!computed_tokens_) completion_.cached_tokens = computed;
    computed_tokens_ = computed;
    prefill_time_ += time;
    if (reports_prefill_ && computed < completion_.prompt_tokens) {
      request_.options.report({Progress::Stage::kPrefill, "", computed, completion_.prompt_tokens});
    }
  }

  void record(const AnswerStep& step, Timings::Duration time) {
    Timings& timings = completion_.timings;
    if (completion_.tokens.empty()) {
      timings = request_.timings;
      timings.prefill += prefill_time_;
      timings = attribute(timings, timings.first_token + time);
      first_token_at_ = time;
    }
    timings.generation = time - first_token_at_;
    const int length = completion_.prompt_tokens + static_cast<int>(completion_.tokens.size());
    completion_.kv_bytes = ceil_div(length, kPageSize) * request_.memory.kv_page_bytes;
    completion_.tokens.push_back(step.token);
    completion_.text += step.text;
    completion_.reasoning += step.reasoning;
    if (!step.reasoning.empty())
      completion_.reasoning_tokens = static_cast<int>(completion_.tokens.size());
    append(step.tool_calls, completion_.tool_calls);
    completion_.finish_reason = step.finish_reason.value_or(FinishReason::kLength);
    completion_.stop_reason = step.stop_reason;
    on_step_(step, completion_);
  }

  RequestContext request_;
  const Stopwatch& since_start_;
  const int max_tokens_;
  // The compute thread's, but for its constraint. All that follows it is the request's.
  Answer answer_;

  Completion completion_;
  OnStep on_step_;
  std::optional<int> computed_tokens_;
  bool reports_prefill_ = false;
  Timings::Duration prefill_time_{};
  Timings::Duration first_token_at_{};
};

std::string draw_overlay(const PromptPlan& plan) {
  std::vector<const Overlay*> overlays;
  for (const MediaItem& item : plan.items) {
    if (const auto& overlay = item.encoded()->overlay) overlays.push_back(&*overlay);
  }
  return overlays.empty() ? "" : encode_png(contact_sheet(overlays));
}

/// One request, from its laid-out prompts to its answers.
class RequestRun {
 public:
  RequestRun(Runner& runner, std::vector<PromptPlan> plans, const SamplingOptions& sampling,
             int choices, const RequestOptions& options, const StepCallback& on_step)
      : runner_(runner),
        plans_(std::move(plans)),
        sampling_(sampling),
        choices_(choices),
        options_(options),
        on_step_(on_step) {
    timings_.first_token = timings_.media = plans_.front().time_taken;
    for (PromptPlan& plan : plans_) forms_.push_back(form_of(plan));
  }

  std::vector<Completion> operator()() && {
    while (true) {
      try {
        return attempt();
      } catch (const LayoutChanged&) {
        // No token has been sampled yet, and each video can cause this only once.
        for (MediaItem& item : plans_.front().items) item.forget_encoding();
        plans_.front().assemble();
      }
    }
  }

 private:
  /// This comes before any work on the media, so that a bad grammar is refused at once.
  AnswerForm form_of(PromptPlan& plan) const {
    AnswerSyntax syntax = plan.syntax_with(sampling_);
    std::shared_ptr<const Grammar> grammar = plan.model->grammars.compile(syntax);
    if (!grammar) return {std::move(syntax), nullptr};
    std::vector<Diagnostic>& warnings = plan.request_warnings;
    std::ranges::copy(grammar->warnings(), std::back_inserter(warnings));
    if (!syntax.has_free_text() && !sampling_.stop.empty()) {
      warnings.push_back({.option = "stop", .cause = "has no effect on a structured answer"});
    }
    return {std::move(syntax), std::move(grammar)};
  }

  std::vector<Completion> attempt() {
    Mailbox mailbox(options_.stop);
    const RequestContext request{runner_.worker(), runner_.memory(), options_, mailbox, timings_};
    std::deque<PromptMedia> media;
    for (PromptPlan& plan : plans_) {
      media.emplace_back(runner_.media(), request, plan, choices_ == 1);
    }

    std::deque<Choice> answers;
    Jobs jobs(runner_.worker(), mailbox);
    for (PromptMedia& prompt : media) {
      const Sequence sequence = prompt.sequence(runner_.prefix_cache_salt(options_.cache_salt));
      for (int i = 0; i < choices_; ++i) {
        jobs.start(add_choice(answers, request, sequence).generation(sequence));
      }
    }
    media.front().stream(answers.front().computed_tokens());

    for (std::size_t i = 0; i < plans_.size(); ++i) {
      Completion& first = answers[i * choices_].completion();
      first.media = media[i].finish();
      first.warnings = text_of(plans_[i].warnings(), runner_.model()->spelling);
      first.overlay_png = draw_overlay(plans_[i]);
    }
    plans_.clear();  // This frees the media's bytes.
    for (Choice& answer : answers) answer.report_prefill();
    jobs.wait();

    std::vector<Completion> completions;
    completions.reserve(answers.size());
    for (Choice& answer : answers) completions.push_back(std::move(answer.completion()));
    return completions;
  }

  Choice& add_choice(std::deque<Choice>& answers, const RequestContext& request,
                     const Sequence& prompt) {
    const int index = static_cast<int>(answers.size());
    SamplingOptions sampling = sampling_;
    if (sampling.seed) *sampling.seed += index % choices_;
    return answers.emplace_back(runner_, request, since_start_, prompt, sampling,
                                forms_[index / choices_],
                                [this, index](const AnswerStep& step, const Completion& so_far) {
                                  if (on_step_) on_step_(index, step, so_far);
                                });
  }

  Runner& runner_;
  std::vector<PromptPlan> plans_;
  std::vector<AnswerForm> forms_;  // One for each plan.
  const SamplingOptions& sampling_;
  int choices_;
  const RequestOptions& options_;
  const StepCallback& on_step_;
  Stopwatch since_start_;
  Timings timings_;  // Its `first_token` is the time that had passed before `since_start_` began.
};

}  // namespace

std::vector<Completion> complete(Runner& runner, std::vector<PromptPlan> plans,
                                 const SamplingOptions& sampling, int choices,
                                 const RequestOptions& request, const StepCallback& on_step) {
  options::check(sampling, runner.vocabulary());
  for (const PromptPlan& plan : plans) {
    runner.check(plan);
    // A second prompt would wait for media memory while the first held some.
    expect(plans.size() == 1 || plan.items.empty(), "media in a lone prompt only");
  }
  return RequestRun(runner, std::move(plans), sampling, choices, request, on_step)();
}

}  // namespace stillframe
