#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>

#include "handles.h"
#include "view.h"

namespace stillframe::cuda {

/// A ring of pinned memory between the host's arrays and the card. What is sent may be overwritten
/// as soon as the call returns, and the host waits only when it is a whole ring ahead of the card.
class Staging {
 public:
  Staging(cudaStream_t stream, std::size_t bytes);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  void send(void* to, std::span<const std::byte> bytes);
  /// Rounds to nearest.
  void send(Bf16* to, std::span<const float> values);
  // These two wait for all the work that is queued.
  void receive(const void* from, std::span<std::byte> bytes);
  void receive(const Bf16* from, std::span<float> values);

 private:
  static constexpr std::size_t kSlabs = 4;

  /// Is given a piece of the ring, and the byte of the whole transfer that it starts at.
  using PieceVisitor = std::function<void(std::size_t, std::span<std::byte>)>;

  void send_pieces(void* to, std::size_t bytes, const PieceVisitor& fill);
  void receive_pieces(const void* from, std::size_t bytes, const PieceVisitor& take);
  /// Part of the ring that no queued copy uses: `bytes` long, or a whole slab if that is less.
  std::span<std::byte> reserve(std::size_t bytes);

  cudaStream_t stream_;
  std::size_t slab_bytes_;
  PinnedMemory memory_;
  std::array<Event, kSlabs> copied_;  // Recorded after each slab's last copy.
  std::size_t slab_ = 0;
  std::size_t used_ = 0;
};

}  // namespace stillframe::cuda
