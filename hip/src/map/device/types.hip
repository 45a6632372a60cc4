// The scalar types of generated kernels. Nothing here needs a header.

#define DEVICE static __device__ inline __attribute__((always_inline))
#define NOINLINE static __device__ __attribute__((noinline))
#define UNROLL _Pragma("unroll")

// Each operation is rounded by itself, as in Rust.
#if defined(__CUDA_ARCH__)
#undef DEVICE
#define DEVICE static __device__ __forceinline__
#elif defined(__clang__)
#pragma clang fp contract(off)
#elif !defined(__x86_64__)
#pragma GCC optimize("fp-contract=off")
#endif

namespace rocm {

constexpr unsigned BLOCK = 256;

using Bool = bool;
using I8 = signed char;
using I16 = short;
using I32 = int;
using I64 = long long;
using U8 = unsigned char;
using U16 = unsigned short;
using U32 = unsigned;
using U64 = unsigned long long;
using F32 = float;
using F64 = double;

struct F16 {
  U16 bits;
};

struct Bf16 {
  U16 bits;
};

template <class T> struct Complex {
  T re, im;
};
using C32 = Complex<F32>;
using C64 = Complex<F64>;

enum class Encoding { Ieee, FiniteNan, Fnuz, Finite, TwosComplement };

// An element type of the lowp crate, with the parameters of its Format.
template <int Bits, int Mantissa, int Bias, U32 MaxCode, Encoding Kind>
struct Narrow {
  static constexpr int BITS = Bits, MANTISSA = Mantissa, BIAS = Bias;
  static constexpr int EMIN = 1 - Bias, EMAX = int(MaxCode >> Mantissa) - Bias;
  static constexpr U32 MAX_CODE = MaxCode, SIGN = 1u << (Bits - 1);
  static constexpr Encoding ENCODING = Kind;
  U8 bits;
};

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_float = same<T, F32> || same<T, F64>;
template <class T> constexpr bool is_complex = same<T, C32> || same<T, C64>;
template <class T>
constexpr bool is_signed =
    same<T, I8> || same<T, I16> || same<T, I32> || same<T, I64>;
template <class T>
constexpr bool is_integer = is_signed<T> || same<T, U8> || same<T, U16> ||
                            same<T, U32> || same<T, U64> || same<T, Bool>;

// The unsigned integer of a type's size.
template <int SIZE> struct OfSize {
  using Type = U64;
};
template <> struct OfSize<1> {
  using Type = U8;
};
template <> struct OfSize<2> {
  using Type = U16;
};
template <> struct OfSize<4> {
  using Type = U32;
};
template <class T> using Unsigned = typename OfSize<sizeof(T)>::Type;

// Neighbouring elements, aligned so that they move in the fewest instructions.
template <class T, int N>
struct alignas(N == 1               ? alignof(T)
               : N * sizeof(T) < 16 ? N * sizeof(T)
                                    : 16) Pack {
  T at[N];
};

template <class To, class From> DEVICE To bit_cast(From value) {
  union {
    From from;
    To to;
  } both = {value};
  return both.to;
}

// Most indices are small, and devices divide 32-bit numbers much faster.
DEVICE U64 quotient(U64 a, U64 b) {
  return (a | b) >> 32 ? a / b : U32(a) / U32(b);
}

} // namespace rocm
