// A 16-bit float, its pair and their functions. It is included once for half
// and once for bfloat16, which give it their format and their names.
//
// Arithmetic is in float, which has so many more bits that rounding twice does
// no harm. The compiler turns that of half into half's own instructions.
#pragma GCC system_header

#define One_ CUDARC_TYPE()
#define Two_ CUDARC_TYPE(2)

struct alignas(2) CUDARC_TYPE(_raw) {
  unsigned short x;
};
struct alignas(4) CUDARC_TYPE(2_raw) {
  unsigned short x, y;
};

#define CUDARC_CAST(Integer_)                                                  \
  __host__ __device__ operator Integer_() const {                              \
    return cudarc::saturate<Integer_>(CUDARC_FORMAT::value(__x),               \
                                      cudarc::Round::rz);                      \
  }

struct alignas(2) One_ {
  unsigned short __x;

  One_() = default;
  __host__ __device__ constexpr One_(CUDARC_TYPE(_raw) raw) : __x(raw.x) {}
  __host__ __device__ operator CUDARC_TYPE(_raw)() const volatile {
    return {__x};
  }
  __host__ __device__ constexpr operator CUDARC_TYPE(_raw)() const {
    return {__x};
  }
  template <class = void>
  __host__ __device__ void operator=(CUDARC_TYPE(_raw) raw) volatile {
    __x = raw.x;
  }
#ifndef CUDARC_NO_CONVERSIONS
  template <class Type_, class = cudarc::Scalar<Type_>>
  __host__ __device__ One_(Type_ x)
      : __x(CUDARC_FORMAT::code(cudarc::narrow(x))) {}
  // From the other 16-bit float.
  template <class Other_, unsigned short Other_::* = &Other_::__x,
            class = typename cudarc::Require<!__is_same(Other_, One_)>::type,
            class = decltype(Other_().operator float())>
  __host__ __device__ explicit One_(Other_ x) : One_(x.operator float()) {}
  __host__ __device__ operator float() const {
    return CUDARC_FORMAT::value(__x);
  }
  __host__ __device__ constexpr operator bool() const { return __x & 0x7fff; }
  CUDARC_CAST(char)
  CUDARC_EACH(CUDARC_CAST, signed char, short, int, long)
  CUDARC_EACH(CUDARC_CAST, unsigned char, unsigned short, unsigned,
              unsigned long)
  CUDARC_CAST(long long)
  CUDARC_CAST(unsigned long long)
#endif
};

struct alignas(4) Two_ {
  One_ x, y;

  Two_() = default;
  __host__ __device__ constexpr Two_(One_ x, One_ y) : x(x), y(y) {}
  __host__ __device__ constexpr Two_(CUDARC_TYPE(2_raw) raw)
      : x(CUDARC_TYPE(_raw){raw.x}), y(CUDARC_TYPE(_raw){raw.y}) {}
  __host__ __device__ constexpr operator CUDARC_TYPE(2_raw)() const {
    return {x.__x, y.__x};
  }
};

// Bits and conversions.

#define CUDARC_CODED(...) One_(CUDARC_TYPE(_raw){(unsigned short)(__VA_ARGS__)})
#define CUDARC_NARROWED(...) CUDARC_CODED(CUDARC_FORMAT::code(__VA_ARGS__))
#define CUDARC_WIDE(it) CUDARC_FORMAT::value((it).__x)
#define CUDARC_NAMED(Result, prefix, suffix, parameters, ...)                  \
  CUDARC_HOST_DEFINE(Result, CUDARC_NAME(prefix, suffix), parameters,          \
                     __VA_ARGS__)

CUDARC_NAMED(short, __, _as_short, (One_ x), x.__x)
CUDARC_NAMED(unsigned short, __, _as_ushort, (One_ x), x.__x)
CUDARC_NAMED(One_, __short_as_, , (short x), CUDARC_CODED(x))
CUDARC_NAMED(One_, __ushort_as_, , (unsigned short x), CUDARC_CODED(x))
CUDARC_NAMED(float, __, 2float, (One_ x), CUDARC_WIDE(x))
CUDARC_NAMED(One_, __float2, , (float x), CUDARC_NARROWED(x))
CUDARC_NAMED(One_, __double2, , (double x), CUDARC_NARROWED(cudarc::narrow(x)))

#define CUDARC_FROM(mode, name, Type_, is_exact, exact)                        \
  CUDARC_NAMED(                                                                \
      One_, __##name##2, _##mode, (Type_ x),                                   \
      cudarc::Round::mode == cudarc::Round::rn || (is_exact)                   \
          ? CUDARC_NARROWED(cudarc::narrow(x))                                 \
          : CUDARC_CODED(cudarc::encode(cudarc::exact(x), cudarc::Round::mode, \
                                        16, CUDARC_FORMAT::mantissa)))
#define CUDARC_TO(mode, name, Integer_)                                        \
  CUDARC_NAMED(                                                                \
      Integer_, __, 2##name##_##mode, (One_ x),                                \
      cudarc::saturate<Integer_>(CUDARC_WIDE(x), cudarc::Round::mode))
#define CUDARC_BOTH_WAYS(name, Integer_)                                       \
  CUDARC_MODES(CUDARC_FROM, name, Integer_, false, exact_integer)              \
  CUDARC_MODES(CUDARC_TO, name, Integer_)
CUDARC_MODES(CUDARC_FROM, float, float, !__builtin_isfinite(x), exact)
CUDARC_BOTH_WAYS(short, short)
CUDARC_BOTH_WAYS(ushort, unsigned short)
CUDARC_BOTH_WAYS(int, int)
CUDARC_BOTH_WAYS(uint, unsigned)
CUDARC_BOTH_WAYS(ll, long long)
CUDARC_BOTH_WAYS(ull, unsigned long long)
CUDARC_TO(rz, char, signed char)
CUDARC_TO(rz, uchar, unsigned char)

// Making pairs, and taking them apart.

#define CUDARC_TWICE(prefix, infix, suffix)                                    \
  CUDARC_JOIN(CUDARC_NAME(prefix, infix), CUDARC_NAME(, suffix))
#define CUDARC_JOIN(a, b) CUDARC_PASTE(a, b)
#define CUDARC_PASTE(a, b) a##b
CUDARC_HOST_DEFINE(Two_, CUDARC_TWICE(__, 2, 2), (One_ x), {x, x})
CUDARC_NAMED(Two_, make_, 2, (One_ x, One_ y), {x, y})
CUDARC_NAMED(Two_, __halves2, 2, (One_ x, One_ y), {x, y})
CUDARC_NAMED(Two_, __floats2, 2_rn, (float x, float y),
             {CUDARC_NARROWED(x), CUDARC_NARROWED(y)})
CUDARC_NAMED(Two_, __float2, 2_rn, (float x),
             {CUDARC_NARROWED(x), CUDARC_NARROWED(x)})
CUDARC_NAMED(Two_, __float22, 2_rn, (float2 v),
             {CUDARC_NARROWED(v.x), CUDARC_NARROWED(v.y)})
CUDARC_NAMED(float2, __, 22float2, (Two_ v),
             {CUDARC_WIDE(v.x), CUDARC_WIDE(v.y)})
#define CUDARC_SIDE(side, part)                                                \
  CUDARC_HOST_DEFINE(float, __##side##2float, (Two_ v), CUDARC_WIDE(v.part))   \
  CUDARC_NAMED(One_, __##side##2, , (Two_ v), v.part)                          \
  CUDARC_NAMED(Two_, __##side##2, 2, (Two_ v), {v.part, v.part})               \
  CUDARC_NAMED(Two_, __##side##s2, 2, (Two_ a, Two_ b), {a.part, b.part})
CUDARC_SIDE(low, x)
CUDARC_SIDE(high, y)
CUDARC_HOST_DEFINE(Two_, __lowhigh2highlow, (Two_ v), {v.y, v.x})

// Arithmetic. The expressions are of the floats a, b and c.

#define CUDARC_UNARY(name, pair, ...)                                          \
  CUDARC_FN One_ name(One_ x) {                                                \
    float a = CUDARC_WIDE(x);                                                  \
    return CUDARC_NARROWED(__VA_ARGS__);                                       \
  }                                                                            \
  CUDARC_DEFINE(Two_, pair, (Two_ v), {name(v.x), name(v.y)})
#define CUDARC_LIBM(name) CUDARC_UNARY(h##name, h2##name, name##f(a))
CUDARC_EACH(CUDARC_LIBM, sin, cos, sqrt, rsqrt)
CUDARC_EACH(CUDARC_LIBM, exp, exp2, exp10, tanh)
CUDARC_EACH(CUDARC_LIBM, floor, ceil, trunc, rint)
CUDARC_LIBM(log)
CUDARC_LIBM(log2)
CUDARC_LIBM(log10)
CUDARC_UNARY(htanh_approx, h2tanh_approx, tanhf(a))
CUDARC_UNARY(hrcp, h2rcp, 1 / a)
CUDARC_HOST_DEFINE(One_, __habs, (One_ x), CUDARC_CODED(x.__x & 0x7fff))
CUDARC_HOST_DEFINE(One_, __hneg, (One_ x), CUDARC_CODED(x.__x ^ 0x8000))
CUDARC_HOST_DEFINE(Two_, __habs2, (Two_ v), {__habs(v.x), __habs(v.y)})
CUDARC_HOST_DEFINE(Two_, __hneg2, (Two_ v), {__hneg(v.x), __hneg(v.y)})

#define CUDARC_BINARY(name, pair, pragma, ...)                                 \
  CUDARC_HOST_FN One_ name(One_ x, One_ y) {                                   \
    pragma float a = CUDARC_WIDE(x), b = CUDARC_WIDE(y);                       \
    return CUDARC_NARROWED(__VA_ARGS__);                                       \
  }                                                                            \
  CUDARC_HOST_DEFINE(Two_, pair, (Two_ a, Two_ b),                             \
                     {name(a.x, b.x), name(a.y, b.y)})
#define CUDARC_OPERATION(name, operation)                                      \
  CUDARC_BINARY(name, name##2, , a operation b)                                \
  CUDARC_BINARY(name##_rn, name##2_rn, CUDARC_UNFUSED, a operation b)          \
  CUDARC_BINARY(name##_sat, name##2_sat, , __saturatef(a operation b))
CUDARC_OPERATION(__hadd, +)
CUDARC_OPERATION(__hsub, -)
CUDARC_OPERATION(__hmul, *)
CUDARC_BINARY(__hdiv, __h2div, , a / b)

// A NaN loses, and -0 is less than 0.
#define CUDARC_EXTREME(name, beats, takes_sign)                                \
  CUDARC_BINARY(                                                               \
      name, name##2, ,                                                         \
      b != b || a beats b || (a == b && x.__x >> 15 == takes_sign) ? a : b)    \
  CUDARC_BINARY(name##_nan, name##2_nan, ,                                     \
                a != a || b != b ? a + b : CUDARC_WIDE(name(x, y)))
CUDARC_EXTREME(__hmin, <, 1)
CUDARC_EXTREME(__hmax, >, 0)

#define CUDARC_FUSED(suffix, ...)                                              \
  CUDARC_FN One_ __hfma##suffix(One_ x, One_ y, One_ z) {                      \
    float a =                                                                  \
        CUDARC_FORMAT::fma(CUDARC_WIDE(x), CUDARC_WIDE(y), CUDARC_WIDE(z));    \
    return CUDARC_NARROWED(__VA_ARGS__);                                       \
  }                                                                            \
  CUDARC_DEFINE(                                                               \
      Two_, __hfma2##suffix, (Two_ a, Two_ b, Two_ c),                         \
      {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)})
CUDARC_FUSED(, a)
CUDARC_FUSED(_sat, __saturatef(a))
CUDARC_FUSED(_relu, a <= 0 ? 0 : a)
CUDARC_DEFINE(Two_, __hcmadd, (Two_ a, Two_ b, Two_ c),
              {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)),
               __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))})

#define CUDARC_ATOMIC(Type_, add)                                              \
  CUDARC_DEFINE(Type_, atomicAdd, (Type_ * to, Type_ value),                   \
                cudarc::atomic_add(                                            \
                    to, value, [](Type_ a, Type_ b) { return add(a, b); }))
CUDARC_ATOMIC(One_, __hadd)
CUDARC_ATOMIC(Two_, __hadd2)

// Comparisons. Those that end in `u` are true of a NaN.

#define CUDARC_TEST(name, ...)                                                 \
  CUDARC_HOST_FN bool __h##name(One_ x, One_ y) {                              \
    float a = CUDARC_WIDE(x), b = CUDARC_WIDE(y);                              \
    return __VA_ARGS__;                                                        \
  }                                                                            \
  CUDARC_HOST_DEFINE(bool, __hb##name##2, (Two_ a, Two_ b),                    \
                     __h##name(a.x, b.x) && __h##name(a.y, b.y))               \
  CUDARC_HOST_DEFINE(Two_, __h##name##2, (Two_ a, Two_ b),                     \
                     {CUDARC_NARROWED(__h##name(a.x, b.x)),                    \
                      CUDARC_NARROWED(__h##name(a.y, b.y))})                   \
  CUDARC_HOST_DEFINE(unsigned, __h##name##2_mask, (Two_ a, Two_ b),            \
                     0xffffu * __h##name(a.x, b.x) |                           \
                         0xffff0000 * __h##name(a.y, b.y))
#define CUDARC_TESTS(name, holds)                                              \
  CUDARC_TEST(name, holds)                                                     \
  CUDARC_TEST(name##u, a != a || b != b || holds)
CUDARC_TESTS(eq, a == b)
CUDARC_TESTS(ne, a > b || b > a)
CUDARC_TESTS(lt, b > a)
CUDARC_TESTS(le, a <= b)
CUDARC_TESTS(gt, a > b)
CUDARC_TESTS(ge, a >= b)
CUDARC_HOST_DEFINE(bool, __hisnan, (One_ x), __hneu(x, x))
CUDARC_HOST_DEFINE(Two_, __hisnan2, (Two_ v), __hneu2(v, v))
CUDARC_HOST_DEFINE(int, __hisinf, (One_ x),
                   __builtin_isinf(CUDARC_WIDE(x)) ? 1 - (x.__x >> 15) * 2 : 0)

// Operators.

#define CUDARC_OPERATOR(Type_, sign, name)                                     \
  CUDARC_HOST_DEFINE(Type_, operator sign, (Type_ a, Type_ b), name(a, b))     \
  CUDARC_HOST_DEFINE(Type_ &, operator sign## =, (Type_ & a, Type_ b),         \
                     a = name(a, b))
#define CUDARC_STEP(Type_, sign, one)                                          \
  CUDARC_HOST_DEFINE(Type_ &, operator sign##sign, (Type_ & a),                \
                     a = a sign one)                                           \
  CUDARC_HOST_FN Type_ operator sign##sign(Type_ &a, int) {                    \
    Type_ old = a;                                                             \
    return sign##sign a, old;                                                  \
  }
#define CUDARC_RELATION(Type_, sign, name)                                     \
  CUDARC_HOST_DEFINE(bool, operator sign, (Type_ a, Type_ b), name(a, b))
#define CUDARC_OPERATORS(Type_, b, n, divide, one)                             \
  CUDARC_OPERATOR(Type_, +, __hadd##n)                                         \
  CUDARC_OPERATOR(Type_, -, __hsub##n)                                         \
  CUDARC_OPERATOR(Type_, *, __hmul##n)                                         \
  CUDARC_OPERATOR(Type_, /, divide)                                            \
  CUDARC_HOST_DEFINE(Type_, operator+, (Type_ a), a)                           \
  CUDARC_HOST_DEFINE(Type_, operator-, (Type_ a), __hneg##n(a))                \
  CUDARC_STEP(Type_, +, one)                                                   \
  CUDARC_STEP(Type_, -, one)                                                   \
  CUDARC_RELATION(Type_, ==, __h##b##eq##n)                                    \
  CUDARC_RELATION(Type_, !=, __h##b##neu##n)                                   \
  CUDARC_RELATION(Type_, <, __h##b##lt##n)                                     \
  CUDARC_RELATION(Type_, <=, __h##b##le##n)                                    \
  CUDARC_RELATION(Type_, >, __h##b##gt##n)                                     \
  CUDARC_RELATION(Type_, >=, __h##b##ge##n)
#ifndef CUDARC_NO_OPERATORS
CUDARC_OPERATORS(One_, , , __hdiv, CUDARC_NARROWED(1))
#endif
#ifndef CUDARC_NO_PAIR_OPERATORS
CUDARC_OPERATORS(Two_, b, 2, __h2div, CUDARC_NAME(__float2, 2_rn)(1))
#endif

#undef One_
#undef Two_
#undef CUDARC_FORMAT
#undef CUDARC_TYPE
#undef CUDARC_NAME
#undef CUDARC_NO_CONVERSIONS
#undef CUDARC_NO_OPERATORS
#undef CUDARC_NO_PAIR_OPERATORS
