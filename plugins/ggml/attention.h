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
StillframeKvStore make_kv_store(Heap& heap, const StillframeKvShape& shape);
void write_kv(Graph& graph, const StillframeWriteKv& call);

class Attention {
 public:
  explicit Attention(Graph& graph) : graph_(graph) {}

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

  Graph& graph_;
  /// The plans of the graph that is being recorded, by their sequences. A step's layers share them.
  std::map<std::vector<std::int32_t>, std::vector<Pass>> plans_;
  std::int64_t runs_of_plans_ = 0;
};

}  // namespace stillframe::ggml
