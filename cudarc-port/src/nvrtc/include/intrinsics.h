// The intrinsics that HIP has too, with another meaning.
#pragma once

// HIP's counts are unsigned.
#define __popc(...) int((__popc)(__VA_ARGS__))
#define __popcll(...) int((__popcll)(__VA_ARGS__))
#define __ffs(...) int((__ffs)(__VA_ARGS__))
#define __ffsll(...) int((__ffsll)(__VA_ARGS__))

// HIP's are plain operators, which the compiler may fuse.
#define CUDARC_UNFUSED(name, operation)                                        \
  template <class Type_> __device__ inline Type_ name(Type_ a, Type_ b) {      \
    _Pragma("clang fp contract(off)") return a operation b;                    \
  }
namespace cudarc {
CUDARC_UNFUSED(sum, +)
CUDARC_UNFUSED(difference, -)
CUDARC_UNFUSED(product, *)

// In double, which no option makes approximate.
__device__ inline float quotient(float a, float b) { return double(a) / b; }
__device__ inline double root(float a) { return __builtin_sqrt(double(a)); }
} // namespace cudarc

#define __fadd_rn cudarc::sum<float>
#define __fsub_rn cudarc::difference<float>
#define __fmul_rn cudarc::product<float>
#define __dadd_rn cudarc::sum<double>
#define __dsub_rn cudarc::difference<double>
#define __dmul_rn cudarc::product<double>
#define __fdiv_rn cudarc::quotient
#define __frcp_rn(...) cudarc::quotient(1, __VA_ARGS__)
#define __fsqrt_rn(...) float(cudarc::root(__VA_ARGS__))
#define __frsqrt_rn(...) float(1 / cudarc::root(__VA_ARGS__))
