#include "common.cuh"
#include <cuda_runtime.h>
#include <vector>

__constant__ float offset;

template <class T> __global__ void kernel(T *x) {
  x[threadIdx.x] = scaled(x[threadIdx.x]) + offset;
}

extern "C" void scale_and_shift(float *x, unsigned threads, float shift,
                                cudaStream_t stream) {
  std::vector<float> host{shift};
  cudaMemcpyToSymbol(offset, host.data(), sizeof shift);
  kernel<<<1, threads, 0, stream>>>(x);
}
