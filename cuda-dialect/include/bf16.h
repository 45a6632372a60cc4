// cuda_bf16.h.
#pragma once
#include "cuda_fp16.h"
#define __CUDA_BF16_H__
#define __CUDA_BF16_TYPES_EXIST__

namespace cudarc {
struct Brain16 {
  static constexpr int mantissa = 7;
  __host__ __device__ static unsigned short code(float x) {
    unsigned code = bits<unsigned>(x);
    return x != x ? 0x7fff : (code + 0x7fff + (code >> 16 & 1)) >> 16;
  }
  __host__ __device__ static float value(unsigned short code) {
    return bits<float>(unsigned(code) << 16);
  }
  __host__ __device__ static float fma(float a, float b, float c) {
    return fused16(a, b, c);
  }
};
} // namespace cudarc

#define CUDARC_FORMAT cudarc::Brain16
#define CUDARC_TYPE(suffix) __nv_bfloat16##suffix
#define CUDARC_NAME(prefix, suffix) prefix##bfloat16##suffix
#ifdef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define CUDARC_NO_CONVERSIONS
#endif
#ifdef __CUDA_NO_BFLOAT16_OPERATORS__
#define CUDARC_NO_OPERATORS
#endif
#ifdef __CUDA_NO_BFLOAT162_OPERATORS__
#define CUDARC_NO_PAIR_OPERATORS
#endif
#include "cudarc/float16.h"

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
