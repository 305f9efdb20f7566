#include "engine/compute/decoder_runner.h"

#include <algorithm>

#include "base/stopwatch.h"

namespace stillframe {

DecoderRunner::DecoderRunner(const Decoder& decoder, Platform& platform,
                             const BatcherLimits& limits, ContinuousBatcher& batcher,
                             std::vector<JobEnding>& endings)
    : decoder_(decoder),
      platform_(platform),
      batcher_(batcher),
      endings_(endings),
      kv_(platform, decoder.kv_layout(), limits.pages,
          limits.running + limits.snapshots.value_or(0),
          limits.windows ? limits.windows->pages : 0) {
  expect(limits.snapshots.has_value() == (decoder.kv_layout().recurrent_layers > 0),
         "a scheduler that knows whether the decoder is recurrent");
}

void DecoderRunner::add(JobId id, Generation generation) {
  const Sequence& prompt = generation.sequence;
  check_vocabulary(prompt.token_ids(), decoder_.vocabulary());
  const std::vector<TokenRange>& media = prompt.media_spans();
  const RequestId request = batcher_.add({
      .prompt_tokens = prompt.size(),
      .max_length = prompt.size() + generation.max_tokens - 1,  // The last is never fed back.
      .priority = generation.priority,
      .page_keys = prompt.page_keys(),
      .bidirectional = decoder_.bidirectional_tokens() > 0 ? media : std::vector<TokenRange>(),
      // Another question about the same media shares all up to the media's end.
      .shared_tokens = media.empty() ? prompt.size() : media.back().end,
      .is_streamed = prompt.is_streamed(),
  });
  jobs_.emplace(request, Job{std::move(generation), id});
}

void DecoderRunner::end(JobId id, const std::exception_ptr& failure) {
  const auto place =
      std::ranges::find_if(jobs_, [&](const auto& entry) { return entry.second.id == id; });
  if (place != jobs_.end()) end(place, failure);
}

Load DecoderRunner::prepare() {
  Load load;
  for (auto& [request, job] : jobs_) {
    load.longest_sequence = std::max(load.longest_sequence, job.sequence.size());
    if (job.generated > 0) {
      const bool is_held = job.can_choose && !job.can_choose();
      batcher_.set_held(request, is_held);
      job.drafted.clear();
      if (job.draft && !is_held && std::ssize(jobs_) < kSpeculativeRows) {
        std::ranges::copy(job.draft(), std::back_inserter(job.drafted));
      }
      batcher_.set_draft(request, static_cast<int>(job.drafted.size()));
      ++load.generating;
      load.has_live_reader = load.has_live_reader || job.has_live_reader;
    } else {
      batcher_.set_ready(request, job.sequence.count_ready());
    }
  }
  return load;
}

void DecoderRunner::run(std::span<const Chunk> chunks, StepTimes& times) {
  report_starts();
  if (chunks.empty()) return;
  const Stopwatch stopwatch;
  batch_.clear();
  text_.clear();
  runs_.clear();
  positions_.clear();
  tokens_.clear();
  sampled_rows_.clear();
  int candidates = 1;
  try {
    for (const Chunk& chunk : chunks) {
      const auto place = jobs_.find(chunk.request);
      if (place == jobs_.end()) continue;
      pack(chunk, place->second);
      if (chunk.yields_token) candidates = std::max(candidates, place->second.candidates);
    }
    if (positions_.empty()) return;
    run_on_device(platform_, [&] {
      logits_.assign(
          platform_,
          decoder_.forward({embed_batch(), positions_, batch_, sampled_rows_, tokens_}, kv_),
          candidates);
    });
  } catch (...) {
    // The device failed, so nothing that this step wrote can be trusted.
    for (const Chunk& chunk : chunks) end(jobs_.find(chunk.request), std::current_exception());
  }
  times.decoder = stopwatch.elapsed();
}

void DecoderRunner::commit(std::span<const Chunk> chunks, Seconds time) {
  int logits_row = 0;
  for (const Chunk& chunk : chunks) {
    if (!jobs_.contains(chunk.request)) continue;
    try {
      const int rows = chunk.yields_token ? 1 + chunk.draft_tokens : 0;
      commit(chunk, std::exchange(logits_row, logits_row + rows), time);
    } catch (...) {
      end(jobs_.find(chunk.request), std::current_exception());
    }
  }
  logits_.clear();
}

void DecoderRunner::pack(const PlacedToken& token, const Sequence& sequence) {
  positions_.push_back(token.position);
  const auto* media = std::get_if<MediaToken>(&token.content);
  const Run run{media ? &sequence.embeddings(media->item) : nullptr,
                media ? media->rank : static_cast<int>(text_.size()), 1};
  tokens_.push_back(media ? DecoderStep::kMedia : std::get<TokenId>(token.content));
  if (!media) text_.push_back(tokens_.back());
  const bool continues = !runs_.empty() && runs_.back().media == run.media &&
                         runs_.back().first + runs_.back().count == run.first;
  if (continues) {
    ++runs_.back().count;
  } else {
    runs_.push_back(run);
  }
}

void DecoderRunner::pack(const Chunk& chunk, const Job& job) {
  const Sequence& sequence = job.sequence;
  for (const PlacedToken& token : sequence.tokens().subspan(chunk.first_token, chunk.tokens)) {
    pack(token, sequence);
  }
  const auto sample_last_row = [&] {
    sampled_rows_.push_back(static_cast<int>(positions_.size()) - 1);
  };
  if (chunk.yields_token) sample_last_row();
  for (const TokenId token : std::span(job.drafted).first(chunk.draft_tokens)) {
    nn::Position position = positions_.back();
    for (int& axis : position) ++axis;
    pack({.content = token, .position = position}, sequence);
    sample_last_row();
  }

  static_assert(StateMove::kBlank == ScanSequence::kBlank);
  batch_.add_causal(chunk.pages, chunk.first_token, chunk.tokens + chunk.draft_tokens);
  batch_.mark_draft(chunk.draft_tokens > 0);
  batch_.add_state(chunk.state.from, chunk.state.to);
  batch_.add_window_pages(chunk.window_pages);
  if (decoder_.bidirectional_tokens() == 0) return;
  const int chunk_end = chunk.first_token + chunk.tokens;
  for (const auto [first, end] : sequence.media_spans()) {
    if (end > chunk.first_token && first < chunk_end) batch_.open_span(first, end);
  }
}

Tensor DecoderRunner::embed_batch() {
  Tensor text = text_.empty() ? Tensor() : decoder_.embed(text_);
  if (text_.size() == positions_.size()) return text;
  std::vector<Tensor> parts;
  for (const auto [media, first, count] : runs_) {
    if (media) {
      media->append_views(first, count, parts);
    } else {
      parts.push_back(text.slice_rows(first, count));
    }
  }
  return platform_.concat_rows(parts);
}

void DecoderRunner::report_starts() {
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    const auto place = next++;
    Job& job = place->second;
    if (job.has_started) continue;
    const std::optional<int> cached = batcher_.computed_tokens(place->first);
    if (!cached) continue;
    job.has_started = true;
    job.sequence.release_before(*cached);
    try {
      if (job.on_prefill) job.on_prefill(*cached, {});
    } catch (...) {
      end(place, std::current_exception());
    }
  }
}

void DecoderRunner::commit(const Chunk& chunk, int logits_row, Seconds time) {
  batcher_.commit(chunk);
  const auto place = jobs_.find(chunk.request);
  Job& job = place->second;
  if (job.generated == 0) {
    const int computed = chunk.first_token + chunk.tokens;
    job.sequence.release_before(computed);
    if (job.on_prefill) job.on_prefill(computed, time);
  }
  if (!chunk.yields_token) return;
  for (int i = 0;; ++i) {
    const std::optional<TokenId> token = job.choose(logits_[logits_row + i]);
    if (!token || ++job.generated == job.max_tokens) return end(place, nullptr);
    batcher_.extend(chunk.request, job.sequence.append(*token));
    if (i == chunk.draft_tokens || *token != job.drafted[i]) return;
    batcher_.accept_draft_token(chunk.request);
  }
}

void DecoderRunner::end(Place place, const std::exception_ptr& failure) {
  if (place == jobs_.end()) return;
  endings_.push_back({place->second.id, failure});
  batcher_.remove(place->first);
  jobs_.erase(place);
}

}  // namespace stillframe
