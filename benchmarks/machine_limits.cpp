// The most that this machine's threads can do in a second, as JSON: multiply-adds with every
// operand in a register, and bytes read from memory. A multiply-add is two operations. A rate is
// the best of many short trials, since noise can only lower it.

#include <fmt/format.h>
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>
#include <system_error>
#include <vector>

namespace {

constexpr int kTrials = 12;
constexpr std::int64_t kRounds = 1 << 20;
constexpr std::size_t kBytes = std::size_t{1} << 30;  // Far more than a cache holds.

/// The shortest time in which every thread calls work(thread).
template <class Work>
double best_seconds(int threads, int trials, const Work& work) {
  std::vector<double> seconds;
  for (int trial = 0; trial < trials; ++trial) {
    const double start = omp_get_wtime();
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num());
    seconds.push_back(omp_get_wtime() - start);
  }
  return std::ranges::min(seconds);
}

struct Loop {
  std::string_view type;
  std::string_view instructions;
  bool is_supported;
  int products;  ///< For each sum, in each round.
  void (*run)();
};

constexpr int kSums = 12;  // Enough to hide an instruction's latency.

#ifdef __x86_64__

// In assembly, so that no compiler can shorten the loop or spill a sum. `\i` is a sum's register.
#define STILLFRAME_LOOP(step)                                                                    \
  [] {                                                                                           \
    std::int64_t rounds = kRounds;                                                               \
    asm volatile("vzeroall\n .p2align 6\n 1:\n .irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" step          \
                 "\n .endr\n dec %0\n jnz 1b\n vzeroupper"                                       \
                 : "+r"(rounds)                                                                  \
                 :                                                                               \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                \
  }

std::vector<Loop> loops() {
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return {
      {"float32", "vfmadd231ps", avx2, 8,
       STILLFRAME_LOOP("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\i")},
      {"float32", "vfmadd231ps, 512 bits", __builtin_cpu_supports("avx512f") != 0, 16,
       STILLFRAME_LOOP("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\i")},
      {"int8", "vpmaddubsw and vpaddw", avx2, 32,
       STILLFRAME_LOOP(
           "vpmaddubsw %%ymm14, %%ymm15, %%ymm13\n vpaddw %%ymm13, %%ymm\\i, %%ymm\\i")},
      {"int8", "vpmaddubsw and vpaddw, 512 bits", __builtin_cpu_supports("avx512bw") != 0, 64,
       STILLFRAME_LOOP(
           "vpmaddubsw %%zmm14, %%zmm15, %%zmm13\n vpaddw %%zmm13, %%zmm\\i, %%zmm\\i")},
      {"int8", "vpdpbusd", __builtin_cpu_supports("avxvnni") != 0, 32,
       STILLFRAME_LOOP("%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\i")},
      {"int8", "vpdpbusd, 512 bits", __builtin_cpu_supports("avx512vnni") != 0, 64,
       STILLFRAME_LOOP("vpdpbusd %%zmm14, %%zmm15, %%zmm\\i")},
  };
}

#else

std::vector<Loop> loops() { return {}; }

#endif

/// Prints nothing where the processor runs no loop of this type.
void print_arithmetic(std::string_view type, int threads) {
  std::pair<double, std::string_view> best;
  for (const Loop& loop : loops()) {
    if (loop.type != type || !loop.is_supported) continue;
    const double operations = 2.0 * loop.products * kSums * kRounds * threads;
    const double seconds = best_seconds(threads, 16 * kTrials, [&](int) { loop.run(); });
    best = std::max(best, {operations / seconds, loop.instructions});
  }
  if (best.first == 0) return;
  fmt::print(R"("{}": {{"rate": {:.4g}, "method": "{}"}}, )", type, best.first, best.second);
}

struct alignas(64) CacheLine {
  std::uint64_t first_word;
};

/// Reads several runs side by side, since a prefetcher fetches only so far ahead in each. One word
/// brings in its whole line. Unless `ahead` is 0, it prefetches that many lines ahead.
void read_lines(std::span<const CacheLine> lines, std::size_t runs, std::size_t ahead) {
  const std::size_t length = lines.size() / runs;
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < length; ++i) {
    for (std::size_t run = 0; run < runs; ++run) {
      const CacheLine* const line = &lines[run * length + i];
      if (ahead > 0) __builtin_prefetch(line + ahead);
      sum += line->first_word;
    }
  }
  asm volatile("" : : "r"(sum));
}

void print_bandwidth(int threads) {
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  madvise(memory, kBytes, MADV_HUGEPAGE);

  // A multiple of every count of runs. Not a power of two, where runs would share cache sets.
  const std::size_t share = kBytes / sizeof(CacheLine) / threads / 8 * 8 - 8 * 37;
  const auto lines_of = [&](int thread) {
    return std::span(static_cast<CacheLine*>(memory) + thread * share, share);
  };
  // A page that was never written is the kernel's one page of zeros.
  best_seconds(threads, 1, [&](int thread) { std::ranges::fill(lines_of(thread), CacheLine{1}); });

  std::pair<double, int> best;
  for (const int runs : {1, 2, 4, 8}) {
    for (const int ahead : {0, 32}) {
      const double seconds = best_seconds(
          threads, kTrials / 2, [&](int thread) { read_lines(lines_of(thread), runs, ahead); });
      const auto bytes = static_cast<double>(share * sizeof(CacheLine)) * threads;
      best = std::max(best, {bytes / seconds, runs});
    }
  }
  munmap(memory, kBytes);
  fmt::print(R"("memory": {{"rate": {:.4g}, "method": "1 GiB, read in {} places at once"}})",
             best.first, best.second * threads);
}

}  // namespace

int main(int argc, char** argv) try {
  const int threads = argc == 2 ? std::atoi(argv[1]) : 0;
  if (threads < 1) throw std::invalid_argument("usage: machine_limits THREADS");
  fmt::print("{{");
  print_arithmetic("float32", threads);
  print_arithmetic("int8", threads);
  print_bandwidth(threads);
  fmt::print("}}\n");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
