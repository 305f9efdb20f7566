// cuBLASLt is column-major, so it sees each of our matrices transposed, and is asked for
// out' = weights x' + residual'. It adds one bias value to each row of out', which is what we want.

#include "cublas.h"

namespace stillframe::cuda {
namespace {

constexpr std::uint64_t kWorkspaceBytes = 32 << 20;  // As NVIDIA advises for Hopper.
constexpr std::size_t kMaxPlans = 4096;              // Each number of rows has its own.

void check_cublas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuBLASLt could not ") + action + ": " +
                           cublasLtGetStatusString(status));
}

template <class T>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, T value) {
  check_cublas(cublasLtMatmulDescSetAttribute(operation, attribute,
                                              static_cast<const void*>(&value), sizeof(T)),
               "describe a product");
}

template <class T>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute,
         T value) {
  check_cublas(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(T)),
               "take a preference");
}

cublasLtEpilogue_t library_epilogue(const Epilogue& epilogue) {
  if (epilogue.activation == STILLFRAME_GELU_TANH) {
    return epilogue.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  }
  return epilogue.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

}  // namespace

Cublas::Cublas(Context& context)
    : stream_(context.stream.get()), workspace_(context.pool.take_outright(kWorkspaceBytes)) {
  cublasLtHandle_t library = nullptr;
  check_cublas(cublasLtCreate(&library), "start");
  library_.reset(library);

  cublasLtMatmulPreference_t preference = nullptr;
  check_cublas(cublasLtMatmulPreferenceCreate(&preference), "take a preference");
  preference_.reset(preference);
  set<std::uint64_t>(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
  // The other split-K reduction schemes round each partial sum to bfloat16.
  set<std::uint32_t>(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                     CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  for (const auto operand :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    set<std::uint32_t>(preference, operand, kVectorBytes);
  }
}

bool Cublas::can_fuse(const Epilogue& epilogue) {
  if (epilogue.gate || !epilogue.bias.is_aligned() || !epilogue.residual.is_aligned()) return false;
  // cuBLASLt's GELU is the tanh approximation, and it is applied after the residual is added.
  return epilogue.activation == STILLFRAME_NO_ACTIVATION ||
         (epilogue.activation == STILLFRAME_GELU_TANH && !epilogue.residual);
}

void Cublas::multiply(View out, View x, View weights, const Epilogue& epilogue) {
  const View addend = epilogue.residual ? epilogue.residual : out;
  const Problem problem{.rows = out.rows,
                        .inputs = x.columns,
                        .outputs = out.columns,
                        .x_stride = x.stride,
                        .weights_stride = weights.stride,
                        .addend_stride = addend.stride,
                        .out_stride = out.stride,
                        .epilogue = library_epilogue(epilogue)};
  auto found = plans_.find(problem);
  if (found == plans_.end()) {
    if (plans_.size() == kMaxPlans) plans_.clear();
    found = plans_.emplace(problem, make_plan(problem, static_cast<bool>(epilogue.bias))).first;
  }
  const Plan& plan = found->second;

  if (epilogue.bias) {
    set<const void*>(plan.operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, epilogue.bias.data);
  }
  const float alpha = 1;
  const float beta = epilogue.residual ? 1 : 0;  // At zero, the addend is not read.
  check_cublas(
      cublasLtMatmul(library_.get(), plan.operation.get(), &alpha, weights.data, plan.weights.get(),
                     x.data, plan.x.get(), &beta, addend.data, plan.addend.get(), out.data,
                     plan.out.get(), &plan.algorithm, workspace_.get(), kWorkspaceBytes, stream_),
      "multiply");
}

Cublas::Layout Cublas::describe(int rows, int columns, std::int64_t stride) {
  cublasLtMatrixLayout_t layout = nullptr;
  check_cublas(cublasLtMatrixLayoutCreate(&layout, CUDA_R_16BF, columns, rows, stride),
               "describe a matrix");
  return Layout(layout);
}

Cublas::Plan Cublas::make_plan(const Problem& problem, bool has_bias) const {
  Plan plan{.operation = {},
            .weights = describe(problem.outputs, problem.inputs, problem.weights_stride),
            .x = describe(problem.rows, problem.inputs, problem.x_stride),
            .addend = describe(problem.rows, problem.outputs, problem.addend_stride),
            .out = describe(problem.rows, problem.outputs, problem.out_stride)};
  cublasLtMatmulDesc_t operation = nullptr;
  check_cublas(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F),
               "describe a product");
  plan.operation.reset(operation);
  set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
  if (has_bias) {
    // The heuristic takes the bias's alignment from this pointer, and never dereferences it.
    set<const void*>(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                     static_cast<const std::byte*>(workspace_.get()) + kVectorBytes);
  }

  cublasLtMatmulHeuristicResult_t best{};
  int count = 0;
  check_cublas(cublasLtMatmulAlgoGetHeuristic(library_.get(), operation, plan.weights.get(),
                                              plan.x.get(), plan.addend.get(), plan.out.get(),
                                              preference_.get(), 1, &best, &count),
               "choose a kernel");
  check_cublas(count == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : best.state, "choose a kernel");
  plan.algorithm = best.algo;
  return plan;
}

}  // namespace stillframe::cuda
