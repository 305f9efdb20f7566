#include "engine/compute/encoder.h"

#include "base/cancellation.h"
#include "base/indices.h"
#include "base/numbers.h"

namespace stillframe {

void Encoder::add(Encoding encoding, JobLink link) {
  const std::int64_t patches = std::ssize(encoding.slices) * encoding.shape.patches();
  const Rank rank{encoding.priority, patches_encoded_ + patches, arrivals_++};
  jobs_.emplace(rank, Job{std::move(encoding), std::move(link)});
}

std::int64_t Encoder::activation_bytes() const {
  return idle() ? 0 : jobs_.begin()->second.encoding.activation_bytes;
}

void Encoder::encode_next_slice() {
  const auto place = jobs_.begin();
  auto& [encoding, link, slices_done] = place->second;
  std::exception_ptr failure;
  current_ = &place->second;
  try {
    encoding.before_slice(slices_done);
    encoding.on_rows(encode(std::exchange(encoding.slices[slices_done], {}), encoding.shape));
  } catch (...) {
    failure = std::current_exception();
  }
  current_ = nullptr;
  patches_encoded_ += encoding.shape.patches();
  if (failure || ++slices_done == std::ssize(encoding.slices)) finish(place, failure);
}

std::vector<float> Encoder::encode(std::span<const Image> frames, SliceShape shape) {
  if (const int pages = ceil_div(shape.patches(), kPageSize); !kv_ || pages != std::ssize(pages_)) {
    kv_.reset();
    kv_ = nn::KvCache::scratch(platform_, tower_.kv_layout(), pages);
    pages_ = indices_below(pages);
  }
  const std::vector<int> patches = indices_below(shape.patches());
  const SlicePatches slice{frames, patches, pages_};
  return platform_.download(tower_.project(tower_.encode({&slice, 1}, *kv_), shape.patch_grid()));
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
