// The intrinsics of float and double that name their rounding.
#pragma once
#include "cudarc/rounding.h"

namespace cudarc {
template <class Float_>
__device__ inline Float_ multiply_add(Float_ a, Float_ b, Float_ c,
                                      Round mode) {
  if (__builtin_isfinite(a) && __builtin_isfinite(b))
    return __builtin_isfinite(c) ? rounded<Float_>(fused(a, b, c, mode), mode)
                                 : c;
  return a * b + c;
}

// Moves a result that was rounded to nearest, if the true one lies in the
// direction `mode`. The sign of `error` is that of the true one less `near`.
template <class Float_>
__device__ inline Float_ redirect(Float_ near, Exact error, Round mode) {
  bool outward = error.negative == bool(__builtin_signbit(near));
  bool moves =
      mode == Round::rz ? !outward : error.negative == (mode == Round::rd);
  int step = !error.magnitude || !moves ? 0 : outward ? 1 : -1;
  return bits<Float_>(bits<u64>(near) + step);
}

// Both are in double, which no option makes approximate.
template <class Float_>
__device__ inline Float_ quotient(Float_ a, Float_ b, Round mode) {
  Float_ near = double(a) / b;
  if (mode == Round::rn || !b || !__builtin_isfinite(a) ||
      !__builtin_isfinite(b))
    return near;
  if (__builtin_isinf(near))
    return redirect(near, {near > 0, 1, 0}, mode);
  Exact error = fused(-near, b, a, mode);
  error.negative ^= b < 0;
  return redirect(near, error, mode);
}
template <class Float_> __device__ inline Float_ root(Float_ a, Round mode) {
  Float_ near = __builtin_sqrt(double(a));
  if (mode == Round::rn || !__builtin_isfinite(near))
    return near;
  return redirect(near, fused(-near, near, a, mode), mode);
}
} // namespace cudarc

#define CUDARC_NEAREST(name, Float_, operation)                                \
  CUDARC_FN Float_ name##_rn(Float_ a, Float_ b) {                             \
    CUDARC_UNFUSED return a operation b;                                       \
  }
#define CUDARC_SUMS(mode, f, fma, Float_)                                      \
  CUDARC_DEFINE(Float_, fma##_##mode, (Float_ a, Float_ b, Float_ c),          \
                cudarc::multiply_add(a, b, c, cudarc::Round::mode))            \
  CUDARC_DEFINE(Float_, f##add_##mode, (Float_ a, Float_ b),                   \
                fma##_##mode(a, 1, b))                                         \
  CUDARC_DEFINE(Float_, f##sub_##mode, (Float_ a, Float_ b),                   \
                fma##_##mode(a, 1, -b))                                        \
  CUDARC_DEFINE(Float_, f##mul_##mode, (Float_ a, Float_ b),                   \
                a == 0 || b == 0 ? a * b : fma##_##mode(a, b, 0))
#define CUDARC_QUOTIENTS(mode, f, Float_)                                      \
  CUDARC_DEFINE(Float_, f##div_##mode, (Float_ a, Float_ b),                   \
                cudarc::quotient(a, b, cudarc::Round::mode))                   \
  CUDARC_DEFINE(Float_, f##rcp_##mode, (Float_ a), f##div_##mode(1, a))        \
  CUDARC_DEFINE(Float_, f##sqrt_##mode, (Float_ a),                            \
                cudarc::root(a, cudarc::Round::mode))
#define CUDARC_TO_INTEGER(mode, Float_, name, Integer_)                        \
  CUDARC_DEFINE(Integer_, __##Float_##2##name##_##mode, (Float_ x),            \
                cudarc::saturate<Integer_>(x, cudarc::Round::mode))
#define CUDARC_FROM_INTEGER(mode, Float_, name, Integer_)                      \
  CUDARC_DEFINE(                                                               \
      Float_, __##name##2##Float_##_##mode, (Integer_ x),                      \
      cudarc::rounded<Float_>(cudarc::exact_integer(x), cudarc::Round::mode))
#define CUDARC_CONVERSIONS(Float_, name, Integer_)                             \
  CUDARC_MODES(CUDARC_TO_INTEGER, Float_, name, Integer_)                      \
  CUDARC_DIRECTED(CUDARC_FROM_INTEGER, Float_, name, Integer_)                 \
  CUDARC_DEFINE(Float_, __##name##2##Float_##_rn, (Integer_ x), x)
#define CUDARC_INTRINSICS(f, fma, Float_)                                      \
  CUDARC_NEAREST(f##add, Float_, +)                                            \
  CUDARC_NEAREST(f##sub, Float_, -)                                            \
  CUDARC_NEAREST(f##mul, Float_, *)                                            \
  CUDARC_DIRECTED(CUDARC_SUMS, f, fma, Float_)                                 \
  CUDARC_MODES(CUDARC_QUOTIENTS, f, Float_)                                    \
  CUDARC_CONVERSIONS(Float_, int, int)                                         \
  CUDARC_CONVERSIONS(Float_, uint, unsigned)                                   \
  CUDARC_CONVERSIONS(Float_, ll, long long)                                    \
  CUDARC_CONVERSIONS(Float_, ull, unsigned long long)
CUDARC_INTRINSICS(__f, __fmaf, float)
CUDARC_INTRINSICS(__d, __fma, double)

CUDARC_DEFINE(float, __fmaf_rn, (float a, float b, float c),
              __builtin_fmaf(a, b, c))
CUDARC_DEFINE(double, __fma_rn, (double a, double b, double c),
              __builtin_fma(a, b, c))
CUDARC_DEFINE(float, __frsqrt_rn, (float x), 1 / __builtin_sqrt(double(x)))
CUDARC_HOST_DEFINE(float, __saturatef, (float x), x > 1 ? 1 : x > 0 ? x : 0)
CUDARC_DEFINE(float, __double2float_rn, (double x), x)

#define CUDARC_OTHERS(mode, ...)                                               \
  CUDARC_DEFINE(                                                               \
      float, __double2float_##mode, (double x),                                \
      __builtin_isfinite(x)                                                    \
          ? cudarc::rounded<float>(cudarc::exact(x), cudarc::Round::mode)      \
          : x)
CUDARC_DIRECTED(CUDARC_OTHERS)
#define CUDARC_IEEE(mode, ...)                                                 \
  CUDARC_DEFINE(float, __fmaf_ieee_##mode, (float a, float b, float c),        \
                __fmaf_##mode(a, b, c))
CUDARC_MODES(CUDARC_IEEE)

CUDARC_DEFINE(int, __double2hiint, (double x),
              cudarc::bits<cudarc::u64>(x) >> 32)
CUDARC_DEFINE(int, __double2loint, (double x), cudarc::bits<int>(x))
CUDARC_DEFINE(double, __hiloint2double, (int high, int low),
              cudarc::bits<double>(int2{low, high}))

// The C library's headers declare this name too.
#define __tanhf tanhf
