#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "engine/compute/jobs.h"
#include "models/patch_cache.h"

namespace stillframe {

/// One image or video for the vision encoder.
struct Encoding {
  SliceShape shape;
  Slices slices;
  /// Of each slice, those to give a `PatchCache`. Empty to encode all of every slice without one.
  std::vector<std::vector<int>> patches{};
  std::int64_t activation_bytes;
  int priority = 0;
  std::function<void(int index)> before_slice;
  std::function<void(std::span<const float>)> on_rows;  ///< [tokens, the decoder's row width]
  /// With reuse, after each slice: the patches that were encoded.
  std::function<void(int index, std::vector<int>)> on_patches{};
};

/// Runs a vision encoder on one slice at a time, so that its workspace does not grow with a clip or
/// with the number of requests.
class Encoder {
 public:
  Encoder(const VisionEncoder& encoder, Platform& platform)
      : encoder_(encoder), platform_(platform) {}

  void add(Encoding encoding, JobLink link);
  bool idle() const { return jobs_.empty(); }

  /// What the next slice needs, or 0 if there is none.
  std::int64_t activation_bytes() const;
  void encode_next_slice();

  /// Ends the jobs that were cancelled. During a slice of one, it throws `Cancelled` to leave that.
  void sweep();

 private:
  /// After priority, jobs go by when they would end if they began on arrival. A picture then passes
  /// a long video, equal jobs keep their order, and none is passed for ever.
  struct Rank {
    int priority;
    std::int64_t due;  ///< On the clock of `patches_encoded_`.
    std::int64_t arrival;

    auto operator<=>(const Rank&) const = default;
  };
  struct Job {
    Encoding encoding;
    JobLink link;
    int slices_done = 0;
    std::optional<PatchCache> cache{};
  };
  using Place = std::map<Rank, Job>::iterator;

  Tensor encode_next(Job& job);
  Tensor encode_whole(std::span<const Image> frames, SliceShape shape);
  void finish(Place place, const std::exception_ptr& failure = nullptr);

  const VisionEncoder& encoder_;
  Platform& platform_;
  std::map<Rank, Job> jobs_;
  const Job* current_ = nullptr;
  std::int64_t patches_encoded_ = 0;
  std::int64_t arrivals_ = 0;
  std::optional<nn::KvCache> kv_;
  std::vector<int> pages_;  // All of those in `kv_`.
};

}  // namespace stillframe
