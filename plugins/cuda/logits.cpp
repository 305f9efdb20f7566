#include "logits.h"

#include <cstring>
#include <vector>

namespace stillframe::cuda {

void download_top_logits(Context& context, View logits, std::span<StillframeTokenLogit> top,
                         std::span<float> log_sum_exps) {
  // Both results share a buffer, so that one copy and one wait bring them back.
  std::vector<std::byte> results(top.size_bytes() + log_sum_exps.size_bytes());
  const Pool::Lease memory = context.pool.take(std::ssize(results));
  auto* const top_on_card = memory.as<StillframeTokenLogit>();
  top_logits(context.queue, {.logits = logits,
                             .k = static_cast<int>(top.size()) / logits.rows,
                             .top = top_on_card,
                             .log_sum_exps = reinterpret_cast<float*>(top_on_card + top.size())});
  context.staging.receive(memory.as<void>(), results);
  std::memcpy(top.data(), results.data(), top.size_bytes());
  std::memcpy(log_sum_exps.data(), &results[top.size_bytes()], log_sum_exps.size_bytes());
}

}  // namespace stillframe::cuda
