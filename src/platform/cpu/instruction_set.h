#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "platform/cpu/int8/kernel.h"

namespace stillframe::cpu {

/// A level of vector instructions that the kernels are built for.
struct InstructionSet {
  std::string_view name;
  const Int8Kernel* int8_kernel;
  std::int64_t targets_above;  ///< Highway's targets that this level rules out.
};

/// The instruction sets that this processor supports, the best first.
std::vector<InstructionSet> supported_instruction_sets();

/// The best one, unless the environment variable STILLFRAME_CPU_ISA names another.
InstructionSet choose_instruction_set();

}  // namespace stillframe::cpu
