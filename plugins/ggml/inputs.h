#pragma once

#include <span>
#include <vector>

#include "heap.h"

namespace stillframe::ggml {

/// The host's data for one graph: uploads, indices and masks. It is gathered on the host and sent
/// in one piece, to memory that no operation writes.
class Inputs {
 public:
  explicit Inputs(ggml_backend_buffer_type_t type) : heap_(type, {kPieceBytes, kPieceBytes}) {}

  /// Gives `tensor` a home, which will hold `bytes` once `send` has been called.
  ggml_tensor* add(ggml_tensor* tensor, std::span<const std::byte> bytes);
  void send() const;
  /// Call it only when the graph has run.
  void clear();

 private:
  static constexpr std::size_t kPieceBytes = 1 << 20;

  struct Piece {
    Heap::Block block;
    std::vector<std::byte> bytes{};
  };

  Heap heap_;
  std::vector<Piece> pieces_;
};

}  // namespace stillframe::ggml
