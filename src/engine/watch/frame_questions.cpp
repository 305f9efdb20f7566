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

Placement lay_out_prompt(Runner& runner, Size source, const std::string& prompt) {
  const Media picture = media_of(absent_media("the frame", {.size = source}));
  const PromptPlan plan(runner.model(), {.messages = {{"user", {picture, prompt}}},
                                         .template_arguments = {{"enable_thinking", false}},
                                         .media = watched_image_options()});
  plan.require_room(runner.memory().kv_tokens());
  runner.check(plan);
  if (plan.answer_syntax.reasoning == AnswerSyntax::Reasoning::kOpen) {
    fail({.cause =
              "this model always thinks before it answers, and a watch needs a yes or a no at once",
          .remedies = {{"choose another with", "model"}}});
  }
  const std::array kept{indices_below(plan.items.front().layout().grid().size())};
  return place_tokens(plan.segments, kept, runner.model()->family->position_scheme());
}

}  // namespace

FrameQuestions::FrameQuestions(Runner& runner, Size source, std::span<const std::string> prompts,
                               std::stop_token stop)
    : runner_(runner),
      stop_(std::move(stop)),
      shape_(watched_slice(*runner.model()->family, source)),
      yes_(first_tokens(runner.model()->tokenizer, {"Yes", " Yes", "yes", " yes"})),
      no_(first_tokens(runner.model()->tokenizer, {"No", " No", "no", " no"})),
      salt_(Hasher().add_text(random_id()).finish()) {
  for (const std::string& prompt : prompts)
    prompts_.push_back(lay_out_prompt(runner, source, prompt));
}

FrameQuestions::~FrameQuestions() {
  forget_pages();
  runner_.worker().post([cache = std::move(cache_)](StepLoop& /*loop*/) mutable { cache.reset(); });
}

std::vector<double> FrameQuestions::ask(Image picture, std::optional<std::vector<int>> patches) {
  const SequenceMedia media{Hasher().add(frames_++).finish(),
                            encode(std::move(picture), std::move(patches))};
  std::vector<Sequence> sequences;
  for (const Placement& prompt : prompts_) {
    std::ranges::copy(sequences.emplace_back(prompt, std::vector{media}, salt_).page_keys(),
                      std::back_inserter(page_keys_));
  }
  // The first goes alone, so that the others find the picture's pages in the prefix cache.
  std::vector<double> log_odds(prompts_.size());
  score(std::span(sequences).first(1), std::span(log_odds).first(1));
  score(std::span(sequences).subspan(1), std::span(log_odds).subspan(1));
  forget_pages();
  return log_odds;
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

void FrameQuestions::score(std::span<const Sequence> sequences, std::span<double> log_odds) {
  Mailbox mailbox(stop_);
  Jobs jobs(runner_.worker(), mailbox);
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    const auto choose = [this, &result = log_odds[i]](Logits logits) {
      result = log_probability(logits, yes_) - log_probability(logits, no_);
      return std::optional<TokenId>();
    };
    jobs.start(Generation{
        .sequence = sequences[i], .max_tokens = 1, .choose = choose, .has_live_reader = false});
  }
  jobs.wait();
}

// No frame comes twice. Left in the cache, a camera's pages would in time evict all others.
void FrameQuestions::forget_pages() {
  runner_.worker().post(
      [keys = std::exchange(page_keys_, {})](StepLoop& loop) { loop.forget_pages(keys); });
}

}  // namespace stillframe
