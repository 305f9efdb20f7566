#include "engine/watch/watch_lease.h"

#include <algorithm>

#include "engine/memory/watch_needs.h"

namespace stillframe {
namespace {

void grow(MemoryBudget::Lease& lease, std::int64_t bytes, const MemoryBudget& budget,
          const char* option) {
  if (lease.try_grow_to(bytes)) return;
  const bool fits_alone = bytes <= budget.capacity();
  fail({.kind = fits_alone ? ErrorKind::kBusy : ErrorKind::kOutOfMemory,
        .cause =
            fmt::format("this watch needs {} of memory, and {} for watches", format_bytes(bytes),
                        fits_alone ? "others hold too much of what there is"
                                   : "there is only " + format_bytes(budget.capacity())),
        .remedies = {{"use a smaller stream"}, {"raise", option}}});
}

}  // namespace

WatchLease::WatchLease(Runner& runner, const WatchOptions& options)
    : runner_(runner),
      described_(keeps_frames(options) ? std::max<int>(std::ssize(options.when), 1) : 0),
      on_host_(runner.watch_budget(Place::kHost)),
      on_device_(runner.watch_budget(Place::kDevice)) {
  grow_for({64, 64}, /*threads=*/1, /*download_bytes=*/0);
}

void WatchLease::grow_for(Size frame, int threads, std::int64_t download_bytes) {
  const WatchNeeds needs = watch_needs(
      runner_.memory(), frame, watched_slice(*runner_.model()->family, frame), described_, threads);
  grow(on_host_, needs.on_host + download_bytes, runner_.watch_budget(Place::kHost),
       "watch_memory");
  grow(on_device_, needs.on_device, runner_.watch_budget(Place::kDevice), "gpu_memory_utilization");
}

}  // namespace stillframe
