#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "checkpoint/config.h"
#include "checkpoint/gguf/blocks.h"

namespace stillframe::gguf {

struct TensorInfo {
  std::vector<int> shape;  ///< The slowest axis first, as in PyTorch. GGUF stores the reverse.
  const TensorType* type;
  std::string file;
  std::int64_t offset;  ///< From the start of that file.

  int columns() const { return shape.back(); }
  int rows() const;
  std::int64_t bytes() const {
    return std::int64_t{rows()} * (columns() / type->block_size) * type->block_bytes;
  }
};

using TensorInfos = std::map<std::string, TensorInfo>;

struct Header {
  Config metadata;  ///< With its keys as they are, dots and all.
  TensorInfos tensors;
};

/// `read_start` gives the first bytes of `file`, so the rest need not be here. Refuses by name a
/// type of tensor that is not supported.
Header read_header(const std::function<std::string(std::int64_t bytes)>& read_start,
                   const std::string& file, const std::string& origin);

}  // namespace stillframe::gguf
