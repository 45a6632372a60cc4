// The operators, each defined for every value of its operands.

namespace rocm {

// Unsigned arithmetic wraps, and its low bits are those of the signed result.
template <class T> DEVICE T Add(T a, T b) { return T(U64(a) + U64(b)); }
template <class T> DEVICE T Sub(T a, T b) { return T(U64(a) - U64(b)); }
template <class T> DEVICE T Mul(T a, T b) { return T(U64(a) * U64(b)); }
template <class T> DEVICE T Neg(T a) { return T(0 - U64(a)); }
template <class T> DEVICE T Abs(T a) {
  return a > 0 || !is_signed<T> ? a : Neg(a);
}
template <class T> DEVICE T Min(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T Max(T a, T b) { return a < b ? b : a; }

template <class T> DEVICE T Div(T a, T b) {
  return b == 0 ? T(0) : is_signed<T> && b == T(-1) ? Neg(a) : T(a / b);
}

template <class T> DEVICE T Rem(T a, T b) {
  return b == 0 ? a : is_signed<T> && b == T(-1) ? T(0) : T(a % b);
}

template <class T> DEVICE T Shl(T a, T b) {
  return T(U64(a) << (U32(b) & (8 * sizeof(T) - 1)));
}

template <class T> DEVICE T Shr(T a, T b) {
  return T(a >> (U32(b) & (8 * sizeof(T) - 1)));
}

template <class T> DEVICE T And(T a, T b) { return T(a & b); }
template <class T> DEVICE T Or(T a, T b) { return T(a | b); }
template <class T> DEVICE T Xor(T a, T b) { return T(a ^ b); }
template <class T> DEVICE T Not(T a) { return T(~a); }
DEVICE Bool Not(Bool a) { return !a; }

template <class T> DEVICE Bool Equal(T a, T b) { return a == b; }
template <class T> DEVICE Bool Less(T a, T b) { return a < b; }
template <class T> DEVICE Bool LessOrEqual(T a, T b) { return a <= b; }

// NVRTC has no pragma against fusing, but never fuses these products.
#if defined(__CUDA_ARCH__)
DEVICE F32 Mul(F32 a, F32 b) { return __fmul_rn(a, b); }
DEVICE F64 Mul(F64 a, F64 b) { return __dmul_rn(a, b); }
#else
DEVICE F32 Mul(F32 a, F32 b) { return a * b; }
DEVICE F64 Mul(F64 a, F64 b) { return a * b; }
#endif

// Unlike Min and Max, these give NaN if either value is NaN.
template <class T> DEVICE T Least(T a, T b) { return a < b || a != a ? a : b; }
template <class T> DEVICE T Greatest(T a, T b) {
  return a > b || a != a ? a : b;
}
#if __CUDA_ARCH__ >= 800
DEVICE F32 Least(F32 a, F32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
DEVICE F32 Greatest(F32 a, F32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif

#define FLOAT_OPERATORS(T, f)                                                  \
  DEVICE T Add(T a, T b) { return a + b; }                                     \
  DEVICE T Sub(T a, T b) { return a - b; }                                     \
  DEVICE T Div(T a, T b) { return a / b; }                                     \
  DEVICE T Neg(T a) { return -a; }                                             \
  DEVICE T Abs(T a) { return ::fabs##f(a); }                                   \
  DEVICE T Rem(T a, T b) { return ::fmod##f(a, b); }                           \
  DEVICE T Min(T a, T b) { return ::fmin##f(a, b); }                           \
  DEVICE T Max(T a, T b) { return ::fmax##f(a, b); }                           \
  DEVICE T split(T a, int *exponent) { return ::frexp##f(a, exponent); }       \
  DEVICE T scaled(T a, int exponent) { return ::ldexp##f(a, exponent); }
FLOAT_OPERATORS(F32, f)
FLOAT_OPERATORS(F64, )

template <class T> DEVICE Complex<T> MakeComplex(T re, T im) {
  return {re, im};
}
template <class T> DEVICE T Real(Complex<T> a) { return a.re; }
template <class T> DEVICE T Imaginary(Complex<T> a) { return a.im; }
template <class T> DEVICE Complex<T> Neg(Complex<T> a) {
  return {-a.re, -a.im};
}

template <class T> DEVICE Bool Equal(Complex<T> a, Complex<T> b) {
  return a.re == b.re && a.im == b.im;
}

template <class T> DEVICE Complex<T> Add(Complex<T> a, Complex<T> b) {
  return {a.re + b.re, a.im + b.im};
}

template <class T> DEVICE Complex<T> Sub(Complex<T> a, Complex<T> b) {
  return {a.re - b.re, a.im - b.im};
}

template <class T> DEVICE Complex<T> Mul(Complex<T> a, Complex<T> b) {
  return {Mul(a.re, b.re) - Mul(a.im, b.im), Mul(a.re, b.im) + Mul(a.im, b.re)};
}

// The power of two that brings the larger part to between a half and one.
template <class T> DEVICE int exponent_of(Complex<T> a) {
  const T larger = Max(Abs(a.re), Abs(a.im));
  int exponent = 0;
  if (larger - larger == 0)
    split(larger, &exponent);
  return exponent;
}

template <class T> DEVICE Complex<T> scaled(Complex<T> a, int exponent) {
  return {scaled(a.re, exponent), scaled(a.im, exponent)};
}

// Smith's formula, on operands that are scaled so that no step overflows.
template <class T> DEVICE Complex<T> Div(Complex<T> a, Complex<T> b) {
  if (b.re == 0 && b.im == 0)
    return {a.re / Abs(b.re), a.im / Abs(b.re)};
  const int above = exponent_of(a), below = exponent_of(b);
  a = scaled(a, -above), b = scaled(b, -below);
  if (Abs(b.re) < Abs(b.im))
    a = {a.im, -a.re}, b = {b.im, -b.re};
  const T ratio = b.im / b.re, divisor = b.re + Mul(b.im, ratio);
  const Complex<T> result = {(a.re + Mul(a.im, ratio)) / divisor,
                             (a.im - Mul(a.re, ratio)) / divisor};
  return scaled(result, above - below);
}

} // namespace rocm
