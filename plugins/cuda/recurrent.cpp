#include "recurrent.h"

#include <vector>

namespace stillframe::cuda {

std::int64_t StateStore::bytes(const StillframeStateShape& shape) {
  return std::int64_t{sizeof(float)} * shape.slots * StateView{nullptr, shape}.slot_floats();
}

StateStore StateStore::make(Context& context, const StillframeStateShape& shape) {
  CardMemory memory = context.pool.take_outright(bytes(shape));
  auto* const slots = static_cast<float*>(memory.get());
  return {std::move(memory), {slots, shape}};
}

void run_recurrent(Context& context, void (*rule)(Queue, const Scan&), Scan work,
                   std::span<const StillframeScanSequence> sequences) {
  std::vector<ScanRun> runs;
  int first_row = 0;
  for (const auto [rows, from, to] : sequences) {
    runs.push_back({first_row, rows, from, to});
    first_row += rows;
  }
  const Pool::Lease sent = context.send(std::span<const ScanRun>(runs));
  const Pool::Lease mixed =
      context.pool.take(std::int64_t{sizeof(float)} * work.x.rows * work.state.channels());
  work.runs = sent.as<ScanRun>();
  work.run_count = static_cast<int>(runs.size());
  work.mixed = mixed.as<float>();
  convolve(context.queue, work);
  rule(context.queue, work);
}

}  // namespace stillframe::cuda
