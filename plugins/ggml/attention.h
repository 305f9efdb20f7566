#pragma once

#include <map>
#include <optional>
#include <vector>

#include "graph.h"
#include "stillframe/plugin.h"

/// Keys and values are each [heads * head_size, slots], in float16.
struct StillframeKvStore {
  StillframeKvShape shape;
  stillframe::ggml::Heap::Block keys;
  stillframe::ggml::Heap::Block values;

  int width() const { return shape.heads * shape.head_size; }
  int slots() const { return shape.pages * shape.page_size; }
};

namespace stillframe::ggml {

std::int64_t kv_bytes(const StillframeKvShape& shape);
void write_kv(Graph& graph, const StillframeWriteKv& call);

class Attention {
 public:
  /// Wider heads do without flash attention, as do those that the back end has none for.
  Attention(Graph& graph, int widest_fused_head)
      : graph_(graph), widest_fused_head_(widest_fused_head) {}

  void attend(const StillframeAttend& call);

 private:
  /// An `AttentionPass` whose arrays are inputs of the graph.
  struct Pass {
    int first_row;
    int rows;
    int tiles;
    int keys;
    std::optional<int> first_slot;  ///< If the keys lie in consecutive slots.
    ggml_tensor* slots;
    ggml_tensor* mask;  ///< Or null.
  };

  /// The keys or values of a pass, in the store or copied out of it.
  struct Operand {
    std::optional<Heap::Block> copy;
    ggml_tensor* tensor;  ///< [head_size, keys, heads, tiles]
  };

  const std::vector<Pass>& plan_for(const StillframeAttend& call);
  Operand fetch(const StillframeKvStore& store, const Heap::Block& stored, const Pass& pass);
  /// softmax(scale * q k' + mask) v, as [head_size, query_heads, rows, tiles]. The three operands
  /// are each [head_size, rows or keys, heads, tiles].
  ggml_tensor* mix_values(ggml_tensor* queries, ggml_tensor* keys, ggml_tensor* values,
                          ggml_tensor* mask, float scale);

  Graph& graph_;
  int widest_fused_head_;
  /// The plans of the graph that is being recorded, by their sequences. A step's layers share them.
  std::map<std::vector<std::int32_t>, std::vector<Pass>> plans_;
  std::int64_t runs_of_plans_ = 0;
};

}  // namespace stillframe::ggml
