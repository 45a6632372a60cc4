// Rounding in each of IEEE 754's directions, to any binary format.
#pragma once

namespace cudarc {
// To nearest even, toward zero, up and down.
enum class Round { rn, rz, ru, rd };

using Wide = unsigned __int128;

// The number magnitude * 2^exponent. If bits were lost, the last one is set.
struct Exact {
  bool negative;
  Wide magnitude;
  int exponent;
};

CUDARC_HOST_FN int width(Wide x) {
  return x >> 64 ? 128 - __builtin_clzll(x >> 64)
         : x     ? 64 - __builtin_clzll(x)
                 : 0;
}

// The exact value of a finite number.
CUDARC_HOST_FN Exact exact(double x) {
  u64 code = bits<u64>(x), field = code >> 52 & 0x7ff;
  field += !field;
  return {bool(code >> 63), (code << 1 >> 1) - ((field - 1) << 52),
          int(field) - 1075};
}
template <class Integer_>
__host__ __device__ inline Exact exact_integer(Integer_ x) {
  return {x < 0, x < 0 ? -u64(x) : u64(x), 0};
}

CUDARC_HOST_FN Wide shift_right(Wide x, int by) {
  return by > 127 ? x != 0 : x >> by | (x >> by << by != x);
}

// a * b + c, of finite numbers.
CUDARC_HOST_FN Exact fused(double a, double b, double c, Round mode) {
  Exact x = exact(a), y = exact(b), z = exact(c);
  x = {x.negative != y.negative, x.magnitude * y.magnitude,
       x.exponent + y.exponent};
  auto normal = [](Exact it) -> Exact {
    int by = 126 - width(it.magnitude);
    return {it.negative, it.magnitude << by,
            it.magnitude ? it.exponent - by : -9999};
  };
  x = normal(x), z = normal(z);
  bool first = x.exponent != z.exponent ? x.exponent > z.exponent
                                        : x.magnitude > z.magnitude;
  Exact sum = first ? x : z, small = first ? z : x;
  Wide term = shift_right(small.magnitude, sum.exponent - small.exponent);
  sum.magnitude += x.negative == z.negative ? term : -term;
  if (!sum.magnitude && x.negative != z.negative)
    sum.negative = mode == Round::rd;
  return sum;
}

// The code of `x` in a format of `size` bits, `mantissa` of them its fraction.
CUDARC_HOST_FN u64 encode(Exact x, Round mode, int size, int mantissa) {
  int bias = (1 << (size - mantissa - 2)) - 1;
  u64 sign = u64(x.negative) << (size - 1);
  if (!x.magnitude)
    return sign;
  bool away = mode == (x.negative ? Round::rd : Round::ru);
  int top = x.exponent + width(x.magnitude) - 1;
  if (top > bias)
    return sign |
           ((u64(2 * bias + 1) << mantissa) - (mode != Round::rn && !away));
  top = top < 1 - bias ? 1 - bias : top;
  // Two bits more than the format keeps.
  int surplus = top - mantissa - 2 - x.exponent;
  u64 steps =
      surplus < 0 ? x.magnitude << -surplus : shift_right(x.magnitude, surplus);
  steps += mode == Round::rn ? 1 + (steps >> 2 & 1) : 3 * away;
  return sign | ((u64(top + bias - 1) << mantissa) + (steps >> 2));
}

template <class Float_>
__host__ __device__ inline Float_ rounded(Exact x, Round mode) {
  return bits<Float_>(
      encode(x, mode, 8 * sizeof(Float_), sizeof(Float_) == 4 ? 23 : 52));
}

// A float that rounds to fewer bits as `near + error` would: if that is not
// exact, it is odd.
template <class Error_>
__host__ __device__ inline float to_odd(float near, Error_ error) {
  unsigned code = bits<unsigned>(near);
  bool moves = (error < 0 || error > 0) && !(code & 1);
  return bits<float>(code + moves * ((error < 0) == (code >> 31) ? 1 : -1));
}
CUDARC_HOST_FN float narrow(float x) { return x; }
CUDARC_HOST_FN float narrow(double x) { return to_odd(float(x), x - float(x)); }
template <class Integer_> __host__ __device__ inline float narrow(Integer_ x) {
  auto whole = +x;
  if (sizeof x > 4 && u64(whole) + (1ull << 53) * (whole < 0) >= 1ull << 53)
    whole = (whole | ((whole & 0x7ff) + 0x7ff)) & ~decltype(whole)(0x7ff);
  return sizeof x > 2 ? narrow(double(whole)) : float(whole);
}

// Converts as NVIDIA's hardware does, which saturates.
template <class Integer_, class Float_>
__host__ __device__ inline Integer_ saturate(Float_ x, Round mode) {
  constexpr Integer_ top = Integer_(1ull << (8 * sizeof(Integer_) - 1)),
                     low = top < 0 ? top : 0, high = Integer_(~low);
  if (x != x)
    return sizeof x == 8 || sizeof top == 8 ? top : 0;
  x = mode == Round::rn   ? Float_(__builtin_rint(x))
      : mode == Round::ru ? Float_(__builtin_ceil(x))
      : mode == Round::rd ? Float_(__builtin_floor(x))
                          : x;
  return x <= Float_(low) ? low : x >= Float_(high) ? high : Integer_(x);
}
} // namespace cudarc

#define CUDARC_DIRECTED(f, ...)                                                \
  f(rz, __VA_ARGS__) f(ru, __VA_ARGS__) f(rd, __VA_ARGS__)
#define CUDARC_MODES(f, ...) f(rn, __VA_ARGS__) CUDARC_DIRECTED(f, __VA_ARGS__)
