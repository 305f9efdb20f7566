#pragma once

#include <span>

#include "card.h"
#include "handles.h"
#include "kernels/kernels.h"
#include "pool.h"
#include "staging.h"

namespace stillframe::cuda {

/// The state that all operations share. All work goes to one stream, and so is done in order.
struct Context {
  static constexpr std::size_t kStagingBytes = 32 << 20;

  /// A contiguous temporary matrix.
  struct Scratch {
    Pool::Lease memory;
    View view;
  };

  Card card = find_card();
  Stream stream = make_stream();
  Queue queue{stream.get(), card.major >= 9};
  Pool pool{stream.get()};
  Staging staging{stream.get(), kStagingBytes};

  Scratch scratch(int rows, int columns);
  /// `x` itself if it is aligned, or else a copy that is padded with zeros. That is cheaper than
  /// multiplying without 16-byte loads.
  Scratch aligned(View x);

  /// Copies a host array to the card.
  template <class T>
  Pool::Lease send(std::span<const T> array) {
    if (array.empty()) return {};
    Pool::Lease memory = pool.take(static_cast<std::int64_t>(array.size_bytes()));
    staging.send(memory.as<void>(), std::as_bytes(array));
    return memory;
  }

  void upload(View to, const float* values);
  void download(View from, float* values);
};

}  // namespace stillframe::cuda
