#pragma once

#include <memory>

#include "platform/cpu/instruction_set.h"
#include "platform/platform.h"

namespace stillframe {

struct CpuOptions {
  int threads;
  bool int8;  ///< Otherwise everything is float32.
  /// Highway's dispatch is global, so this limits the float kernels of the whole process.
  cpu::InstructionSet instructions = cpu::choose_instruction_set();
};

/// The optimised CPU back end. Its float kernels are written once with Highway, which compiles them
/// for each instruction set. With `int8`, linear layers are W8A8 (int8/int8_matrix.h) or W4A8
/// (int8/int4_matrix.h), the KV cache is float16, and a vision encoder's attention is int8 too
/// (int8/attention.h). An MLP over many rows is fused (int8/fused_mlp.h).
///
/// A decode step allocates no memory, and its threads meet at six barriers in a layer: one after
/// each matrix product, and one after attention. Tensors must not outlive the platform.
std::unique_ptr<Platform> make_cpu_platform(const CpuOptions& options);

}  // namespace stillframe
