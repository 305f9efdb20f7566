#include "engine/watch/frame_questions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/indices.h"
#include "base/random_id.h"
#include "engine/memory/watch_needs.h"

namespace stillframe {
namespace {

/// The tokens that an answer with one of these words can start with.
std::vector<TokenId> first_tokens(const Tokenizer& tokenizer,
                                  std::initializer_list<const char*> words) {
  std::vector<TokenId> tokens;
  for (const char* word : words) {
    const TokenId first = tokenizer.encode(MarkedText::plain(word)).front();
    if (tokenizer.bytes(first) != " " && std::ranges::count(tokens, first) == 0) {
      tokens.push_back(first);
    }
  }
  return tokens;
}

double log_probability(Logits logits, std::span<const TokenId> tokens) {
  std::vector<float> own;
  for (const TokenId token : tokens) own.push_back(logits.of(token));
  return log_sum_exp(own) - logits.log_sum_exp();
}

}  // namespace

FrameQuestions::FrameQuestions(Runner& runner, Size source, std::span<const Probe> probes,
                               std::stop_token stop)
    : runner_(runner),
      stop_(std::move(stop)),
      shape_(watched_slice(*runner.model()->family, source)),
      yes_(first_tokens(runner.model()->tokenizer, {"Yes", " Yes", "yes", " yes"})),
      no_(first_tokens(runner.model()->tokenizer, {"No", " No", "no", " no"})),
      salt_(Hasher().add_text(random_id()).finish()) {
  for (const Probe& probe : probes) questions_.push_back(lay_out(source, probe));
}

FrameQuestions::~FrameQuestions() {
  forget_pages();
  runner_.worker().post([cache = std::move(cache_)](StepLoop& /*loop*/) mutable { cache.reset(); });
}

std::vector<double> FrameQuestions::ask(Image picture, std::optional<std::vector<int>> patches) {
  const SequenceMedia media{Hasher().add(frames_++).finish(),
                            encode(std::move(picture), std::move(patches))};
  // The first goes alone, so that the others find the picture's pages in the prefix cache.
  std::vector<double> numbers(questions_.size());
  score(0, 1, media, numbers);
  score(1, questions_.size(), media, numbers);
  forget_pages();
  return numbers;
}

FrameQuestions::Question FrameQuestions::lay_out(Size source, const Probe& probe) const {
  const Media picture = media_of(absent_media("the frame", {.size = source}));
  const PromptPlan plan(runner_.model(), {.messages = {{"user", {picture, probe.prompt}}},
                                          .template_arguments = {{"enable_thinking", false}},
                                          .media = watched_image_options()});
  plan.require_room(runner_.memory().kv_tokens());
  runner_.check(plan);
  if (plan.answer_syntax.reasoning == AnswerSyntax::Reasoning::kOpen) {
    fail({.cause =
              "this model always thinks before it answers, and a watch needs a yes or a no at once",
          .remedies = {{"choose another with", "model"}}});
  }
  const std::array kept{indices_below(plan.items.front().layout().grid().size())};
  Question question{place_tokens(plan.segments, kept, runner_.model()->family->position_scheme()),
                    {}};
  if (probe.continuation.empty()) return question;

  const Tokenizer& tokenizer = runner_.model()->tokenizer;
  const std::string space = plan.answer_syntax.follows_colon ? " " : "";
  for (const TokenId token : tokenizer.encode(MarkedText::plain(space + probe.opening))) {
    question.prompt.add_next(token);
  }
  question.continuation = tokenizer.encode(MarkedText::plain(probe.continuation));
  if (std::ssize(question.prompt.tokens) + std::ssize(question.continuation) >
      runner_.memory().context_tokens) {
    fail({.kind = ErrorKind::kContextLength,
          .cause = context_limit_phrase(runner_.memory().context_tokens) +
                   ", which is too short for a watch",
          .remedies = {{"raise", "max_model_len"}}});
  }
  return question;
}

std::shared_ptr<MediaEmbeddings> FrameQuestions::encode(Image picture,
                                                        std::optional<std::vector<int>> patches) {
  auto embeddings = std::make_shared<MediaEmbeddings>();
  SliceTask task{.frames = {},
                 .patches = std::move(patches),
                 .on_encoded = [&](Platform& platform, const EncodedSlice& encoded) {
                   embeddings->add(0, platform.keep(encoded.embeddings));
                   patches_encoded_ += std::ssize(encoded.patches);
                 }};
  task.frames.push_back(std::move(picture));

  // A job for each frame, and not one for the whole stream, which would rank before all later ones.
  Mailbox mailbox(stop_);
  Jobs jobs(runner_.worker(), mailbox);
  const JobId job =
      jobs.start(Encoding{.shape = shape_,
                          .slices = 1,
                          .activation_bytes = runner_.memory().costs.activations(shape_.extent(1)),
                          .lasting_cache = &cache_});
  jobs.add_slice(job, std::move(task));
  jobs.close(job);
  jobs.wait();
  return embeddings;
}

void FrameQuestions::score(std::size_t first, std::size_t end, const SequenceMedia& media,
                           std::span<double> numbers) {
  Mailbox mailbox(stop_);
  Jobs jobs(runner_.worker(), mailbox);
  for (std::size_t i = first; i < end; ++i) {
    const auto& [prompt, continuation] = questions_[i];
    // A continuation is fed to the model token by token, whatever it would have said (teacher
    // forcing).
    const auto choose = [this, &number = numbers[i], rest = std::span(continuation)](
                            Logits logits) mutable -> std::optional<TokenId> {
      if (rest.empty()) {
        number = log_probability(logits, yes_) - log_probability(logits, no_);
        return std::nullopt;
      }
      number += log_probability(logits, rest.first(1));
      return std::exchange(rest, rest.subspan(1)).front();
    };
    Sequence sequence(prompt, {media}, salt_);
    Sequence whole = sequence;
    for (const TokenId token : continuation) whole.append(token);
    std::ranges::copy(whole.page_keys(), std::back_inserter(page_keys_));
    jobs.start(Generation{.sequence = std::move(sequence),
                          .max_tokens = std::max<int>(std::ssize(continuation), 1),
                          .choose = choose,
                          .has_live_reader = false});
  }
  jobs.wait();
}

// No frame comes twice. Left in the cache, a camera's pages would in time evict all others.
void FrameQuestions::forget_pages() {
  runner_.worker().post(
      [keys = std::exchange(page_keys_, {})](StepLoop& loop) { loop.forget_pages(keys); });
}

}  // namespace stillframe
