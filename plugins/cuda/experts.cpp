#include "experts.h"

namespace stillframe::cuda {

void routed_experts(Context& context, RoutedExperts work) {
  const int rows = work.x.rows;
  const int experts = work.logits.columns;
  const int visits = rows * work.top_k;
  const auto words = [&](std::int64_t count) { return context.pool.take(4 * count); };
  const Pool::Lease chosen = words(visits);
  const Pool::Lease weights = words(visits);
  const Pool::Lease counts = words(experts);
  const Pool::Lease lists = words(std::int64_t{experts} * rows);
  const Routes routes{
      rows,           experts, work.top_k, chosen.as<int>(), weights.as<float>(), counts.as<int>(),
      lists.as<int>()};
  choose_experts(context.queue, routes, work.logits, work.scales);
  list_visits(context.queue, routes);

  const auto multiply = [&](View x, const WeightsView& stack, int outputs,
                            const Epilogue& epilogue) {
    const Context::Scratch aligned_x = context.aligned(x);
    Context::Scratch out = context.scratch(visits, outputs);
    multiply_experts(context.queue, routes, {out.view, aligned_x.view, stack, epilogue});
    return out;
  };
  const Context::Scratch up = multiply(work.x, work.up, work.hidden, {});
  const Context::Scratch hidden =
      multiply(work.x, work.gate, work.hidden, {.activation = work.activation, .gate = up.view});
  const Context::Scratch results = multiply(hidden.view, work.down, work.x.columns, {});
  work.mixture.results = results.view;
  mix_experts(context.queue, routes, work.mixture);
}

}  // namespace stillframe::cuda
