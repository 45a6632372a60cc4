// hipBLASLt's product and transform, on column-major matrices.
#include "case.h"

#include <hipblaslt/hipblaslt.h>

using f16 = _Float16;

template <class T>
constexpr auto TYPE = std::is_same_v<T, f16> ? HIP_R_16F : HIP_R_32F;

template <class T> struct Matrix : Buffer<T> {
  std::vector<T> host = this->download();
  hipblasLtMatrixLayout_t layout;

  Matrix(int rows, int columns) : Buffer<T>(values<T>(rows * columns)) {
    OK(hipblasLtMatrixLayoutCreate(&layout, TYPE<T>, rows, columns, rows));
  }
};

hipblasLtHandle_t handle() {
  static hipblasLtHandle_t it;
  if (!it)
    OK(hipblasLtCreate(&it));
  return it;
}

// Multiplies square matrices by each of the first `count` algorithms.
template <class D, int side, int count> void matmul(hipblasOperation_t on_a) {
  alarm(0); // Loading hipBLASLt's kernels can itself take a minute.
  Matrix<f16> a(side, side), b(side, side);
  Matrix<D> d(side, side);
  std::vector<double> expected(d.len);
  for (int i = 0; i < side; ++i)
    for (int j = 0; j < side; ++j)
      for (int k = 0; k < side; ++k)
        expected[i + j * side] +=
            double(a.host[on_a == HIPBLAS_OP_N ? i + k * side : k + i * side] *
                   b.host[k + j * side]);

  hipblasLtMatmulDesc_t how;
  OK(hipblasLtMatmulDescCreate(&how, HIPBLAS_COMPUTE_32F, HIP_R_32F));
  OK(hipblasLtMatmulDescSetAttribute(how, HIPBLASLT_MATMUL_DESC_TRANSA, &on_a,
                                     sizeof on_a));
  hipblasLtMatmulPreference_t preference;
  OK(hipblasLtMatmulPreferenceCreate(&preference));
  uint64_t limit = 128 << 20;
  OK(hipblasLtMatmulPreferenceSetAttribute(
      preference, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &limit,
      sizeof limit));
  hipblasLtMatmulHeuristicResult_t results[count];
  int found;
  // After a search for one, a search for more offers larger tiles.
  for (int wanted : {1, count})
    OK(hipblasLtMatmulAlgoGetHeuristic(handle(), how, a.layout, b.layout,
                                       d.layout, d.layout, preference, wanted,
                                       results, &found));
  float one = 1, zero = 0;
  for (int i = 0; i < found; ++i) {
    size_t bytes = results[i].workspaceSize;
    OK(hipblasLtMatmul(
        handle(), how, &one, a.data, a.layout, b.data, b.layout, &zero, d.data,
        d.layout, d.data, d.layout, &results[i].algo,
        bytes ? Buffer<char>(bytes).data : nullptr, bytes, nullptr));
    expect(d.download(), expected);
  }
}

void transform() {
  Matrix<float> a(16, 16), c(16, 16);
  hipblasLtMatrixTransformDesc_t how;
  OK(hipblasLtMatrixTransformDescCreate(&how, HIP_R_32F));
  float one = 1, zero = 0;
  OK(hipblasLtMatrixTransform(handle(), how, &one, a.data, a.layout, &zero,
                              nullptr, nullptr, c.data, c.layout, nullptr));
  expect(c.download(), a.host);
}

int main(int argc, char **argv) {
  return run(argc, argv,
             {{"partial_tile", [] { matmul<float, 2, 1>(HIPBLAS_OP_N); }},
              {"later_algorithms", [] { matmul<f16, 16, 3>(HIPBLAS_OP_T); }},
              {"transform", transform}});
}
