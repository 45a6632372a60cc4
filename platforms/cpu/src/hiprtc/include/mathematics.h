// The device's mathematics, on the host's libm, and its bit intrinsics.
#pragma once

// Declares libm's two functions, and C++'s overload for float.
#define HIP_CPU_LIBM(name, Result, parameters, arguments)                      \
  extern "C" Result(double) name parameters(double) noexcept;                  \
  extern "C" Result(float) name##f parameters(float) noexcept;                 \
  HIP_CPU_FN Result(float) name parameters(float) { return name##f arguments; }
#define HIP_CPU_SAME(T) T
#define HIP_CPU_INT(T) int
#define HIP_CPU_LONG(T) long
#define HIP_CPU_LONG_LONG(T) long long
#define HIP_CPU_VOID(T) void
#define HIP_CPU_X(T) (T x)
#define HIP_CPU_XY(T) (T x, T y)
#define HIP_CPU_XYZ(T) (T x, T y, T z)
#define HIP_CPU_X_INT(T) (T x, int y)
#define HIP_CPU_X_LONG(T) (T x, long y)
#define HIP_CPU_INT_X(T) (int x, T y)
#define HIP_CPU_XY_INT_OUT(T) (T x, T y, int *z)
#define HIP_CPU_X_INT_OUT(T) (T x, int *y)
#define HIP_CPU_X_OUT(T) (T x, T * y)
#define HIP_CPU_X_OUT_OUT(T) (T x, T * y, T * z)
#define HIP_CPU_UNARY(name) HIP_CPU_LIBM(name, HIP_CPU_SAME, HIP_CPU_X, (x))
#define HIP_CPU_BINARY(name)                                                   \
  HIP_CPU_LIBM(name, HIP_CPU_SAME, HIP_CPU_XY, (x, y))
#define HIP_CPU_EACH(f, a, b, c, d) f(a) f(b) f(c) f(d)

HIP_CPU_EACH(HIP_CPU_UNARY, sin, cos, tan, sqrt)
HIP_CPU_EACH(HIP_CPU_UNARY, asin, acos, atan, cbrt)
HIP_CPU_EACH(HIP_CPU_UNARY, sinh, cosh, tanh, fabs)
HIP_CPU_EACH(HIP_CPU_UNARY, asinh, acosh, atanh, logb)
HIP_CPU_EACH(HIP_CPU_UNARY, exp, exp2, exp10, expm1)
HIP_CPU_EACH(HIP_CPU_UNARY, log, log2, log10, log1p)
HIP_CPU_EACH(HIP_CPU_UNARY, erf, erfc, tgamma, lgamma)
HIP_CPU_EACH(HIP_CPU_UNARY, floor, ceil, trunc, round)
HIP_CPU_EACH(HIP_CPU_UNARY, j0, j1, y0, y1)
HIP_CPU_UNARY(rint)
HIP_CPU_UNARY(nearbyint)
HIP_CPU_EACH(HIP_CPU_BINARY, pow, atan2, hypot, copysign)
HIP_CPU_EACH(HIP_CPU_BINARY, fmin, fmax, fmod, fdim)
HIP_CPU_BINARY(remainder)
HIP_CPU_BINARY(nextafter)
HIP_CPU_LIBM(fma, HIP_CPU_SAME, HIP_CPU_XYZ, (x, y, z))
HIP_CPU_LIBM(ldexp, HIP_CPU_SAME, HIP_CPU_X_INT, (x, y))
HIP_CPU_LIBM(scalbn, HIP_CPU_SAME, HIP_CPU_X_INT, (x, y))
HIP_CPU_LIBM(scalbln, HIP_CPU_SAME, HIP_CPU_X_LONG, (x, y))
HIP_CPU_LIBM(jn, HIP_CPU_SAME, HIP_CPU_INT_X, (x, y))
HIP_CPU_LIBM(yn, HIP_CPU_SAME, HIP_CPU_INT_X, (x, y))
HIP_CPU_LIBM(remquo, HIP_CPU_SAME, HIP_CPU_XY_INT_OUT, (x, y, z))
HIP_CPU_LIBM(frexp, HIP_CPU_SAME, HIP_CPU_X_INT_OUT, (x, y))
HIP_CPU_LIBM(modf, HIP_CPU_SAME, HIP_CPU_X_OUT, (x, y))
HIP_CPU_LIBM(sincos, HIP_CPU_VOID, HIP_CPU_X_OUT_OUT, (x, y, z))
HIP_CPU_LIBM(ilogb, HIP_CPU_INT, HIP_CPU_X, (x))
HIP_CPU_LIBM(lrint, HIP_CPU_LONG, HIP_CPU_X, (x))
HIP_CPU_LIBM(lround, HIP_CPU_LONG, HIP_CPU_X, (x))
HIP_CPU_LIBM(llrint, HIP_CPU_LONG_LONG, HIP_CPU_X, (x))
HIP_CPU_LIBM(llround, HIP_CPU_LONG_LONG, HIP_CPU_X, (x))

#define HIP_CPU_DEFINE(Result, name, parameters, ...)                          \
  HIP_CPU_FN Result name parameters { return __VA_ARGS__; }

#include "special.h"

// The C library's headers declare these names too, and leave them undefined.
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf

HIP_CPU_DEFINE(double, nan, (const char *), __builtin_nan(""))
HIP_CPU_DEFINE(float, nanf, (const char *), __builtin_nanf(""))
HIP_CPU_DEFINE(float, __fdividef, (float x, float y), x / y)
HIP_CPU_DEFINE(float, fdividef, (float x, float y), x / y)
HIP_CPU_DEFINE(float, __saturatef, (float x), fminf(fmaxf(x, 0), 1))
HIP_CPU_DEFINE(float, __frsqrt_rn, (float x), rsqrtf(x))
HIP_CPU_DEFINE(float, __fmaf_rn, (float x, float y, float z), fmaf(x, y, z))
HIP_CPU_DEFINE(double, __fma_rn, (double x, double y, double z), fma(x, y, z))

#define HIP_CPU_NEAREST(T, letter)                                             \
  HIP_CPU_DEFINE(T, __##letter##add_rn, (T x, T y), x + y)                     \
  HIP_CPU_DEFINE(T, __##letter##sub_rn, (T x, T y), x - y)                     \
  HIP_CPU_DEFINE(T, __##letter##mul_rn, (T x, T y), (x) * (y))                 \
  HIP_CPU_DEFINE(T, __##letter##div_rn, (T x, T y), x / y)                     \
  HIP_CPU_DEFINE(T, __##letter##rcp_rn, (T x), 1 / x)                          \
  HIP_CPU_DEFINE(T, __##letter##sqrt_rn, (T x), sqrt(x))                       \
  HIP_CPU_DEFINE(bool, isnan, (T x), __builtin_isnan(x))                       \
  HIP_CPU_DEFINE(bool, isinf, (T x), __builtin_isinf(x))                       \
  HIP_CPU_DEFINE(bool, isfinite, (T x), __builtin_isfinite(x))                 \
  HIP_CPU_DEFINE(bool, signbit, (T x), __builtin_signbit(x))                   \
  HIP_CPU_DEFINE(T, abs, (T x), fabs(x))
HIP_CPU_NEAREST(float, f)
HIP_CPU_NEAREST(double, d)

// A NaN loses, and the result has the type of the sum.
template <class A, class B> auto min(A a, B b) -> decltype(a + b + 0) {
  return b < a || a != a ? b : a;
}
template <class A, class B> auto max(A a, B b) -> decltype(a + b + 0) {
  return a < b || a != a ? b : a;
}
HIP_CPU_DEFINE(int, abs, (int x), __builtin_abs(x))
HIP_CPU_DEFINE(long, abs, (long x), __builtin_labs(x))
HIP_CPU_DEFINE(long long, abs, (long long x), __builtin_llabs(x))
HIP_CPU_DEFINE(long, labs, (long x), abs(x))
HIP_CPU_DEFINE(long long, llabs, (long long x), abs(x))

namespace hip_cpu {
// As the hardware converts: NaN gives 0, and other values saturate.
template <class T> T saturate(double x) {
  constexpr T top = T(1) << (8 * sizeof(T) - 1), low = top < 0 ? top : 0;
  return x != x ? 0 : x <= low ? low : x >= double(T(~low)) ? ~low : T(x);
}
} // namespace hip_cpu

#define HIP_CPU_CONVERT(F, name, T)                                            \
  HIP_CPU_DEFINE(T, __##F##2##name##_rn, (F x), hip_cpu::saturate<T>(rint(x))) \
  HIP_CPU_DEFINE(T, __##F##2##name##_rz, (F x), hip_cpu::saturate<T>(x))       \
  HIP_CPU_DEFINE(T, __##F##2##name##_ru, (F x), hip_cpu::saturate<T>(ceil(x))) \
  HIP_CPU_DEFINE(T, __##F##2##name##_rd, (F x),                                \
                 hip_cpu::saturate<T>(floor(x)))                               \
  HIP_CPU_DEFINE(F, __##name##2##F##_rn, (T x), x)
#define HIP_CPU_CONVERSIONS(F)                                                 \
  HIP_CPU_CONVERT(F, int, int)                                                 \
  HIP_CPU_CONVERT(F, uint, unsigned)                                           \
  HIP_CPU_CONVERT(F, ll, long long)                                            \
  HIP_CPU_CONVERT(F, ull, unsigned long long)
HIP_CPU_CONVERSIONS(float)
HIP_CPU_CONVERSIONS(double)
HIP_CPU_DEFINE(float, __double2float_rn, (double x), x)

#define HIP_CPU_REINTERPRET(a, A, b, B)                                        \
  HIP_CPU_DEFINE(B, __##a##_as_##b, (A x), hip_cpu::bits<B>(x))                \
  HIP_CPU_DEFINE(A, __##b##_as_##a, (B x), hip_cpu::bits<A>(x))
HIP_CPU_REINTERPRET(float, float, int, int)
HIP_CPU_REINTERPRET(float, float, uint, unsigned)
HIP_CPU_REINTERPRET(double, double, longlong, long long)

#define HIP_CPU_BITS(suffix, T)                                                \
  HIP_CPU_DEFINE(unsigned, __popc##suffix, (T x), __builtin_popcountll(x))     \
  HIP_CPU_DEFINE(unsigned, __ffs##suffix, (T x), __builtin_ffsll(x))           \
  HIP_CPU_DEFINE(int, __clz##suffix, (T x),                                    \
                 x ? __builtin_clz##suffix(x) : 8 * sizeof x)                  \
  HIP_CPU_FN T __brev##suffix(T x) {                                           \
    T reversed = 0;                                                            \
    for (unsigned bit = 0; bit < 8 * sizeof x; bit++)                          \
      reversed = reversed << 1 | (x >> bit & 1);                               \
    return reversed;                                                           \
  }
HIP_CPU_BITS(, unsigned)
HIP_CPU_BITS(ll, unsigned long long)

HIP_CPU_DEFINE(int, __mulhi, (int x, int y), 1ll * x * y >> 32)
HIP_CPU_DEFINE(uint, __umulhi, (uint x, uint y), 1ull * x * y >> 32)
HIP_CPU_DEFINE(long long, __mul64hi, (long long x, long long y),
               __int128(x) * y >> 64)
HIP_CPU_DEFINE(hip_cpu::u64, __umul64hi, (hip_cpu::u64 x, hip_cpu::u64 y),
               __uint128_t(x) * y >> 64)
HIP_CPU_DEFINE(int, __mul24, (int x, int y), (x << 8 >> 8) * (y << 8 >> 8))
HIP_CPU_DEFINE(uint, __umul24, (uint x, uint y), (x << 8 >> 8) * (y << 8 >> 8))
HIP_CPU_DEFINE(uint, __funnelshift_l, (uint low, uint high, uint by),
               (hip_cpu::u64(high) << 32 | low) << (by & 31) >> 32)
HIP_CPU_DEFINE(uint, __funnelshift_r, (uint low, uint high, uint by),
               (hip_cpu::u64(high) << 32 | low) >> (by & 31))
HIP_CPU_FN uint __byte_perm(uint low, uint high, uint selectors) {
  hip_cpu::u64 bytes = hip_cpu::u64(high) << 32 | low;
  uint result = 0;
  for (int i = 0; i < 4; i++)
    result |= (bytes >> (selectors >> 4 * i & 7) * 8 & 0xff) << 8 * i;
  return result;
}
