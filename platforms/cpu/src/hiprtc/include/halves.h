// 16-bit floats, which compute in wider types and round to nearest even.
#pragma once

namespace hip_cpu {
// The bits of the finite `magnitude` in a format with no largest exponent.
HIP_CPU_FN u64 encode(double magnitude, int mantissa, int bias) {
  int exponent = max(int(bits<u64>(magnitude) >> 52) - 1023, 1 - bias);
  u64 steps = u64(rint(ldexp(magnitude, mantissa - exponent)));
  return (u64(exponent + bias - 1) << mantissa) + steps;
}

HIP_CPU_FN float decode(unsigned code, int mantissa, int bias) {
  int exponent = max(int(code >> mantissa), 1);
  unsigned steps = code - ((exponent - 1) << mantissa);
  return ldexpf(steps, exponent - bias - mantissa);
}

template <int Mantissa> struct Raw16 {
  unsigned short x;
};

#define HIP_CPU_ARITHMETIC(T, op, result)                                      \
  friend T operator op(T a, T b) { return result; }                            \
  friend T &operator op## = (T & a, T b) { return a = a op b; }
#define HIP_CPU_SCALAR(op) HIP_CPU_ARITHMETIC(Float16, op, float(a) op float(b))
#define HIP_CPU_PAIRWISE(op)                                                   \
  HIP_CPU_ARITHMETIC(Pair, op, Pair(a.x op b.x, a.y op b.y))
#define HIP_CPU_COMPARISON(op)                                                 \
  friend bool operator op(Float16 a, Float16 b) { return float(a) op float(b); }

template <int Mantissa> class Float16 {
  static constexpr int bias = (1 << (14 - Mantissa)) - 1;
  static constexpr unsigned infinity = 0x7fff >> Mantissa << Mantissa;
  unsigned short code;

public:
  Float16() = default;
  constexpr Float16(Raw16<Mantissa> raw) : code(raw.x) {}
  template <class T, class = decltype(T() * 1.0 + 1)> Float16(T value) {
    double x = value;
    code = isnan(x) ? 0x7fff : min(encode(fabs(x), Mantissa, bias), infinity);
    code |= signbit(x) << 15;
  }

  template <int M> explicit Float16(Float16<M> x) : Float16(float(x)) {}

  constexpr operator Raw16<Mantissa>() const { return {code}; }
  operator float() const {
    unsigned size = code & 0x7fff;
    float x = size < infinity    ? decode(size, Mantissa, bias)
              : size == infinity ? __builtin_inff()
                                 : __builtin_nanf("");
    return code >> 15 ? -x : x;
  }

  HIP_CPU_EACH(HIP_CPU_SCALAR, +, -, *, /)
  HIP_CPU_EACH(HIP_CPU_COMPARISON, <, <=, >, >=)
  HIP_CPU_COMPARISON(==)
  HIP_CPU_COMPARISON(!=)
  friend Float16 operator-(Float16 a) { return -float(a); }
  friend Float16 operator+(Float16 a) { return a; }
};

template <class T> struct alignas(4) Pair {
  T x, y;
  Pair() = default;
  constexpr Pair(T x, T y) : x(x), y(y) {}
  HIP_CPU_EACH(HIP_CPU_PAIRWISE, +, -, *, /)
  friend Pair operator-(Pair a) { return {-a.x, -a.y}; }
};
} // namespace hip_cpu

// Each function takes either 16-bit type.
#define HIP_CPU_HALF(Result, name, parameters, ...)                            \
  template <int M, class T = hip_cpu::Float16<M>, class P = hip_cpu::Pair<T>>  \
  Result name parameters {                                                     \
    return __VA_ARGS__;                                                        \
  }
#define HIP_CPU_ONE hip_cpu::Float16<M>
#define HIP_CPU_TWO hip_cpu::Pair<hip_cpu::Float16<M>>
#define HIP_CPU_HALF_UNARY(name, pair, value)                                  \
  HIP_CPU_HALF(T, name, (HIP_CPU_ONE x), value(float(x)))                      \
  HIP_CPU_HALF(P, pair, (HIP_CPU_TWO v), {name(v.x), name(v.y)})
#define HIP_CPU_HALF_LIBM(name) HIP_CPU_HALF_UNARY(h##name, h2##name, name##f)
#define HIP_CPU_HALF_BINARY(name, value)                                       \
  HIP_CPU_HALF(T, name, (HIP_CPU_ONE a, hip_cpu::Same<T> b), value)            \
  HIP_CPU_HALF(P, name##2, (HIP_CPU_TWO a, hip_cpu::Same<P> b),                \
               {name(a.x, b.x), name(a.y, b.y)})
#define HIP_CPU_HALF_TEST(name, op)                                            \
  HIP_CPU_HALF(bool, name, (HIP_CPU_ONE a, hip_cpu::Same<T> b), a op b)

HIP_CPU_EACH(HIP_CPU_HALF_LIBM, sin, cos, sqrt, rsqrt)
HIP_CPU_EACH(HIP_CPU_HALF_LIBM, exp, exp2, exp10, rint)
HIP_CPU_EACH(HIP_CPU_HALF_LIBM, log, log2, log10, trunc)
HIP_CPU_HALF_LIBM(floor)
HIP_CPU_HALF_LIBM(ceil)
HIP_CPU_HALF_UNARY(hrcp, h2rcp, __frcp_rn)
HIP_CPU_HALF_UNARY(__habs, __habs2, fabsf)
HIP_CPU_HALF_UNARY(__hneg, __hneg2, -)
HIP_CPU_HALF_BINARY(__hadd, a + b)
HIP_CPU_HALF_BINARY(__hsub, a - b)
HIP_CPU_HALF_BINARY(__hmul, (a) * (b))
HIP_CPU_HALF_BINARY(__hdiv, a / b)
HIP_CPU_HALF_BINARY(__hmin, fminf(a, b))
HIP_CPU_HALF_BINARY(__hmax, fmaxf(a, b))
HIP_CPU_HALF_BINARY(__hmin_nan, a != a || a < b ? a : b)
HIP_CPU_HALF_BINARY(__hmax_nan, a != a || a > b ? a : b)
HIP_CPU_HALF_TEST(__heq, ==)
HIP_CPU_HALF_TEST(__hlt, <)
HIP_CPU_HALF_TEST(__hle, <=)
HIP_CPU_HALF_TEST(__hgt, >)
HIP_CPU_HALF_TEST(__hge, >=)
HIP_CPU_HALF(bool, __hne, (HIP_CPU_ONE a, hip_cpu::Same<T> b), a > b || b > a)
HIP_CPU_HALF(bool, __hisnan, (HIP_CPU_ONE x), x != x)
HIP_CPU_HALF(bool, __hisinf, (HIP_CPU_ONE x), isinf(float(x)))
HIP_CPU_HALF(T, __hfma, (HIP_CPU_ONE a, hip_cpu::Same<T> b, hip_cpu::Same<T> c),
             fma(double(a), double(b), double(c)))
HIP_CPU_HALF(P, __hfma2, (HIP_CPU_TWO a, HIP_CPU_TWO b, HIP_CPU_TWO c),
             {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)})
HIP_CPU_HALF(float, __low2float, (HIP_CPU_TWO v), v.x)
HIP_CPU_HALF(float, __high2float, (HIP_CPU_TWO v), v.y)

#define HIP_CPU_HALF_CONVERSIONS(name, T)                                      \
  HIP_CPU_DEFINE(T, __float2##name, (float x), x)                              \
  HIP_CPU_DEFINE(T, __float2##name##_rn, (float x), x)                         \
  HIP_CPU_DEFINE(T, __double2##name, (double x), x)                            \
  HIP_CPU_DEFINE(T, __int2##name##_rn, (int x), x)                             \
  HIP_CPU_DEFINE(T, __uint2##name##_rn, (unsigned x), x)                       \
  HIP_CPU_DEFINE(float, __##name##2float, (T x), x)                            \
  HIP_CPU_DEFINE(int, __##name##2int_rn, (T x), __float2int_rn(x))             \
  HIP_CPU_DEFINE(int, __##name##2int_rz, (T x), __float2int_rz(x))             \
  HIP_CPU_DEFINE(T, __low2##name, (T##2 v), v.x)                               \
  HIP_CPU_DEFINE(T, __high2##name, (T##2 v), v.y)                              \
  HIP_CPU_DEFINE(T##2, make_##name##2, (T x, T y), {x, y})                     \
  HIP_CPU_DEFINE(T##2, __halves2##name##2, (T x, T y), {x, y})                 \
  HIP_CPU_DEFINE(T##2, __##name##2##name##2, (T x), {x, x})                    \
  HIP_CPU_DEFINE(T##2, __float2##name##2_rn, (float x), {x, x})                \
  HIP_CPU_DEFINE(T##2, __floats2##name##2_rn, (float x, float y), {x, y})      \
  HIP_CPU_DEFINE(T##2, __float22##name##2_rn, (float2 v), {v.x, v.y})          \
  HIP_CPU_DEFINE(float2, __##name##22float2, (T##2 v), {v.x, v.y})             \
  HIP_CPU_REINTERPRET(name, T, short, short)                                   \
  HIP_CPU_REINTERPRET(name, T, ushort, unsigned short)

using __half = hip_cpu::Float16<10>;
using __half_raw = hip_cpu::Raw16<10>;
using __half2 = hip_cpu::Pair<__half>;
using half = __half;
using half2 = __half2;
HIP_CPU_HALF_CONVERSIONS(half, __half)
