#pragma once

#include <cublasLt.h>

#include <compare>
#include <map>

#include "context.h"

namespace stillframe::cuda {

/// Matrix products by cuBLASLt, accumulated in float32.
class Cublas {
 public:
  explicit Cublas(Context& context);

  /// Whether cuBLASLt can apply this epilogue within `multiply`.
  static bool can_fuse(const Epilogue& epilogue);

  /// out = epilogue(x weights'). All are aligned; weights beyond out's columns are ignored.
  void multiply(View out, View x, View weights, const Epilogue& epilogue);

 private:
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  struct Problem {
    int rows;
    int inputs;
    int outputs;
    std::int64_t x_stride;
    std::int64_t weights_stride;
    std::int64_t addend_stride;
    std::int64_t out_stride;
    cublasLtEpilogue_t epilogue;

    auto operator<=>(const Problem&) const = default;
  };

  struct Plan {
    Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
    Layout weights;
    Layout x;
    Layout addend;
    Layout out;
    cublasLtMatmulAlgo_t algorithm{};
  };

  static Layout describe(int rows, int columns, std::int64_t stride);
  Plan make_plan(const Problem& problem, bool has_bias) const;

  cudaStream_t stream_;
  Owned<cublasLtHandle_t, cublasLtDestroy> library_;
  Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference_;
  CardMemory workspace_;
  std::map<Problem, Plan> plans_;
};

}  // namespace stillframe::cuda
