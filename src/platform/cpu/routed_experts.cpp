#include "platform/cpu/routed_experts.h"

#include <cmath>
#include <utility>

#include "platform/cpu/logit_kernels.h"
#include "platform/cpu/panel_matrix.h"
#include "platform/cpu/row_kernels.h"

namespace stillframe::cpu {
namespace {

const PanelMatrix& panels_of(const std::unique_ptr<PackedMatrix>& matrix) {
  return static_cast<const PanelMatrix&>(*matrix);
}

int visits_of_a_row(const HostExperts& experts, int top_k) {
  return top_k + (experts.has_shared() ? 1 : 0);
}

/// An expert's scratch: two tensors of hidden activations, and the room of its matrix products.
struct Scratch {
  std::size_t hidden_bytes;
  std::size_t product_bytes;

  Scratch(const Expert& expert, int rows)
      : hidden_bytes(round_up(sizeof(float) * rows * panels_of(expert.up).outputs(), kCacheLine)),
        product_bytes(round_up(std::max({panels_of(expert.up).scratch_bytes(rows),
                                         panels_of(expert.gate).scratch_bytes(rows),
                                         panels_of(expert.down).scratch_bytes(rows)}),
                               kCacheLine)) {}

  std::size_t bytes() const { return 2 * hidden_bytes + product_bytes; }
};

/// Replaces `rows` with the expert's outputs for them.
void run_expert(const Expert& expert, Activation activation, const Tensor& rows,
                const std::shared_ptr<void>& memory, std::size_t offset, const Threads& threads) {
  const Scratch scratch(expert, rows.rows());
  std::byte* const start = static_cast<std::byte*>(memory.get()) + offset;
  const int width = panels_of(expert.up).outputs();
  const Tensor up({memory, start}, rows.rows(), width);
  const Tensor hidden({memory, start + scratch.hidden_bytes}, rows.rows(), width);
  void* const room = start + 2 * scratch.hidden_bytes;
  panels_of(expert.up).multiply(rows, {}, up, threads, room);
  panels_of(expert.gate)
      .multiply(rows, {.activation = activation, .gate = up}, hidden, threads, room);
  panels_of(expert.down).multiply(hidden, {}, rows, threads, room);
}

}  // namespace

void RoutedExperts::run(const Tensor& x, const Tensor& logits, const HostExperts& experts,
                        const ExpertOptions& options, const Tensor& y) {
  expect(logits.columns() == std::ssize(experts.all), "a logit for each expert");
  route(logits, experts, options.top_k);
  const std::shared_ptr<void> scratch = pool_.take(group_by_expert(experts.all));
  const int each = visits_of_a_row(experts, options.top_k);
  const auto visits_of = [&](int row) { return std::span(visits_).subspan(row * each, each); };

  const Tensor grouped(pool_.take(sizeof(float) * visits_.size() * x.columns()), x.rows() * each,
                       x.columns());
  threads_.for_each_row(x.rows(), [&](int row) {
    for (const Visit& visit : visits_of(row)) {
      std::ranges::copy(host_span(x, row), host_row(grouped, visit.place));
    }
  });
  threads_.run(static_cast<int>(groups_.size()), [&](int index) {
    const Group& group = groups_[index];
    run_expert(experts.all[group.expert], options.activation,
               grouped.slice_rows(group.first_place, group.rows), scratch, group.scratch_offset,
               threads_);
  });
  threads_.for_each_row(x.rows(), [&](int row) {
    float* const sums = host_row(y, row);
    std::fill_n(sums, y.columns(), 0.0F);
    for (const auto [expert, weight, place] : visits_of(row)) {
      add_scaled_row(host_span(grouped, place), weight * experts.all[expert].scale, sums);
    }
    if (options.residual) add_scaled_row(host_span(options.residual, row), 1, sums);
  });
}

void RoutedExperts::route(const Tensor& logits, const HostExperts& experts, int top_k) {
  const int routed = experts.routed;
  const int each = visits_of_a_row(experts, top_k);
  visits_.resize(static_cast<std::size_t>(logits.rows()) * each);
  threads_.for_each_row(logits.rows(), [&](int row) {
    const std::span<const float> values = host_span(logits, row);
    TokenLogit room[kMaxTopLogits];
    const std::span top(room, top_k);
    // A row that has overflowed has no order. It stays NaN, and fails only its own request.
    if (!std::isfinite(top_logits(values.first(routed), top))) {
      std::ranges::fill(top, TokenLogit{0, NAN});
    }
    float total = 0;
    for (const auto [expert, logit] : top) total += std::exp(logit - top.front().logit);
    Visit* visit = &visits_[row * each];
    for (const auto [expert, logit] : top) {
      *visit++ = {expert, std::exp(logit - top.front().logit) / total};
    }
    if (experts.has_shared()) *visit = {routed, 1 / (1 + std::exp(-values[routed]))};
  });
}

std::size_t RoutedExperts::group_by_expert(std::span<const Expert> experts) {
  next_places_.assign(experts.size(), 0);
  for (const Visit& visit : visits_) ++next_places_[visit.expert];
  groups_.clear();
  int place = 0;
  std::size_t scratch_bytes = 0;
  for (int expert = 0; expert < std::ssize(experts); ++expert) {
    const int rows = std::exchange(next_places_[expert], place);
    if (rows == 0) continue;
    groups_.push_back({expert, place, rows, scratch_bytes});
    place += rows;
    scratch_bytes += Scratch(experts[expert], rows).bytes();
  }
  for (Visit& visit : visits_) visit.place = next_places_[visit.expert]++;
  return scratch_bytes;
}

}  // namespace stillframe::cpu
