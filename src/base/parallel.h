#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>

namespace stillframe {

/// Calls `work` with each index below `count`, in order of starting, on up to `threads` threads.
/// The first exception requests `stop`, so that no more are started, and is thrown at the end.
void for_each_in_parallel(std::size_t count, int threads, std::stop_source& stop,
                          const std::function<void(std::size_t)>& work);

}  // namespace stillframe
