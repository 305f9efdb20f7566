#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"

namespace stillframe {

/// One tensor's entry in the header of a safetensors file.
struct TensorEntry {
  std::string name;
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::int64_t offset;  ///< From the start of the file.
  std::int64_t bytes;
};

/// Lists the file's tensors, after checking that they cover its data with no gap or overlap.
std::vector<TensorEntry> read_safetensors_header(const File& file);

}  // namespace stillframe
