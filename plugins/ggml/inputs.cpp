#include "inputs.h"

#include <algorithm>

#include "context.h"

namespace stillframe::ggml {

ggml_tensor* Inputs::add(ggml_tensor* tensor, std::span<const std::byte> bytes) {
  if (pieces_.empty() || pieces_.back().bytes.size() + bytes.size() > kPieceBytes) {
    pieces_.push_back({heap_.take(std::max(bytes.size(), kPieceBytes))});
  }
  Piece& piece = pieces_.back();
  const std::size_t offset = piece.bytes.size();
  piece.bytes.resize(offset + heap_.aligned(bytes.size()));
  std::ranges::copy(bytes, &piece.bytes[offset]);
  return piece.block.hold(tensor, offset);
}

void Inputs::send() const {
  const ggml_context_ptr context = make_context(pieces_.size());
  for (const auto& [block, bytes] : pieces_) {
    ggml_tensor* const whole = ggml_new_tensor_1d(context.get(), GGML_TYPE_I8, std::ssize(bytes));
    ggml_backend_tensor_set(block.hold(whole), bytes.data(), 0, bytes.size());
  }
}

void Inputs::clear() {
  constexpr std::size_t kSpareBytes = 16 << 20;
  pieces_.clear();
  heap_.trim(kSpareBytes);
}

}  // namespace stillframe::ggml
