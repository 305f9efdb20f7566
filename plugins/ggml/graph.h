#pragma once

// Operations are recorded as they are called, and run later as one ggml graph. Each names the
// engine's memory through tensors of its own, which have no sources. So to ggml they are unrelated,
// and only their order in the graph connects them. ggml's allocator and scheduler, which would
// reuse memory and reorder nodes by the links that they see, are therefore not used.
//
// ggml lists a tensor's axes from the innermost on: a matrix is [columns, rows] in this plugin.

#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "context.h"
#include "heap.h"
#include "inputs.h"

namespace stillframe::ggml {

class Graph {
 public:
  explicit Graph(ggml_backend_t backend);

  /// Activations, and the values within an operation.
  Heap& workspace() { return workspace_; }

  /// A context with room for one operation's tensors. They last until the graph has run.
  ggml_context* context();
  /// A tensor that will hold these bytes of the host's.
  ggml_tensor* input(ggml_tensor* tensor, std::span<const std::byte> bytes) {
    return inputs_.add(tensor, bytes);
  }
  /// As `input`. Equal lists are sent once, since each layer of a step has the same.
  ggml_tensor* indices(std::span<const std::int32_t> values);

  bool supports(const ggml_tensor* node) const { return ggml_backend_supports_op(backend_, node); }

  /// Appends the nodes that compute `results`, in that order, skipping any that is null. A node
  /// that has no home gets one in the workspace, for as long as these nodes need it.
  void record(std::initializer_list<ggml_tensor*> results);

  bool is_lost() const { return !loss_.empty(); }
  bool is_empty() const { return nodes_.empty(); }
  /// How often `run` has been called. Tensors from before the last time are gone.
  std::int64_t runs() const { return runs_; }
  /// Runs what has been recorded, and waits for it.
  void run();

  /// Runs the graph, and fills `out` from `block`, starting at byte `offset`.
  void read(const Heap::Block& block, std::size_t offset, std::span<std::byte> out);
  /// Overwrites the whole of `tensor` at once. Run the graph first.
  void write(ggml_tensor* tensor, std::span<const std::byte> bytes);

 private:
  /// Calls the driver. Once that has failed, what the device holds cannot be trusted, and all later
  /// calls fail for the same cause.
  void on_device(const auto& call);
  void compute();

  ggml_backend_t backend_;
  Heap workspace_;
  Inputs inputs_;
  std::vector<ggml_context_ptr> contexts_;
  std::size_t current_context_ = 0;
  std::vector<ggml_tensor*> nodes_;
  std::map<std::vector<std::int32_t>, ggml_tensor*> indices_;
  std::int64_t runs_ = 0;
  std::string loss_;
};

}  // namespace stillframe::ggml
