// Checks a plugin where Stillframe itself cannot be installed: gpu_check PLUGIN [--tiny]
//
// It runs the conformance suite, holds a tiny Qwen2.5-VL against the reference, and then times
// Qwen2.5-VL-7B's shapes, or with --tiny the tiny ones. It fails on a wrong result, not on a time.

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/stopwatch.h"
#include "dummy_qwen.h"
#include "platform/reference/reference_platform.h"
#include "plugin/caution.h"
#include "plugin/platform.h"

namespace stillframe {
namespace {

/// Of the first token, and of the three after it.
std::vector<float> tiny_logits(Platform& platform, bool reuses) {
  DummyQwen model(tiny_shapes(), platform);
  std::vector<float> logits = platform.download(model.start(reuses));
  for (const TokenId token : {5, 200, 17}) {
    std::ranges::copy(platform.download(model.feed(token)), std::back_inserter(logits));
  }
  return logits;
}

ConformanceResult check_tiny_model(Platform& platform, bool reuses) {
  const std::vector<float> actual = tiny_logits(platform, reuses);
  const std::vector<float> expected = tiny_logits(*make_reference_platform(), reuses);
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    errors += std::pow(actual.at(i) - expected[i], 2);
    squares += std::pow(expected[i], 2);
  }
  return {.name = reuses ? "a tiny Qwen2.5-VL, with reuse" : "a tiny Qwen2.5-VL",
          .error = std::sqrt(errors / squares),
          .tolerance = platform.dtype() == DType::kFloat32 ? 1e-4 : 0.03};
}

/// In bytes a second, as the first card's clock and bus give it. Nothing without NVIDIA's driver.
std::optional<double> nominal_bandwidth() {
  constexpr int kMemoryKilohertz = 36;  // These two are CUdevice_attribute.
  constexpr int kBusBits = 37;
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (!driver) return std::nullopt;
  const auto get = reinterpret_cast<int (*)(int*, int, int)>(dlsym(driver, "cuDeviceGetAttribute"));
  int kilohertz = 0;
  int bits = 0;
  if (get(&kilohertz, kMemoryKilohertz, 0) || get(&bits, kBusBits, 0)) return std::nullopt;
  return 2 * 1e3 * kilohertz * bits / 8;  // Two transfers to a cycle.
}

/// After one run to warm up.
template <class Run>
double median_seconds(int runs, const Run& run) {
  run();
  std::vector<double> times(runs);
  for (double& time : times) {
    const Stopwatch stopwatch;
    run();
    time = std::chrono::duration<double>(stopwatch.elapsed()).count();
  }
  std::ranges::sort(times);
  return times[runs / 2];
}

void time_model(const QwenShapes& shapes, Platform& platform) {
  DummyQwen model(shapes, platform);
  platform.limit_workspace(std::int64_t{1} << 30);  // As the engine would: freed memory is kept.
  TokenLogit likeliest{};
  const auto choose = [&](const Tensor& logits) {
    float log_sum_exp = 0;
    platform.top_logits(logits, {&likeliest, 1}, {&log_sum_exp, 1});
    if (!std::isfinite(log_sum_exp)) fail("the logits are not finite");
  };
  const double first_token = median_seconds(5, [&] { choose(model.start(false)); });
  fmt::print("first token: {:.4f} s for {} frames of {}x{} and {} tokens\n", first_token,
             shapes.frames, shapes.frame.width, shapes.frame.height, model.length());

  const double step =
      median_seconds(DummyQwen::kLongestAnswer - 1, [&] { choose(model.feed(likeliest.token)); });
  const double rate = static_cast<double>(model.bytes_per_token()) / step;
  fmt::print("generation: {:.1f} tokens/s, reading {:.1f} GB/s\n", 1 / step, rate / 1e9);
  if (const auto bandwidth = nominal_bandwidth()) {
    fmt::print("that is {:.0f}% of the card's {:.0f} GB/s\n", 100 * rate / *bandwidth,
               *bandwidth / 1e9);
  }
}

void check(const std::filesystem::path& file, const QwenShapes& timed_shapes) {
  const plugin::Plugin plugin = plugin::load(file);
  if (const auto absence = plugin::find_absence(plugin)) fail("{}: {}", plugin.name, *absence);
  const auto threads = static_cast<int>(std::thread::hardware_concurrency());
  const auto device = std::make_shared<const plugin::Device>(
      plugin, StillframeOpenOptions{sizeof(StillframeOpenOptions), threads, 0});
  const auto platform = plugin::make_platform(
      device, [](const std::string& line) { fmt::print("warning: {}\n", line); });
  fmt::print("{}\n", platform->description());

  std::vector<ConformanceResult> results = check_conformance(*platform, platform->dtype());
  std::ranges::move(plugin::check_caution(*device), std::back_inserter(results));
  const auto report = [&] {
    for (const ConformanceResult& result : results) fmt::print("{}\n", result.line());
    const auto failures = std::ranges::count(results, false, &ConformanceResult::passed);
    if (failures > 0) fail("{}: failed {} checks", plugin.name, failures);
  };
  report();
  results = {check_tiny_model(*platform, false), check_tiny_model(*platform, true)};
  report();
  time_model(timed_shapes, *platform);
}

}  // namespace
}  // namespace stillframe

int main(int argc, char** argv) try {
  using namespace stillframe;
  const bool is_tiny = argc == 3 && argv[2] == std::string_view("--tiny");
  if (argc != 2 && !is_tiny) fail("usage: gpu_check PLUGIN [--tiny]");
  check(argv[1], is_tiny ? tiny_shapes() : published_shapes());
} catch (const std::exception& error) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
