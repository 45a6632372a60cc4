// The ranges of the arithmetic types.
#pragma once
#include "math.h"
#include "stdint.h"

#define CHAR_BIT 8
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define LLONG_MAX __LONG_LONG_MAX__
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX (~0ull)

#define CUDARC_LIMIT(name, ...)                                                \
  __host__ __device__ static constexpr T name() { return __VA_ARGS__; }

namespace cuda::std {
template <class T> struct numeric_limits {
  static_assert(!__is_class(T), "numeric_limits is for arithmetic types");
  static constexpr bool is_integer = T(0.5) == T(0), has_infinity = !is_integer;
  static constexpr bool is_signed = T(-1) < T(0), is_float = sizeof(T) == 4;

  CUDARC_LIMIT(max, is_integer ? T(~0ull >> (64 - 8 * sizeof(T) + is_signed))
                    : is_float ? T(FLT_MAX)
                               : T(DBL_MAX))
  CUDARC_LIMIT(lowest, !is_signed ? T(0) : T(-max() - is_integer))
  CUDARC_LIMIT(min, is_integer ? lowest() : T(is_float ? FLT_MIN : DBL_MIN))
  CUDARC_LIMIT(epsilon, T(is_float ? FLT_EPSILON : DBL_EPSILON))
  CUDARC_LIMIT(infinity, is_integer ? T(0) : T(INFINITY))
  CUDARC_LIMIT(quiet_NaN, is_integer ? T(0) : T(NAN))
};
} // namespace cuda::std

namespace std {
using cuda::std::numeric_limits;
}
