#include "engine/compute/encoder_runner.h"

#include <algorithm>

#include "base/indices.h"
#include "base/stopwatch.h"

namespace stillframe {

void EncoderRunner::add(JobId id, const Encoding& encoding) {
  const std::int64_t patches = encoding.shape.extent(encoding.slices).patches;
  jobs_.emplace(queue_.add(patches, encoding.priority), Job{id, encoding});
}

void EncoderRunner::add_slice(JobId id, SliceTask slice) {
  const auto place = find(id);
  if (place == jobs_.end()) return;
  auto& [item, job] = *place;
  const auto& patches = job.slices.emplace_back(std::move(slice)).patches;
  queue_.add_slice(item, patches ? static_cast<int>(patches->size()) : job.encoding.shape.patches(),
                   patches.has_value());
}

void EncoderRunner::close(JobId id) {
  const auto place = find(id);
  if (place == jobs_.end()) return;
  place->second.is_closed = true;
  const bool is_in_batch = std::ranges::count(batch_, place->first, &Slice::item) > 0;
  if (place->second.slices.empty() && !is_in_batch) end(place, nullptr);
}

void EncoderRunner::end(JobId id, const std::exception_ptr& failure) {
  const auto place = find(id);
  if (place == jobs_.end()) return;
  end(place, failure);
  const auto is_wanted = [&](const Slice& slice) { return jobs_.contains(slice.item); };
  if (std::ranges::none_of(batch_, is_wanted)) drop_batch();
}

std::int64_t EncoderRunner::activation_bytes(std::span<const ItemId> batch) const {
  if (batch.empty()) return jobs_.empty() ? 0 : jobs_.begin()->second.encoding.activation_bytes;
  std::int64_t bytes = 0;
  for (const ItemId item : batch) bytes += jobs_.at(item).encoding.activation_bytes;
  return bytes;
}

void EncoderRunner::run(const StepPlan& plan, StepTimes& times) {
  if (plan.new_slices.empty() && plan.encoder.ops == 0) return;
  const Stopwatch stopwatch;
  try {
    run_on_device(platform_, [&] {
      if (!plan.new_slices.empty()) begin(plan.new_slices);
      if (plan.encoder.ops > 0) times.encoder_ops = advance(plan.encoder);
    });
    batch_time_ += times.encoder = stopwatch.elapsed();
    if (!pass_->done()) return;
    deliver(pass_->finish());
  } catch (...) {
    for (const Slice& slice : batch_) end(jobs_.find(slice.item), std::current_exception());
  }
  drop_batch();
}

EncoderRunner::Place EncoderRunner::find(JobId id) {
  return std::ranges::find_if(jobs_, [&](const auto& entry) { return entry.second.id == id; });
}

void EncoderRunner::begin(std::span<const ItemId> items) {
  for (const ItemId item : items) {
    Job& job = jobs_.at(item);
    const SliceShape shape = job.encoding.shape;
    Slice& slice = batch_.emplace_back(Slice{item, shape, std::move(job.slices.front()), {}, {}});
    job.slices.pop_front();
    slice.patches = slice.task.patches.value_or(indices_below(shape.patches()));
    if (!slice.task.patches) continue;
    auto& cache = job.encoding.lasting_cache ? *job.encoding.lasting_cache : job.cache;
    if (!cache) cache = std::make_shared<PatchCache>(encoder_, platform_, shape);
    slice.cache = cache;
  }
  Slice& first = batch_.front();
  pass_.emplace(first.cache ? first.cache->encode(first.task.frames, first.patches)
                            : encode_batch());
}

nn::Resumable EncoderRunner::encode_batch() {
  int pages = 0;
  for (const Slice& slice : batch_) pages += encoder_.pages_for(slice.shape.patches());
  if (!scratch_ || pages != std::ssize(scratch_pages_)) {
    scratch_.reset();  // First, so that two are never held at once.
    scratch_ = nn::KvCache::scratch(platform_, encoder_.kv_layout(), pages);
    scratch_pages_ = indices_below(pages);
  }

  std::vector<SlicePatches> slices;
  std::vector<int> by_token;  // Rows of the whole batch.
  std::span<const int> free_pages = scratch_pages_;
  for (const Slice& slice : batch_) {
    const int own_pages = encoder_.pages_for(slice.shape.patches());
    slices.push_back({slice.task.frames, slice.patches, free_pages.first(own_pages)});
    free_pages = free_pages.subspan(own_pages);
    const int first_row = static_cast<int>(by_token.size());
    for (const int patch : slice.shape.patches_by_token()) by_token.push_back(first_row + patch);
  }
  Tensor features = co_await encoder_.encode(slices, *scratch_);
  co_return co_await encoder_.project(std::move(features), by_token);
}

double EncoderRunner::advance(const EncoderTurn& turn) {
  double done = 0;
  while (!pass_->done()) {
    const auto [rows, ops_per_row] = pass_->pending();
    const double ops = rows * ops_per_row;
    if (done > 0 && done + ops > turn.ops) break;
    if (ops > turn.block_ops) {
      return ops_per_row * pass_->advance(static_cast<int>(turn.block_ops / ops_per_row));
    }
    pass_->advance(rows);
    done += ops;
  }
  return done;
}

void EncoderRunner::deliver(const Tensor& embeddings) {
  int first_row = 0;
  for (Slice& slice : batch_) {
    const int tokens = slice.shape.patches() / slice.shape.token_patches();
    const Tensor own = embeddings.slice_rows(std::exchange(first_row, first_row + tokens), tokens);
    const auto place = jobs_.find(slice.item);
    if (place == jobs_.end()) continue;
    slice.task.frames.clear();  // First, since the callback lets the request decode another.
    try {
      const Seconds share = batch_time_ * tokens / embeddings.rows();
      slice.task.on_encoded(platform_, {own, std::move(slice.patches), share});
    } catch (...) {
      end(place, std::current_exception());
    }
  }
  for (const Slice& slice : batch_) {
    const auto place = jobs_.find(slice.item);
    if (place == jobs_.end()) continue;
    if (place->second.is_closed && place->second.slices.empty()) end(place, nullptr);
  }
}

void EncoderRunner::end(Place place, const std::exception_ptr& failure) {
  if (place == jobs_.end()) return;
  endings_.push_back({place->second.id, failure});
  queue_.remove(place->first);
  jobs_.erase(place);
  if (jobs_.empty() && batch_.empty()) scratch_.reset();
}

void EncoderRunner::drop_batch() {
  pass_.reset();
  batch_.clear();
  batch_time_ = {};
  if (jobs_.empty()) scratch_.reset();
}

}  // namespace stillframe
