// cuda_bf16.h. Arithmetic is in float, rounded to nearest even. HIP's own type
// needs headers that a runtime-only install lacks.
#pragma once
#include "cuda_fp16.h"

namespace cudarc {
// A float that rounds to fewer bits as `x` would: an inexact one is odd.
__device__ inline float round_to_odd(double x) {
  float near = float(x);
  unsigned code = bits<unsigned>(near);
  if (double(near) == x || x != x || code & 1)
    return near;
  return bits<float>(fabs(double(near)) > fabs(x) ? code - 1 : code + 1);
}
template <class Type_> __device__ inline float narrow(Type_ x) {
  return sizeof x > 2 ? round_to_odd(double(x)) : float(x);
}
__device__ inline float narrow(float x) { return x; }

__device__ inline unsigned short bfloat_code(float x) {
  unsigned code = bits<unsigned>(x);
  return x != x ? 0x7fff : (code + 0x7fff + (code >> 16 & 1)) >> 16;
}

template <bool> struct Require;
template <> struct Require<true> {
  using type = void;
};
template <class Type_>
using Scalar = typename Require<!__is_class(Type_)>::type;
} // namespace cudarc

struct __nv_bfloat16_raw {
  unsigned short x;
};

#define CUDARC_ARITHMETIC(Type_, op, ...)                                      \
  friend __device__ Type_ operator op(Type_ a, Type_ b) {                      \
    return __VA_ARGS__;                                                        \
  }                                                                            \
  friend __device__ Type_ &operator op## = (Type_ & a, Type_ b) {              \
    return a = a op b;                                                         \
  }
#define CUDARC_SCALAR(op)                                                      \
  CUDARC_ARITHMETIC(__nv_bfloat16, op, float(a) op float(b))
#define CUDARC_PAIRWISE(op)                                                    \
  CUDARC_ARITHMETIC(__nv_bfloat162, op, {a.x op b.x, a.y op b.y})
#define CUDARC_COMPARISON(op)                                                  \
  friend __device__ bool operator op(__nv_bfloat16 a, __nv_bfloat16 b) {       \
    return float(a) op float(b);                                               \
  }
#define CUDARC_EACH(f, a, b, c, d) f(a) f(b) f(c) f(d)

struct __nv_bfloat16 {
  unsigned short __x;

  __nv_bfloat16() = default;
  __device__ constexpr __nv_bfloat16(__nv_bfloat16_raw raw) : __x(raw.x) {}
  template <class Type_, class = cudarc::Scalar<Type_>>
  __device__ __nv_bfloat16(Type_ x)
      : __x(cudarc::bfloat_code(cudarc::narrow(x))) {}
  __device__ explicit __nv_bfloat16(__half x)
      : __nv_bfloat16(__half2float(x)) {}
  __device__ operator __nv_bfloat16_raw() const { return {__x}; }
  __device__ operator float() const {
    return cudarc::bits<float>(unsigned(__x) << 16);
  }

  CUDARC_EACH(CUDARC_SCALAR, +, -, *, /)
  CUDARC_EACH(CUDARC_COMPARISON, <, <=, >, >=)
  CUDARC_COMPARISON(==)
  CUDARC_COMPARISON(!=)
  friend __device__ __nv_bfloat16 operator+(__nv_bfloat16 a) { return a; }
  friend __device__ __nv_bfloat16 operator-(__nv_bfloat16 a) {
    return -float(a);
  }
};

struct alignas(4) __nv_bfloat162 {
  __nv_bfloat16 x, y;

  __nv_bfloat162() = default;
  __device__ __nv_bfloat162(__nv_bfloat16 x, __nv_bfloat16 y) : x(x), y(y) {}
  CUDARC_EACH(CUDARC_PAIRWISE, +, -, *, /)
  friend __device__ __nv_bfloat162 operator-(__nv_bfloat162 a) {
    return {-a.x, -a.y};
  }
};

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define CUDARC_DEFINE(Result, name, parameters, ...)                           \
  __device__ inline Result name parameters { return __VA_ARGS__; }
#define CUDARC_UNARY(name, pair, f)                                            \
  CUDARC_DEFINE(nv_bfloat16, name, (nv_bfloat16 x), f(float(x)))               \
  CUDARC_DEFINE(nv_bfloat162, pair, (nv_bfloat162 v), {name(v.x), name(v.y)})
#define CUDARC_LIBM(name) CUDARC_UNARY(h##name, h2##name, name##f)
#define CUDARC_BINARY(name, value)                                             \
  CUDARC_DEFINE(nv_bfloat16, name, (nv_bfloat16 a, nv_bfloat16 b), value)      \
  CUDARC_DEFINE(nv_bfloat162, name##2, (nv_bfloat162 a, nv_bfloat162 b),       \
                {name(a.x, b.x), name(a.y, b.y)})
#define CUDARC_TEST(name, value)                                               \
  CUDARC_DEFINE(bool, name, (nv_bfloat16 a, nv_bfloat16 b), value)
#define CUDARC_FROM(name, Type_) CUDARC_DEFINE(nv_bfloat16, name, (Type_ x), x)

CUDARC_EACH(CUDARC_LIBM, sin, cos, sqrt, rsqrt)
CUDARC_EACH(CUDARC_LIBM, exp, exp2, exp10, rint)
CUDARC_EACH(CUDARC_LIBM, log, log2, log10, trunc)
CUDARC_LIBM(floor)
CUDARC_LIBM(ceil)
CUDARC_LIBM(tanh)
CUDARC_UNARY(hrcp, h2rcp, 1 /)
CUDARC_UNARY(__habs, __habs2, fabsf)
CUDARC_UNARY(__hneg, __hneg2, -)
CUDARC_BINARY(__hadd, a + b)
CUDARC_BINARY(__hsub, a - b)
CUDARC_BINARY(__hmul, (a) * (b))
CUDARC_BINARY(__hdiv, a / b)
CUDARC_BINARY(__hmin, fminf(a, b))
CUDARC_BINARY(__hmax, fmaxf(a, b))
CUDARC_BINARY(__hmin_nan, a != a || a < b ? a : b)
CUDARC_BINARY(__hmax_nan, a != a || a > b ? a : b)
CUDARC_TEST(__heq, a == b)
CUDARC_TEST(__hne, a > b || b > a)
CUDARC_TEST(__hlt, a < b)
CUDARC_TEST(__hle, a <= b)
CUDARC_TEST(__hgt, a > b)
CUDARC_TEST(__hge, a >= b)
CUDARC_FROM(__float2bfloat16, float)
CUDARC_FROM(__float2bfloat16_rn, float)
CUDARC_FROM(__double2bfloat16, double)
CUDARC_FROM(__int2bfloat16_rn, int)
CUDARC_FROM(__uint2bfloat16_rn, unsigned)

CUDARC_DEFINE(bool, __hisnan, (nv_bfloat16 x), x != x)
CUDARC_DEFINE(int, __hisinf, (nv_bfloat16 x),
              (x.__x == 0x7f80) - (x.__x == 0xff80))
CUDARC_DEFINE(nv_bfloat16, __hfma,
              (nv_bfloat16 a, nv_bfloat16 b, nv_bfloat16 c),
              fmaf(float(a), float(b), float(c)))
CUDARC_DEFINE(nv_bfloat162, __hfma2,
              (nv_bfloat162 a, nv_bfloat162 b, nv_bfloat162 c),
              {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)})
CUDARC_DEFINE(float, __bfloat162float, (nv_bfloat16 x), x)
CUDARC_DEFINE(int, __bfloat162int_rn, (nv_bfloat16 x), __float2int_rn(x))
CUDARC_DEFINE(int, __bfloat162int_rz, (nv_bfloat16 x), __float2int_rz(x))
CUDARC_DEFINE(short, __bfloat16_as_short, (nv_bfloat16 x), x.__x)
CUDARC_DEFINE(unsigned short, __bfloat16_as_ushort, (nv_bfloat16 x), x.__x)
CUDARC_DEFINE(nv_bfloat16, __ushort_as_bfloat16, (unsigned short x),
              __nv_bfloat16_raw{x})
CUDARC_DEFINE(nv_bfloat16, __short_as_bfloat16, (short x),
              __ushort_as_bfloat16(x))
CUDARC_DEFINE(float, __low2float, (nv_bfloat162 v), v.x)
CUDARC_DEFINE(float, __high2float, (nv_bfloat162 v), v.y)
CUDARC_DEFINE(nv_bfloat16, __low2bfloat16, (nv_bfloat162 v), v.x)
CUDARC_DEFINE(nv_bfloat16, __high2bfloat16, (nv_bfloat162 v), v.y)
CUDARC_DEFINE(float2, __bfloat1622float2, (nv_bfloat162 v),
              make_float2(v.x, v.y))
CUDARC_DEFINE(nv_bfloat162, __bfloat162bfloat162, (nv_bfloat16 x), {x, x})
CUDARC_DEFINE(nv_bfloat162, __float2bfloat162_rn, (float x), {x, x})
CUDARC_DEFINE(nv_bfloat162, __floats2bfloat162_rn, (float x, float y), {x, y})
CUDARC_DEFINE(nv_bfloat162, __float22bfloat162_rn, (float2 v), {v.x, v.y})
CUDARC_DEFINE(nv_bfloat162, make_bfloat162, (nv_bfloat16 x, nv_bfloat16 y),
              {x, y})
CUDARC_DEFINE(nv_bfloat162, __halves2bfloat162, (nv_bfloat16 x, nv_bfloat16 y),
              {x, y})
CUDARC_DEFINE(nv_bfloat16, atomicAdd, (nv_bfloat16 * to, nv_bfloat16 x),
              cudarc::atomic_add(to, x))
CUDARC_DEFINE(nv_bfloat162, atomicAdd, (nv_bfloat162 * to, nv_bfloat162 x),
              cudarc::atomic_add(to, x))
CUDARC_DEFINE(nv_bfloat16, __ldg, (const nv_bfloat16 *from), *from)
CUDARC_DEFINE(nv_bfloat162, __ldg, (const nv_bfloat162 *from), *from)
