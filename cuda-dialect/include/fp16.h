// cuda_fp16.h.
#pragma once
#define __CUDA_FP16_H__
#define __CUDA_FP16_TYPES_EXIST__

namespace cudarc {
// a * b + c for numbers of 16 bits, as a float that rounds to them correctly.
CUDARC_HOST_FN float fused16(float a, float b, float c) {
  CUDARC_UNFUSED
  float product = a * b, sum = __builtin_fmaf(a, b, c), part = sum - product;
  return to_odd(sum, (product - (sum - part)) + (c - part));
}

struct Binary16 {
  static constexpr int mantissa = 10;
#ifdef __AMDGCN__
  __host__ __device__ static unsigned short code(float x) {
    return bits<unsigned short>(_Float16(x));
  }
  __host__ __device__ static float value(unsigned short code) {
    return bits<_Float16>(code);
  }
  __host__ __device__ static float fma(float a, float b, float c) {
    return __builtin_fmaf16(a, b, c);
  }
#else
  __host__ __device__ static unsigned short code(float x) {
    return x != x ? 0x7fff : encode(exact(x), Round::rn, 16, mantissa);
  }
  __host__ __device__ static float value(unsigned short code) {
    unsigned sign = code >> 15 << 31, rest = (code & 0x7fff) << 13;
    return rest >= 0x1f << 23 ? bits<float>(sign | 0xff << 23 | rest)
                              : bits<float>(sign | rest) * 0x1p112f;
  }
  __host__ __device__ static float fma(float a, float b, float c) {
    return fused16(a, b, c);
  }
#endif
};
} // namespace cudarc

#define CUDARC_FORMAT cudarc::Binary16
#define CUDARC_TYPE(suffix) __half##suffix
#define CUDARC_NAME(prefix, suffix) prefix##half##suffix
#ifdef __CUDA_NO_HALF_CONVERSIONS__
#define CUDARC_NO_CONVERSIONS
#endif
#ifdef __CUDA_NO_HALF_OPERATORS__
#define CUDARC_NO_OPERATORS
#endif
#ifdef __CUDA_NO_HALF2_OPERATORS__
#define CUDARC_NO_PAIR_OPERATORS
#endif
#include "cudarc/float16.h"

using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;
using __nv_half_raw = __half_raw;
using __nv_half2_raw = __half2_raw;

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
