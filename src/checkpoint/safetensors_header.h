#pragma once

#include <cstdint>
#include <functional>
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

/// The tensors' names, from a file that need not be here. `read_start` gives its first bytes.
std::vector<std::string> list_safetensors_header(
    const std::function<std::string(std::int64_t bytes)>& read_start, const std::string& origin);

}  // namespace stillframe
