#include "../common.cuh"
#include <common.cuh>

#define SCALE(name, T)                                                         \
  extern "C" __global__ void name(float *x) {                                  \
    x[threadIdx.x] = scaled(T(x[threadIdx.x]));                                \
  }
SCALE(scale_f16, __half)
SCALE(scale_u8, uint8_t)

extern "C" __global__ void broken(float *x) { *x = undeclared; }
