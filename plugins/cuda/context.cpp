#include "context.h"

namespace stillframe::cuda {

Context::Scratch Context::scratch(int rows, int columns) {
  Pool::Lease memory = pool.take(std::int64_t{sizeof(Bf16)} * rows * columns);
  const View view{memory.as<Bf16>(), columns, rows, columns};
  return {std::move(memory), view};
}

Context::Scratch Context::aligned(View x) {
  if (x.is_aligned()) return {{}, x};
  Scratch copy = scratch(x.rows, round_up(x.columns, kVectorWidth));
  copy_rows(queue, {.to = copy.view, .from = x, .count = x.rows});
  return copy;
}

void Context::upload(View to, const float* values) {
  const std::span source(values, to.count());
  if (!to.has_gaps()) return staging.send(to.data, source);
  const Scratch whole = scratch(to.rows, to.columns);
  staging.send(whole.view.data, source);
  copy_rows(queue, {.to = to, .from = whole.view, .count = to.rows});
}

void Context::download(View from, float* values) {
  const std::span target(values, from.count());
  if (!from.has_gaps()) return staging.receive(from.data, target);
  const Scratch whole = scratch(from.rows, from.columns);
  copy_rows(queue, {.to = whole.view, .from = from, .count = from.rows});
  staging.receive(whole.view.data, target);
}

}  // namespace stillframe::cuda
