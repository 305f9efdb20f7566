#include "engine/compute/encoder.h"

#include "base/cancellation.h"
#include "base/indices.h"

namespace stillframe {
namespace {

int patches_in(const Encoding& encoding, int slice) {
  return encoding.patches.empty() ? encoding.shape.patches()
                                  : static_cast<int>(encoding.patches[slice].size());
}

}  // namespace

void Encoder::add(Encoding encoding, JobLink link) {
  std::int64_t patches = 0;
  for (int i = 0; i < std::ssize(encoding.slices); ++i) patches += patches_in(encoding, i);
  const Rank rank{encoding.priority, patches_encoded_ + patches, arrivals_++};
  jobs_.emplace(rank, Job{std::move(encoding), std::move(link)});
}

std::int64_t Encoder::activation_bytes() const {
  return idle() ? 0 : jobs_.begin()->second.encoding.activation_bytes;
}

void Encoder::encode_next_slice() {
  const auto place = jobs_.begin();
  auto& [encoding, link, slices_done, cache] = place->second;
  std::exception_ptr failure;
  current_ = &place->second;
  try {
    encoding.before_slice(slices_done);
    encoding.on_rows(platform_.download(encode_next(place->second)));
  } catch (...) {
    failure = std::current_exception();
  }
  current_ = nullptr;
  patches_encoded_ += patches_in(encoding, slices_done);
  if (failure || ++slices_done == std::ssize(encoding.slices)) finish(place, failure);
}

Tensor Encoder::encode_next(Job& job) {
  Encoding& encoding = job.encoding;
  const std::vector<Image> frames = std::exchange(encoding.slices[job.slices_done], {});
  if (encoding.patches.empty()) return encode_whole(frames, encoding.shape);
  if (!job.cache) job.cache.emplace(encoder_, platform_, encoding.shape);
  std::vector<int> patches = encoding.patches[job.slices_done];
  Tensor rows = job.cache->encode(frames, patches);
  encoding.on_patches(job.slices_done, std::move(patches));
  return rows;
}

Tensor Encoder::encode_whole(std::span<const Image> frames, SliceShape shape) {
  if (const int pages = encoder_.pages_for(shape.patches()); !kv_ || pages != std::ssize(pages_)) {
    kv_.reset();
    kv_ = nn::KvCache::scratch(platform_, encoder_.kv_layout(), pages);
    pages_ = indices_below(pages);
  }
  const std::vector<int> patches = indices_below(shape.patches());
  const SlicePatches slice{frames, patches, pages_};
  return encoder_.project(encoder_.encode({&slice, 1}, *kv_), shape.patches_by_token());
}

void Encoder::sweep() {
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    const auto place = next++;
    if (&place->second != current_ && place->second.link.stop.stop_requested()) {
      finish(place, std::make_exception_ptr(Cancelled()));
    }
  }
  if (current_) throw_if_stopped(current_->link.stop);
}

void Encoder::finish(Place place, const std::exception_ptr& failure) {
  const JobLink link = std::move(place->second.link);
  jobs_.erase(place);
  if (!current_) kv_.reset();
  link.end(failure);
}

}  // namespace stillframe
