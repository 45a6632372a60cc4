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

#define FLOAT_OPERATORS(T, f)                                                  \
  DEVICE T Add(T a, T b) { return a + b; }                                     \
  DEVICE T Sub(T a, T b) { return a - b; }                                     \
  DEVICE T Div(T a, T b) { return a / b; }                                     \
  DEVICE T Neg(T a) { return -a; }                                             \
  DEVICE T Abs(T a) { return ::fabs##f(a); }                                   \
  DEVICE T Rem(T a, T b) { return ::fmod##f(a, b); }                           \
  DEVICE T Min(T a, T b) { return ::fmin##f(a, b); }                           \
  DEVICE T Max(T a, T b) { return ::fmax##f(a, b); }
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

template <class T> DEVICE Complex<T> Div(Complex<T> a, Complex<T> b) {
  const T square = Mul(b.re, b.re) + Mul(b.im, b.im);
  return {(Mul(a.re, b.re) + Mul(a.im, b.im)) / square,
          (Mul(a.im, b.re) - Mul(a.re, b.im)) / square};
}

} // namespace rocm
