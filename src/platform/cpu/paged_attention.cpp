#include "platform/cpu/paged_attention.h"

#include <algorithm>
#include <cmath>

#include "platform/cpu/attention_kernel.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

/// Some queries of one sequence that share a KV head. Queries are numbered by token and then by
/// query head, so that even one token's grouped queries read their keys together.
struct Task {
  const AttentionSequence* sequence;
  int first_row;  ///< Of the sequence, in the batch.
  int key_head = 0;
  int first_query;
  int count;
  /// Split-KV, as in flash-decoding: a decoded token has too few queries to keep many threads busy,
  /// so its keys are cut into spans, each with a task of its own. The cuts depend on neither the
  /// threads, nor the batch, nor a draft that follows the token, and so the result does not either.
  int span = 0;
  int spans;
};

int count_spans(const AttentionSequence& sequence, int row, const KvShape& shape) {
  constexpr int kShortestSpan = 256;
  constexpr int kMostSpans = 32;
  // In a vision encoder, a lone query is only the end of a block of rows. It must get the same
  // result there as in any other block.
  const bool is_decoded = sequence.visible.size() == 1 || sequence.has_draft;
  if (!is_decoded || shape.precision == Precision::kCoarse) return 1;
  const auto [first, last] = sequence.visible[row];
  return std::clamp((last + 1 - first) / kShortestSpan, 1, kMostSpans);
}

/// The keys of one span. Spans are cut at page boundaries.
KeyRange span_of(KeyRange keys, int span, int spans) {
  const auto cut = [&](std::int64_t index) {
    const auto key = static_cast<int>(keys.first + (keys.last + 1 - keys.first) * index / spans);
    return index == 0 || index == spans ? key : key - key % kPageSize;
  };
  return {cut(span), cut(span + 1) - 1};
}

/// One call of `paged_attention`.
class Attention {
 public:
  Attention(const Tensor& queries, const PagedStore& store, float scale, const Tensor& out)
      : queries_(queries),
        store_(store),
        scale_(scale),
        out_(out),
        head_size_(store.shape().head_size),
        heads_per_key_(queries.columns() / (store.shape().heads * head_size_)) {}

  template <class Visit>
  void for_each_task(std::span<const AttentionSequence> sequences, const Visit& visit) const {
    int first_row = 0;
    for (const AttentionSequence& sequence : sequences) {
      const int rows = static_cast<int>(sequence.visible.size());
      for (int row = 0, end = 0; row < rows; row = end) {
        const int spans = count_spans(sequence, row, store_.shape());
        while (end < rows && count_spans(sequence, end, store_.shape()) == spans) ++end;
        const Task all{.sequence = &sequence,
                       .first_row = first_row,
                       .first_query = row * heads_per_key_,
                       .count = (end - row) * heads_per_key_,
                       .spans = spans};
        split(all, visit);
      }
      first_row += rows;
    }
    expect(first_row == queries_.rows(), "a key range for each query");
  }

  /// The size of a span's partial result: for each query, its output and its log-sum-exp.
  std::ptrdiff_t partial_floats(const Task& task) const { return task.count * (head_size_ + 1); }

  void run(const Task& task, float* partial) const {
    Query block[kMaxQueries];
    for (int i = 0; i < task.count; ++i) {
      const KeyRange visible = task.sequence->visible[(task.first_query + i) / heads_per_key_];
      block[i] = {place_in(queries_, task, i), visible, place_in(out_, task, i), nullptr};
      if (task.spans == 1) continue;
      block[i].visible = span_of(visible, task.span, task.spans);
      block[i].out = partial + i * (head_size_ + 1);
      block[i].log2_sum_exp = block[i].out + head_size_;
    }
    attend_block({.queries = std::span(block, task.count),
                  .store = store_,
                  .head = task.key_head,
                  .pages = task.sequence->pages,
                  .scale = scale_});
  }

  /// Merges the partial results of the task's spans, which lie `stride` apart.
  void join(const Task& task, const float* partials, std::ptrdiff_t stride) const {
    for (int i = 0; i < task.count; ++i) {
      const auto of_span = [&](int span) {
        return partials + span * stride + i * (head_size_ + 1);
      };
      float highest = of_span(0)[head_size_];
      for (int s = 1; s < task.spans; ++s) highest = std::max(highest, of_span(s)[head_size_]);
      float* const out = place_in(out_, task, i);
      std::fill_n(out, head_size_, 0.0F);
      float total = 0;
      for (int s = 0; s < task.spans; ++s) {
        const float* const part = of_span(s);
        const float weight = std::exp2(part[head_size_] - highest);
        for (int j = 0; j < head_size_; ++j) out[j] += weight * part[j];
        total += weight;
      }
      for (int j = 0; j < head_size_; ++j) out[j] /= total;
    }
  }

 private:
  /// Visits a task for each KV head, each block of these queries and each span.
  template <class Visit>
  void split(const Task& all, const Visit& visit) const {
    const int end = all.first_query + all.count;
    Task task = all;
    for (task.key_head = 0; task.key_head < store_.shape().heads; ++task.key_head) {
      for (task.first_query = all.first_query; task.first_query < end;
           task.first_query += kMaxQueries) {
        task.count = std::min(kMaxQueries, end - task.first_query);
        for (task.span = 0; task.span < task.spans; ++task.span) visit(task);
      }
    }
  }

  float* place_in(const Tensor& tensor, const Task& task, int query) const {
    const auto [token, own_head] = std::div(task.first_query + query, heads_per_key_);
    return host_row(tensor, task.first_row + token) +
           (task.key_head * heads_per_key_ + own_head) * head_size_;
  }

  const Tensor& queries_;
  const PagedStore& store_;
  float scale_;
  const Tensor& out_;
  int head_size_;
  int heads_per_key_;
};

}  // namespace

void paged_attention(const Tensor& queries, const PagedStore& store,
                     std::span<const AttentionSequence> sequences, float scale, const Tensor& out,
                     const Threads& threads, BufferPool& pool) {
  const Attention attention(queries, store, scale, out);
  int count = 0;
  int split_count = 0;
  std::ptrdiff_t floats = 0;  // From one partial result to the next.
  attention.for_each_task(sequences, [&](const Task& task) {
    ++count;
    if (task.spans == 1) return;
    ++split_count;
    floats = std::max(floats, attention.partial_floats(task));
  });

  // The tasks with spans come first, so that each one's index is also that of its partial result.
  const auto scratch = pool.take(count * sizeof(Task) + split_count * floats * sizeof(float));
  auto* const tasks = static_cast<Task*>(scratch.get());
  auto* const partials = reinterpret_cast<float*>(tasks + count);
  Task* next[] = {tasks, tasks + split_count};
  attention.for_each_task(sequences, [&](const Task& task) { *next[task.spans == 1]++ = task; });

  threads.run(count, [&](int i) {
    attention.run(tasks[i], i < split_count ? partials + i * floats : nullptr);
  });
  for (int i = 0; i < split_count; i += tasks[i].spans) {
    attention.join(tasks[i], partials + i * floats, floats);
  }
}

}  // namespace stillframe::cpu
