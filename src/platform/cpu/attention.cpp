#include "platform/cpu/attention.h"

#include <algorithm>

#include "platform/cpu/attention_kernel.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

/// Some queries of one sequence that share a key head. They are counted token by token and then by
/// query head, so that even a single token's queries read their keys together.
struct Task {
  const AttentionSequence* sequence;
  int first_row;  ///< Of the sequence, in the batch.
  int key_head;
  int first_query;
  int count;
};

}  // namespace

void attend(const Tensor& queries, const PagedStore& store,
            std::span<const AttentionSequence> sequences, float scale, const Tensor& out,
            const Threads& threads) {
  const KvShape& shape = store.shape();
  const int heads_per_key = queries.columns() / (shape.heads * shape.head_size);

  std::vector<Task> tasks;
  int first_row = 0;
  double task_ops = 1;
  for (const AttentionSequence& sequence : sequences) {
    const int rows = static_cast<int>(sequence.visible.size());
    const int total = rows * heads_per_key;
    for (int head = 0; head < shape.heads; ++head) {
      for (int first = 0; first < total; first += kMaxQueries) {
        tasks.push_back({&sequence, first_row, head, first, std::min(kMaxQueries, total - first)});
      }
    }
    first_row += rows;
    if (rows == 0) continue;
    const auto [first_key, last_key] = sequence.visible.back();
    const double keys = last_key - first_key + 1;
    task_ops = std::max(task_ops, 4 * keys * shape.head_size * std::min(kMaxQueries, total));
  }
  expect(first_row == queries.rows(), "a key range for each query");

  threads.run_in_waves(static_cast<int>(tasks.size()), task_ops, [&](int index) {
    const Task& task = tasks[index];
    Query block[kMaxQueries];
    for (int i = 0; i < task.count; ++i) {
      const int token = (task.first_query + i) / heads_per_key;
      const int head = task.key_head * heads_per_key + (task.first_query + i) % heads_per_key;
      block[i] = {.vector = host_row(queries, task.first_row + token) + head * shape.head_size,
                  .visible = task.sequence->visible[token],
                  .out = host_row(out, task.first_row + token) + head * shape.head_size};
    }
    attend_block({.queries = std::span(block, task.count),
                  .store = store,
                  .head = task.key_head,
                  .pages = task.sequence->pages,
                  .scale = scale});
  });
}

}  // namespace stillframe::cpu
