// The ranges of the arithmetic types.
#pragma once
#include "math.h"
#include "stdint.h"

#define CHAR_BIT 8
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define LLONG_MAX 9223372036854775807ll
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX (~0ull)

#define CUDARC_LIMIT(name, ...)                                                \
  __host__ __device__ static constexpr Type_ name() { return __VA_ARGS__; }

namespace std {
template <class Type_> struct numeric_limits {
  static_assert(!__is_class(Type_), "numeric_limits is for arithmetic types");
  static constexpr bool is_integer = Type_(0.5) == Type_(0.25),
                        has_infinity = !is_integer;
  static constexpr bool is_signed = Type_(-1) < Type_(0),
                        is_float = sizeof(Type_) == 4;

  CUDARC_LIMIT(max, is_integer
                        ? Type_(~0ull >> (64 - 8 * sizeof(Type_) + is_signed))
                    : is_float ? Type_(FLT_MAX)
                               : Type_(DBL_MAX))
  CUDARC_LIMIT(lowest, !is_signed ? Type_(0) : Type_(-max() - is_integer))
  CUDARC_LIMIT(min, is_integer ? lowest() : Type_(is_float ? FLT_MIN : DBL_MIN))
  CUDARC_LIMIT(epsilon, Type_(is_float ? FLT_EPSILON : DBL_EPSILON))
  CUDARC_LIMIT(infinity, is_integer ? Type_(0) : Type_(INFINITY))
  CUDARC_LIMIT(quiet_NaN, is_integer ? Type_(0) : Type_(NAN))
};
} // namespace std
