#include "engine/step_loop.h"

namespace stillframe {

StepLoop::StepLoop(const Decoder& decoder, Platform& platform, int kv_pages, int step_tokens)
    : decoder_(decoder),
      platform_(platform),
      kv_pages_(kv_pages),
      kv_(platform, decoder.kv_layout(), kv_pages),
      scheduler_({.pages = kv_pages, .page_size = kPageSize, .step_tokens = step_tokens}) {}

std::future<void> StepLoop::add(Generation generation) {
  const RequestId id = next_id_++;
  const int prompt_rows = generation.rows.size();
  // The last token is never fed back, so it needs no row.
  scheduler_.add(id, prompt_rows, prompt_rows + generation.max_tokens - 1);
  return requests_.emplace(id, Request{std::move(generation)}).first->second.done.get_future();
}

void StepLoop::step() {
  const std::vector<Chunk> chunks = scheduler_.plan();
  std::vector<float> logits;
  int vocabulary = 0;
  try {
    if (const Tensor result = run(chunks)) {
      logits = platform_.download(result);
      vocabulary = result.columns();
    }
  } catch (...) {
    for (const Chunk& chunk : chunks) finish(chunk.request, std::current_exception());
    return;
  }

  std::span<const float> rest = logits;
  for (const Chunk& chunk : chunks) {
    const auto own = rest.first(chunk.yields_token ? vocabulary : 0);
    rest = rest.subspan(own.size());
    try {
      commit(chunk, own);
    } catch (...) {
      finish(chunk.request, std::current_exception());
    }
  }
}

Tensor StepLoop::run(std::span<const Chunk> chunks) {
  nn::Batch batch;
  std::vector<float> embeddings;
  std::vector<nn::Position> positions;
  std::vector<int> output_rows;
  for (const Chunk& chunk : chunks) {
    const Rows& rows = requests_.at(chunk.request).generation.rows;
    rows.append_to(decoder_, chunk.first_row, chunk.rows, embeddings, positions);
    batch.add_causal(chunk.pages, chunk.first_row, chunk.rows);
    if (chunk.yields_token) output_rows.push_back(static_cast<int>(batch.slots().size()) - 1);
  }
  return decoder_.forward(
      {platform_.upload(embeddings, decoder_.row_width()), positions, batch, output_rows}, kv_);
}

void StepLoop::commit(const Chunk& chunk, std::span<const float> logits) {
  scheduler_.commit(chunk);
  Request& request = requests_.at(chunk.request);
  Generation& generation = request.generation;
  if (!chunk.yields_token) {
    if (generation.on_prefill) generation.on_prefill(chunk.first_row + chunk.rows);
    return;
  }
  const std::optional<TokenId> token = generation.choose(logits);
  if (!token || ++request.tokens == generation.max_tokens) return finish(chunk.request);
  generation.rows.add_token(*token);
}

void StepLoop::finish(RequestId id, const std::exception_ptr& failure) {
  scheduler_.remove(id);
  std::promise<void> done = std::move(requests_.extract(id).mapped().done);
  failure ? done.set_exception(failure) : done.set_value();
}

}  // namespace stillframe
