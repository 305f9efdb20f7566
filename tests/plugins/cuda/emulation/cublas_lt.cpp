// D = epilogue(alpha op(A) B + beta C), of matrices that lie column by column.

#include <cublasLt.h>

#include <cstring>
#include <numbers>
#include <numeric>
#include <vector>

#include "emulation/bfloat16.h"
#include "emulation/card_memory.h"
#include "emulation/machine.h"

// NOLINTBEGIN(readability-identifier-naming)

struct cublasLtContext {};

struct cublasLtMatrixLayoutOpaque_t {
  std::size_t rows;
  std::size_t columns;
  std::size_t leading;
};

// The members have the types and defaults that the toolkit's header gives to the attributes.
struct cublasLtMatmulDescOpaque_t {
  std::int32_t transpose_a = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct cublasLtMatmulPreferenceOpaque_t {
  std::uint64_t workspace_bytes = 0;
  std::uint32_t reductions = 7;
  std::uint32_t alignments[4] = {256, 256, 256, 256};
};

namespace emulation {
namespace {

using Layout = cublasLtMatrixLayoutOpaque_t;
using Operation = cublasLtMatmulDescOpaque_t;

template <class T>
cublasStatus_t assign(T& attribute, const void* value, std::size_t bytes) {
  require(bytes == sizeof(T), "an attribute of the wrong size");
  std::memcpy(static_cast<void*>(&attribute), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t create(T** object) {
  *object = new T;
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t destroy(T* object) {
  delete object;
  return CUBLAS_STATUS_SUCCESS;
}

void require_shapes(const Operation& operation, const Layout& a, const Layout& b, const Layout& c,
                    const Layout& d) {
  require(operation.transpose_a == CUBLAS_OP_T, "only a transposed A is emulated");
  require(a.columns == d.rows && a.rows == b.rows && b.columns == d.columns && c.rows == d.rows &&
              c.columns == d.columns,
          "a product of shapes that do not fit");
  for (const Layout* layout : {&a, &b, &c, &d}) {
    require(layout->rows % 8 == 0 && layout->leading % 8 == 0,
            "columns that are not multiples of 16 bytes, which is right but slow");
  }
}

struct Operand {
  const void* data;
  Layout layout;

  std::vector<float> column(std::size_t index) const {
    std::vector<std::uint16_t> bits(layout.rows);
    card_memory::read(bits.data(), static_cast<const std::uint16_t*>(data) + index * layout.leading,
                      2 * bits.size());
    std::vector<float> values(bits.size());
    std::ranges::transform(bits, values.begin(), widen);
    return values;
  }
};

float gelu_by_tanh(float x) {
  const float inner = std::sqrt(2 / std::numbers::pi_v<float>) * (x + 0.044715F * x * x * x);
  return x / 2 * (1 + std::tanh(inner));
}

struct Product {
  Operation operation;
  float alpha;
  float beta;
  Operand a;
  Operand b;
  Operand c;
  std::uint16_t* d;
  Layout d_layout;

  void operator()() const {
    const std::size_t rows = d_layout.rows;
    std::vector<std::vector<float>> a_columns(rows);
    for (std::size_t i = 0; i < rows; ++i) a_columns[i] = a.column(i);
    const std::vector<float> zeros(rows);
    const bool has_bias = (operation.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
    const auto bias = has_bias ? Operand{operation.bias, d_layout}.column(0) : zeros;

    std::vector<std::uint16_t> results(rows);
    for (std::size_t j = 0; j < d_layout.columns; ++j) {
      const std::vector<float> b_column = b.column(j);
      const std::vector<float> c_column = beta == 0 ? zeros : c.column(j);
      for (std::size_t i = 0; i < rows; ++i) {
        const float sum =
            std::transform_reduce(b_column.begin(), b_column.end(), a_columns[i].begin(), 0.0F);
        const float value = alpha * sum + beta * c_column[i] + bias[i];
        const bool has_gelu = (operation.epilogue & CUBLASLT_EPILOGUE_GELU) != 0;
        results[i] = narrow(has_gelu ? gelu_by_tanh(value) : value);
      }
      card_memory::write(d + j * d_layout.leading, results.data(), 2 * rows);
    }
  }
};

}  // namespace
}  // namespace emulation

using namespace emulation;

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "success" : "not supported";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* library) { return create(library); }

cublasStatus_t cublasLtDestroy(cublasLtHandle_t library) { return destroy(library); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t columns,
                                          std::int64_t leading) {
  require(type == CUDA_R_16BF, "only bfloat16 matrices are emulated");
  require(leading >= static_cast<std::int64_t>(rows), "a leading dimension shorter than a column");
  *layout = new Layout{rows, columns, static_cast<std::size_t>(leading)};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t /*compute*/, cudaDataType scale) {
  require(scale == CUDA_R_32F, "bfloat16 products take float32 scales");
  return create(operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, std::size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return assign(operation->transpose_a, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation->epilogue, value, bytes);
  return assign(operation->bias, value, bytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy(operation);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, std::size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
    return assign(preference->workspace_bytes, value, bytes);
  }
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
    return assign(preference->reductions, value, bytes);
  }
  const int operand = 1 + attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES;
  return assign(preference->alignments[operand], value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*library*/,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int /*wanted*/,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* count) {
  require_shapes(*operation, *a, *b, *c, *d);
  require(preference->reductions == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
          "a search that allows partial sums in bfloat16");
  ++counts.library_searches;
  cublasLtMatmulAlgo_t& algorithm = results->algo;
  algorithm.workspace_bytes = preference->workspace_bytes;
  std::ranges::copy(preference->alignments, algorithm.alignments);
  algorithm.bias_alignment = std::gcd(reinterpret_cast<std::uintptr_t>(operation->bias), 256U);
  results->state = CUBLAS_STATUS_SUCCESS;
  *count = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*library*/, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t stream) {
  require_shapes(*operation, *a_layout, *b_layout, *c_layout, *d_layout);
  require(c != d || c_layout->leading == d_layout->leading, "C is D, but with another layout");
  const void* const operands[] = {a, b, c, d};
  for (int i = 0; i < 4; ++i) {
    require(is_aligned(operands[i], algorithm->alignments[i]), "a misaligned operand");
  }
  require(is_aligned(operation->bias, algorithm->bias_alignment), "a misaligned bias");
  require(is_aligned(workspace, 256) && workspace_bytes >= algorithm->workspace_bytes &&
              card_memory::size_of(workspace) >= workspace_bytes,
          "a workspace that is misaligned or too small");
  ++counts.library_products;
  enqueue(stream, Product{*operation,
                          *static_cast<const float*>(alpha),
                          *static_cast<const float*>(beta),
                          {a, *a_layout},
                          {b, *b_layout},
                          {c, *c_layout},
                          static_cast<std::uint16_t*>(d),
                          *d_layout});
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-identifier-naming)
