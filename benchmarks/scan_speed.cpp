// Times Mamba-2's convolution and scan on the shapes of Nemotron Nano 12B v2, and prints JSON.

#include <algorithm>
#include <string>

#include "base/stopwatch.h"
#include "checkpoint/random_weights.h"
#include "platform/cpu/cpu_platform.h"

namespace stillframe {
namespace {

constexpr int kLayers = 28;
constexpr StateShape kShape{
    .slots = 1, .heads = 128, .head_size = 80, .groups = 8, .state_size = 128, .conv_kernel = 4};

/// The median time of all layers, whose states are too large to stay in any cache.
double seconds_for(Platform& platform, int rows) {
  const auto tensor = [&](int height, int width) {
    return platform.upload(RandomWeights().get("", {height, width}).read_all(), width);
  };
  const ScanWeights weights{tensor(kShape.conv_kernel, kShape.channels()),
                            tensor(1, kShape.channels()), tensor(1, kShape.heads),
                            tensor(1, kShape.heads), tensor(1, kShape.heads)};
  const Tensor x = tensor(rows, kShape.channels() + kShape.heads);
  std::vector<std::unique_ptr<StateStore>> stores(kLayers);
  for (auto& store : stores) store = platform.make_state_store(kShape);

  std::vector<double> times;
  for (int run = 0; run < 9; ++run) {
    const ScanSequence sequence{rows, run == 0 ? ScanSequence::kBlank : 0, 0};
    const Stopwatch stopwatch;
    for (const auto& store : stores) platform.selective_scan(x, weights, *store, {&sequence, 1});
    times.push_back(std::chrono::duration<double>(stopwatch.elapsed()).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void report(int threads) {
  const auto platform = make_cpu_platform({.threads = threads, .int8 = true});
  constexpr int kRows = 512;
  // The least there can be: a multiply-add to write each entry of the state, and one to read it.
  const double operations = 4.0 * kLayers * kRows * kShape.inner_width() * kShape.state_size;
  fmt::print(R"({{"rows": {}, "operations": {}, "prompt_seconds": {}, )", kRows, operations,
             seconds_for(*platform, kRows));
  fmt::print(R"("state_bytes": {}, "step_seconds": {}}})", kLayers * platform->state_bytes(kShape),
             seconds_for(*platform, 1));
}

}  // namespace
}  // namespace stillframe

int main(int argc, char** argv) try {
  if (argc != 2) stillframe::fail("usage: scan_speed THREADS");
  stillframe::report(std::stoi(argv[1]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
