#include "engine/compute/step_loop.h"

#include <algorithm>

#include "base/cancellation.h"
#include "base/stopwatch.h"

namespace stillframe {
namespace {

/// What prompts may add to a step that an answer is waiting for.
constexpr std::chrono::milliseconds kPrefillTurn{60};

}  // namespace

StepLoop::StepLoop(const Decoder& decoder, const StackCosts& costs, Platform& platform,
                   StepLimits limits)
    : decoder_(decoder),
      platform_(platform),
      step_rows_(limits.rows),
      kv_(platform, decoder.kv_layout(), limits.scheduler.pages,
          limits.scheduler.running + limits.scheduler.snapshots.value_or(0)),
      scheduler_(limits.scheduler),
      pace_(costs) {
  expect(limits.scheduler.snapshots.has_value() == (decoder.kv_layout().recurrent_layers > 0),
         "a scheduler that knows whether the decoder is recurrent");
}

void StepLoop::add(Generation generation, JobLink link) {
  const Rows& rows = generation.rows;
  const std::vector<TokenRange>& media = rows.media_spans();
  const RequestId id = scheduler_.add({
      .prompt_rows = rows.size(),
      .most_rows = rows.size() + generation.max_tokens - 1,  // The last token is never fed back.
      .priority = generation.priority,
      .page_keys = rows.page_keys(),
      .indivisible = decoder_.two_way_rows() > 0 ? media : std::vector<TokenRange>(),
      .shared_rows =
          media.empty() ? rows.size() : media.back().end,  // Another question may follow it.
  });
  requests_.emplace(id, Request{std::move(generation), std::move(link)});
}

bool StepLoop::is_streaming() const {
  return std::ranges::any_of(requests_, [](const auto& entry) {
    return entry.second.tokens > 0 && entry.second.generation.is_awaited;
  });
}

bool StepLoop::step_is_abandoned() const {
  return std::ranges::all_of(chunks_, [&](const Chunk& chunk) {
    return requests_.at(chunk.request).link.stop.stop_requested();
  });
}

std::vector<StepLoop::Ending> StepLoop::step() {
  sweep();
  if (idle()) return std::exchange(endings_, {});
  chunks_ = scheduler_.plan(budget());
  try {
    run();
  } catch (...) {
    for (const Chunk& chunk : chunks_) finish(chunk.request, std::current_exception());
    chunks_ = {};
  }

  std::span<const float> rest = logits_;
  for (const Chunk& chunk : std::exchange(chunks_, {})) {
    const auto own = rest.first(chunk.yields_token ? decoder_.vocabulary() : 0);
    rest = rest.subspan(own.size());
    try {
      commit(chunk, own);
    } catch (...) {
      finish(chunk.request, std::current_exception());
    }
  }
  return std::exchange(endings_, {});
}

void StepLoop::sweep() {
  for (auto next = requests_.begin(); next != requests_.end();) {
    const auto& [id, request] = *next++;
    if (request.link.stop.stop_requested()) finish(id, std::make_exception_ptr(Cancelled()));
  }
}

int StepLoop::budget() const {
  if (!is_streaming()) return step_rows_;
  int answers = 0;
  int longest = 0;
  for (const auto& [id, request] : requests_) {
    answers += request.tokens > 0 ? 1 : 0;
    longest = std::max(longest, request.generation.rows.size());
  }
  return std::min(step_rows_, answers + pace_.rows_within(kPrefillTurn, longest));
}

void StepLoop::run() {
  const Stopwatch stopwatch;
  batch_.clear();
  embeddings_.clear();
  positions_.clear();
  output_rows_.clear();
  double work = 0;
  for (const Chunk& chunk : chunks_) {
    const auto& [generation, link, tokens] = requests_.at(chunk.request);
    if (tokens == 0 && generation.before_chunk) generation.before_chunk(chunk.first_row);
    generation.rows.append_to(decoder_, chunk.first_row, chunk.rows, embeddings_, positions_);
    add_to_batch(chunk, generation.rows);
    if (chunk.yields_token) output_rows_.push_back(static_cast<int>(positions_.size()) - 1);
    work += chunk.rows * pace_.work(chunk.first_row + chunk.rows / 2.0);
  }
  const Tensor result = decoder_.forward(
      {platform_.upload(embeddings_, decoder_.row_width()), positions_, batch_, output_rows_}, kv_);
  logits_.resize(output_rows_.size() * decoder_.vocabulary());
  if (result) platform_.download_to(result, logits_);
  pace_.record(static_cast<int>(positions_.size()), work, stopwatch.elapsed());
}

void StepLoop::add_to_batch(const Chunk& chunk, const Rows& rows) {
  static_assert(StateMove::kBlank == ScanSequence::kBlank);
  batch_.add_causal(chunk.pages, chunk.first_row, chunk.rows);
  batch_.add_state(chunk.state.from, chunk.state.to);
  if (decoder_.two_way_rows() == 0) return;
  for (const auto [first, end] : rows.media_spans()) {
    if (end > chunk.first_row && first < chunk.first_row + chunk.rows) batch_.open_span(first, end);
  }
}

void StepLoop::commit(const Chunk& chunk, std::span<const float> logits) {
  scheduler_.commit(chunk);
  if (!chunk.yields_token) return;
  auto& [generation, link, tokens] = requests_.at(chunk.request);
  const std::optional<TokenId> token = generation.choose(logits);
  if (!token || ++tokens == generation.max_tokens) return finish(chunk.request);
  scheduler_.extend(chunk.request, generation.rows.add_token(*token));
}

void StepLoop::finish(RequestId id, const std::exception_ptr& failure) {
  scheduler_.remove(id);
  endings_.push_back({std::move(requests_.extract(id).mapped().link), failure});
}

}  // namespace stillframe
