#pragma once

#include "device.h"

struct StillframeMatrix {
  stillframe::ggml::Heap::Block block;
  ggml_tensor tensor;  ///< [inputs, outputs]

  /// A graph gets its own copy of the tensor, since the matrix may be released before it has run.
  ggml_tensor* in(ggml_context* context) const {
    return &(*ggml_dup_tensor(context, &tensor) = tensor);
  }
};

namespace stillframe::ggml {

bool can_pack(Device& device, const StillframePack& source);
std::int64_t packed_bytes(Device& device, const StillframePack& source);
StillframeMatrix pack(Device& device, const StillframePack& source);

}  // namespace stillframe::ggml
