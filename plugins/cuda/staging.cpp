#include "staging.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace stillframe::cuda {
namespace {

constexpr int kCacheLine = 64;

Bf16 narrow(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t nearest_even = bits + 0x7fff + (bits >> 16 & 1);
  // A NaN is handled apart, because rounding's carry could turn it into an infinity or a zero.
  return static_cast<Bf16>((std::isnan(value) ? 0x7fc00000 : nearest_even) >> 16);
}

float widen(Bf16 value) { return std::bit_cast<float>(static_cast<std::uint32_t>(value) << 16); }

}  // namespace

Staging::Staging(cudaStream_t stream, std::size_t bytes)
    : stream_(stream),
      slab_bytes_(round_up(bytes / kSlabs, kCacheLine)),
      memory_(make_pinned_memory(kSlabs * slab_bytes_)) {
  std::ranges::generate(copied_, make_event);
}

Staging::~Staging() { cudaStreamSynchronize(stream_); }

void Staging::send(void* to, std::span<const std::byte> bytes) {
  send_pieces(to, bytes.size(), [&](std::size_t start, std::span<std::byte> piece) {
    std::ranges::copy(bytes.subspan(start, piece.size()), piece.begin());
  });
}

void Staging::send(Bf16* to, std::span<const float> values) {
  send_pieces(to, values.size() * sizeof(Bf16), [&](std::size_t start, std::span<std::byte> piece) {
    std::ranges::transform(values.subspan(start / sizeof(Bf16), piece.size() / sizeof(Bf16)),
                           reinterpret_cast<Bf16*>(piece.data()),
                           [](float value) { return narrow(value); });
  });
}

void Staging::receive(const void* from, std::span<std::byte> bytes) {
  receive_pieces(from, bytes.size(), [&](std::size_t start, std::span<std::byte> piece) {
    std::ranges::copy(piece, &bytes[start]);
  });
}

void Staging::receive(const Bf16* from, std::span<float> values) {
  receive_pieces(
      from, values.size() * sizeof(Bf16), [&](std::size_t start, std::span<std::byte> piece) {
        const std::span arrived(reinterpret_cast<Bf16*>(piece.data()), piece.size() / sizeof(Bf16));
        std::ranges::transform(arrived, &values[start / sizeof(Bf16)],
                               [](Bf16 value) { return widen(value); });
      });
}

void Staging::receive_pieces(const void* from, std::size_t bytes, const PieceVisitor& take) {
  for (std::size_t done = 0; done < bytes;) {
    const std::span<std::byte> piece = reserve(bytes - done);
    check(cudaMemcpyAsync(piece.data(), static_cast<const std::byte*>(from) + done, piece.size(),
                          cudaMemcpyDeviceToHost, stream_),
          "copy from the card");
    check(cudaStreamSynchronize(stream_), "finish its work");
    take(done, piece);
    done += piece.size();
  }
}

void Staging::send_pieces(void* to, std::size_t bytes, const PieceVisitor& fill) {
  for (std::size_t done = 0; done < bytes;) {
    const std::span<std::byte> piece = reserve(bytes - done);
    fill(done, piece);
    check(cudaMemcpyAsync(static_cast<std::byte*>(to) + done, piece.data(), piece.size(),
                          cudaMemcpyHostToDevice, stream_),
          "copy to the card");
    done += piece.size();
  }
}

std::span<std::byte> Staging::reserve(std::size_t bytes) {
  bytes = std::min(bytes, slab_bytes_);
  if (used_ + bytes > slab_bytes_) {
    const std::size_t next = (slab_ + 1) % kSlabs;
    check(cudaEventRecord(copied_[slab_].get(), stream_), "record an event");
    // An event that was never recorded counts as reached.
    check(cudaEventSynchronize(copied_[next].get()), "finish a copy");
    slab_ = next;
    used_ = 0;
  }
  std::byte* const start = static_cast<std::byte*>(memory_.get()) + slab_ * slab_bytes_ + used_;
  used_ += round_up(bytes, kCacheLine);
  return {start, bytes};
}

}  // namespace stillframe::cuda
