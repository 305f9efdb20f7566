#pragma once

// From the engine's views of activations to ggml's tensors, and back. The engine's may have any
// offset and stride, while most of ggml's kernels need a dense float32 tensor at an aligned
// address.

#include "graph.h"
#include "stillframe/plugin.h"

struct StillframeMemory {
  stillframe::ggml::Heap::Block block;
  ggml_type type;  ///< float32, or float16 for embeddings that outlive a step.
};

namespace stillframe::ggml {

StillframeTensor rows_of(StillframeTensor tensor, int first, int count);
StillframeTensor columns_of(StillframeTensor tensor, int first, int count);

/// Exactly the engine's view.
ggml_tensor* view(Graph& graph, const StillframeTensor& tensor);
/// The view, or else a copy of it, that is dense, aligned and float32.
ggml_tensor* load(Graph& graph, const StillframeTensor& tensor);
/// Likewise, but its rows may be apart.
ggml_tensor* load_strided(Graph& graph, const StillframeTensor& tensor);
/// These rows of the view, in float32.
ggml_tensor* gather(Graph& graph, const StillframeTensor& tensor,
                    std::span<const std::int32_t> rows);

/// Has `node` computed straight into `out`, if that is dense. The steps of an elementwise chain may
/// all be placed there, which spares their temporaries.
ggml_tensor* place(Graph& graph, ggml_tensor* node, const StillframeTensor& out);
/// A node that leaves `value`, which has as many elements, in `out`.
ggml_tensor* assign(Graph& graph, ggml_tensor* value, const StillframeTensor& out);
inline void store(Graph& graph, ggml_tensor* value, const StillframeTensor& out) {
  graph.record({assign(graph, value, out)});
}

void upload(Graph& graph, const StillframeTensor& to, const float* values);
void download(Graph& graph, const StillframeTensor& from, float* values);

}  // namespace stillframe::ggml
