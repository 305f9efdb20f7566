#pragma once

#include <memory>

#include "platform/cpu/instruction_set.h"
#include "platform/platform.h"

namespace stillframe {

struct CpuOptions {
  int threads;
  bool int8;  ///< Otherwise everything is float32.
  /// Its limit on the float kernels holds for the whole process.
  cpu::InstructionSet instructions = cpu::choose_instruction_set();
};

/// The tuned CPU path. Its tensors must not outlive it.
std::unique_ptr<Platform> make_cpu_platform(const CpuOptions& options);

}  // namespace stillframe
