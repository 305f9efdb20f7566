#include "engine/answer/complete.h"

#include <algorithm>
#include <deque>

namespace stillframe {
namespace {

/// One of a request's answers. Its tokens are chosen on the compute thread, and recorded on the
/// request's own.
class Choice {
 public:
  Choice(const Runner& runner, const ReadyPrompt& prompt, const SamplingOptions& sampling,
         Completion report)
      : max_tokens_(std::min(sampling.max_tokens.value_or(prompt.room), prompt.room)),
        page_bytes_(runner.memory().kv_page_bytes),
        answer_(*runner.model(), sampling, prompt.rows.tokens(), max_tokens_),
        completion_(std::move(report)) {}

  Completion& completion() { return completion_; }

  Generation generation(Rows rows, const RequestOptions& request, Jobs& jobs,
                        std::function<void(const AnswerStep&)> on_step) {
    on_step_ = std::move(on_step);
    const auto choose = [this, &jobs](std::span<const float> logits) -> std::optional<TokenId> {
      AnswerStep step = answer_.extend(logits);
      const TokenId token = step.token.chosen.id;
      const bool is_last = step.finish_reason.has_value();
      jobs.post([this, step = std::move(step), time = stopwatch_.lap()] { record(step, time); });
      return is_last ? std::nullopt : std::optional(token);
    };
    const auto before_chunk = [this, &jobs, &request](int rows_done) {
      if (!std::exchange(has_started_, true)) {
        jobs.post([this, rows_done, time = stopwatch_.lap()] {
          completion_.timings.queue += time;
          completion_.cached_tokens = rows_done;
        });
      }
      jobs.post([this, &request, rows_done] {
        request.report({Progress::Stage::kPrefill, "", rows_done, completion_.prompt_tokens});
      });
    };
    return {.rows = std::move(rows),
            .max_tokens = max_tokens_,
            .choose = choose,
            .before_chunk = before_chunk,
            .priority = request.priority,
            .is_awaited = request.is_awaited};
  }

 private:
  void record(const AnswerStep& step, Timings::Duration time) {
    Timings& timings = completion_.timings;
    if (completion_.tokens.empty()) {
      timings.prefill += time;
      timings.first_token =
          timings.queue + timings.media + timings.encoder + timings.prune + timings.prefill;
    } else {
      timings.generation += time;
    }
    const int rows = completion_.prompt_tokens + static_cast<int>(completion_.tokens.size());
    completion_.kv_bytes = ceil_div(rows, kPageSize) * page_bytes_;
    completion_.tokens.push_back(step.token);
    completion_.text += step.text;
    completion_.finish_reason = step.finish_reason.value_or(FinishReason::kLength);
    completion_.stop_reason = step.stop_reason;
    on_step_(step);
  }

  const int max_tokens_;
  const std::int64_t page_bytes_;

  // The compute thread's.
  Answer answer_;
  Stopwatch stopwatch_;
  bool has_started_ = false;

  // The request's.
  Completion completion_;
  std::function<void(const AnswerStep&)> on_step_;
};

}  // namespace

std::vector<Completion> complete(Runner& runner, std::vector<PromptPlan> plans,
                                 const SamplingOptions& sampling, int choices,
                                 const RequestOptions& request, const StepCallback& on_step) {
  check_sampling_options(sampling, runner.vocabulary());
  std::vector<ReadyPrompt> prompts;
  prompts.reserve(plans.size());
  for (PromptPlan& plan : plans) {
    // The second would wait for media memory while the first held some.
    expect(plans.size() == 1 || plan.items.empty(), "media in a lone prompt only");
    prompts.push_back(runner.make_ready(std::move(plan), request));
  }

  std::deque<Choice> all;
  Jobs jobs(request.stop);
  for (int index = 0; index < choices * std::ssize(prompts); ++index) {
    ReadyPrompt& prompt = prompts[index / choices];
    const Completion plain{.prompt_tokens = prompt.report.prompt_tokens,
                           .timings = prompt.report.timings};
    SamplingOptions own = sampling;
    if (own.seed) *own.seed += index % choices;
    Choice& choice = all.emplace_back(runner, prompt, own, std::exchange(prompt.report, plain));
    const auto tell = [&on_step, &choice, index](const AnswerStep& step) {
      if (on_step) on_step(index, step, choice.completion());
    };
    runner.start(choice.generation(prompt.rows, request, jobs, tell), jobs);
  }
  jobs.wait();

  std::vector<Completion> completions;
  completions.reserve(all.size());
  for (Choice& choice : all) completions.push_back(std::move(choice.completion()));
  return completions;
}

}  // namespace stillframe
