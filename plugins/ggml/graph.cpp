#include "graph.h"

#include <algorithm>
#include <stdexcept>

#include "log.h"

namespace stillframe::ggml {
namespace {

constexpr std::size_t kContextTensors = 4096;
constexpr std::size_t kOperationTensors = 512;  // The most that one operation makes.
constexpr Heap::Sizes kWorkspaceSizes{
    .shared_chunk = 32 << 20, .largest_shared = 32 << 20, .leaves_room = true};

/// The tensor whose memory this one is in.
ggml_tensor* owner_of(ggml_tensor* tensor) { return tensor->view_src ? tensor->view_src : tensor; }

/// Appends `tensor` after its sources, unless it is there already or needs no work at all.
void add_in_order(ggml_tensor* tensor, std::vector<ggml_tensor*>& order) {
  if (!tensor || (tensor->op == GGML_OP_NONE && tensor->data)) return;
  if (std::ranges::find(order, tensor) != order.end()) return;
  for (ggml_tensor* source : tensor->src) add_in_order(source, order);
  order.push_back(tensor);
}

bool reads(const ggml_tensor* node, const ggml_tensor* owner) {
  return std::ranges::any_of(
      node->src, [&](ggml_tensor* source) { return source && owner_of(source) == owner; });
}

}  // namespace

Graph::Graph(ggml_backend_t backend)
    : backend_(backend),
      workspace_(ggml_backend_get_default_buffer_type(backend), kWorkspaceSizes),
      inputs_(ggml_backend_get_default_buffer_type(backend)) {
  contexts_.push_back(make_context(kContextTensors));
}

ggml_context* Graph::context() {
  const std::size_t used =
      ggml_used_mem(contexts_[current_context_].get()) / ggml_tensor_overhead();
  if (used + kOperationTensors > kContextTensors) {
    if (current_context_ + 1 == contexts_.size())
      contexts_.push_back(make_context(kContextTensors));
    ++current_context_;
  }
  return contexts_[current_context_].get();
}

ggml_tensor* Graph::indices(std::span<const std::int32_t> values) {
  ggml_tensor*& sent = indices_[{values.begin(), values.end()}];
  if (!sent) {
    sent = input(ggml_new_tensor_1d(context(), GGML_TYPE_I32, std::ssize(values)),
                 std::as_bytes(values));
  }
  return sent;
}

void Graph::record(std::initializer_list<ggml_tensor*> results) {
  std::vector<ggml_tensor*> order;
  for (ggml_tensor* result : results) add_in_order(result, order);

  std::map<const ggml_tensor*, Heap::Block> temporaries;
  for (auto node = order.begin(); node != order.end(); ++node) {
    ggml_tensor* const tensor = *node;
    if (tensor->view_src) {
      ggml_backend_view_init(tensor);
    } else if (!tensor->data) {
      temporaries.emplace(tensor, workspace_.take(workspace_.bytes_for(tensor)))
          .first->second.hold(tensor);
    }
    // A back end aborts the process when it meets a node that it lacks.
    if (!supports(tensor)) {
      throw std::runtime_error(std::string(ggml_backend_name(backend_)) + " cannot run " +
                               ggml_op_desc(tensor) + " on tensors of this shape");
    }
    std::erase_if(temporaries, [&](const auto& temporary) {
      return std::none_of(node + 1, order.end(),
                          [&](const ggml_tensor* later) { return reads(later, temporary.first); });
    });
  }
  nodes_.insert(nodes_.end(), order.begin(), order.end());
}

void Graph::on_device(const auto& call) {
  try {
    if (loss_.empty()) return call();
  } catch (const std::exception& error) {
    loss_ = std::string("the device was lost or failed, and Stillframe must be restarted: ") +
            error.what();
  }
  throw std::runtime_error(loss_);
}

void Graph::compute() {
  inputs_.send();
  const std::size_t tensors =
      std::min((current_context_ + 1) * kContextTensors, (GGML_MAX_SRC + 1) * nodes_.size());
  const ggml_context_ptr room = make_context(0, ggml_graph_overhead_custom(tensors, false));
  ggml_cgraph* const graph = ggml_new_graph_custom(room.get(), tensors, false);
  for (ggml_tensor* node : nodes_) {
    // ggml would print a name for each tensor that has none, which shows in a small model's step.
    ggml_set_name(node, "node");
    for (ggml_tensor* source : node->src) {
      if (source) ggml_set_name(source, "node");
    }
    ggml_build_forward_expand(graph, node);
  }
  const int errors = logged_errors();
  const ggml_status status = ggml_backend_graph_compute(backend_, graph);
  if (status != GGML_STATUS_SUCCESS) throw std::runtime_error(ggml_status_to_string(status));
  // Metal reports a failed graph only in its log, until the next one is run.
  if (logged_errors() != errors) throw std::runtime_error("ggml has logged the cause");
}

void Graph::run() {
  const auto start_afresh = [&] {
    nodes_.clear();
    indices_.clear();
    inputs_.clear();
    for (const ggml_context_ptr& context : contexts_) ggml_reset(context.get());
    current_context_ = 0;
    ++runs_;
  };
  try {
    on_device([&] {
      if (!nodes_.empty()) compute();
    });
  } catch (...) {
    start_afresh();
    throw;
  }
  start_afresh();
}

void Graph::read(const Heap::Block& block, std::size_t offset, std::span<std::byte> out) {
  run();
  const ggml_tensor* const bytes =
      block.hold(ggml_new_tensor_1d(context(), GGML_TYPE_I8, std::ssize(out)), offset);
  on_device([&] { ggml_backend_tensor_get(bytes, out.data(), 0, out.size()); });
}

void Graph::write(ggml_tensor* tensor, std::span<const std::byte> bytes) {
  on_device([&] { ggml_backend_tensor_set(tensor, bytes.data(), 0, bytes.size()); });
}

}  // namespace stillframe::ggml
