#include "platform/cpu/instruction_set.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <cstdlib>

#include "base/error.h"
#include "base/os/machine.h"

namespace stillframe::cpu {

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets;
  // Highway gives better targets lower bits, so target - 1 is the set of all that are better.
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni")) sets.push_back({"avx512-vnni", &avx512_vnni_kernel, 0});
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avxvnni")) {
      sets.push_back({"avx-vnni", &avx_vnni_kernel, HWY_AVX2 - 1});
    }
    if (__builtin_cpu_supports("avx512bw")) sets.push_back({"avx512", &avx512_kernel, 0});
    sets.push_back({"avx2", &avx2_kernel, HWY_AVX2 - 1});
  }
#elif defined(__aarch64__)
  const ArmFeatures features = arm_features();
  if (features.i8mm) sets.push_back({"i8mm", &i8mm_kernel, 0});
  if (features.dotprod) sets.push_back({"dotprod", &dotprod_kernel, 0});
  sets.push_back({"neon", &neon_kernel, 0});
#endif
  sets.push_back({"portable", &portable_kernel, HWY_STATIC_TARGET - 1});
  return sets;
}

bool prefers_interleaved_pages() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

InstructionSet choose_instruction_set() {
  const char* wanted = std::getenv("STILLFRAME_CPU_ISA");
  std::vector<std::string_view> names;
  for (const InstructionSet& set : supported_instruction_sets()) {
    if (wanted == nullptr || *wanted == '\0' || set.name == wanted) return set;
    names.push_back(set.name);
  }
  fail("STILLFRAME_CPU_ISA: this processor runs {}, not '{}'", fmt::join(names, ", "), wanted);
}

}  // namespace stillframe::cpu
