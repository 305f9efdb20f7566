#include "tensors.h"

#include <vector>

namespace stillframe::ggml {
namespace {

std::size_t offset_bytes(const StillframeTensor& tensor) {
  return tensor.offset * ggml_type_size(tensor.memory->type);
}

bool is_float32(const StillframeTensor& tensor) { return tensor.memory->type == GGML_TYPE_F32; }
bool has_gaps(const StillframeTensor& tensor) {
  return tensor.rows > 1 && tensor.stride != tensor.columns;
}

bool is_aligned(Graph& graph, const StillframeTensor& tensor) {
  return offset_bytes(tensor) % graph.workspace().alignment() == 0;
}

bool is_dense(Graph& graph, const StillframeTensor& tensor) {
  return is_float32(tensor) && is_aligned(graph, tensor) && !has_gaps(tensor);
}

ggml_tensor* dense_copy(Graph& graph, const StillframeTensor& tensor) {
  ggml_context* const context = graph.context();
  return ggml_cpy(context, view(graph, tensor),
                  ggml_new_tensor_2d(context, GGML_TYPE_F32, tensor.columns, tensor.rows));
}

}  // namespace

StillframeTensor rows_of(StillframeTensor tensor, int first, int count) {
  tensor.offset += first * tensor.stride;
  tensor.rows = count;
  return tensor;
}

StillframeTensor columns_of(StillframeTensor tensor, int first, int count) {
  tensor.offset += first;
  tensor.columns = count;
  return tensor;
}

ggml_tensor* view(Graph& graph, const StillframeTensor& tensor) {
  const auto& [block, type] = *tensor.memory;
  ggml_tensor* const result =
      ggml_new_tensor_2d(graph.context(), type, tensor.columns, tensor.rows);
  if (has_gaps(tensor)) {
    result->nb[1] = tensor.stride * ggml_type_size(type);
    result->nb[2] = result->nb[3] = tensor.rows * result->nb[1];
  }
  return block.hold(result, offset_bytes(tensor));
}

ggml_tensor* load(Graph& graph, const StillframeTensor& tensor) {
  return is_dense(graph, tensor) ? view(graph, tensor) : dense_copy(graph, tensor);
}

ggml_tensor* load_strided(Graph& graph, const StillframeTensor& tensor) {
  constexpr int kVector = 8;  // The most floats that a kernel loads at once.
  const bool is_fit =
      is_float32(tensor) && is_aligned(graph, tensor) && tensor.stride % kVector == 0;
  return is_fit ? view(graph, tensor) : load(graph, tensor);
}

ggml_tensor* gather(Graph& graph, const StillframeTensor& tensor,
                    std::span<const std::int32_t> rows) {
  ggml_tensor* const all = is_aligned(graph, tensor) ? view(graph, tensor) : load(graph, tensor);
  return ggml_get_rows(graph.context(), all, graph.indices(rows));
}

ggml_tensor* place(Graph& graph, ggml_tensor* node, const StillframeTensor& out) {
  if (node->data || node->view_src || !is_dense(graph, out)) return node;
  const Heap& heap = graph.workspace();
  if (heap.bytes_for(node) > heap.aligned(ggml_nbytes(node))) return node;
  return out.memory->block.hold(node, offset_bytes(out));
}

ggml_tensor* assign(Graph& graph, ggml_tensor* value, const StillframeTensor& out) {
  ggml_tensor* const to = view(graph, out);
  place(graph, value, out);
  const bool is_there = value->buffer == to->buffer && value->data == to->data;
  return is_there ? value : ggml_cpy(graph.context(), value, to);
}

void upload(Graph& graph, const StillframeTensor& to, const float* values) {
  constexpr std::size_t kMostStagedBytes = 8 << 20;
  const std::span source(values, static_cast<std::size_t>(to.rows) * to.columns);
  // Recorded work may still read what the memory held before, so these values wait their turn in
  // the graph. That is not worth a second copy of a large image.
  if (has_gaps(to) || (!graph.is_empty() && source.size_bytes() <= kMostStagedBytes)) {
    ggml_tensor* const staged =
        ggml_new_tensor_2d(graph.context(), GGML_TYPE_F32, to.columns, to.rows);
    return store(graph, graph.input(staged, std::as_bytes(source)), to);
  }
  std::vector<ggml_fp16_t> halves(is_float32(to) ? 0 : source.size());
  ggml_fp32_to_fp16_row(values, halves.data(), std::ssize(halves));
  graph.run();
  graph.write(view(graph, to),
              is_float32(to) ? std::as_bytes(source) : std::as_bytes(std::span(halves)));
}

void download(Graph& graph, const StillframeTensor& from, float* values) {
  const std::span out =
      std::as_writable_bytes(std::span(values, static_cast<std::size_t>(from.rows) * from.columns));
  if (is_float32(from) && !has_gaps(from)) {
    return graph.read(from.memory->block, offset_bytes(from), out);
  }
  StillframeMemory dense{graph.workspace().take(out.size()), GGML_TYPE_F32};
  store(graph, view(graph, from), {&dense, 0, from.columns, from.rows, from.columns});
  graph.read(dense.block, 0, out);
}

}  // namespace stillframe::ggml
