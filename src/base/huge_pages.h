#pragma once

#include <memory>
#include <new>

#include "base/numbers.h"
#include "base/os/process.h"

namespace stillframe {

/// Uninitialized memory in whole huge pages, if the system grants them.
inline std::shared_ptr<void> allocate_huge_pages(std::size_t bytes) {
  static constexpr std::align_val_t kAlignment{kHugePage};
  bytes = round_up(bytes, kHugePage);
  void* const memory = ::operator new(bytes, kAlignment);
  prefer_huge_pages(memory, bytes);
  return {memory, [](void* used) { ::operator delete(used, kAlignment); }};
}

}  // namespace stillframe
