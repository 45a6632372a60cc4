// Conversions between the scalar types, with the bits that the host gives.

namespace rocm {

constexpr U32 F32_SIGN = 0x80000000, F32_INFINITY = 0x7F800000;
constexpr U32 F32_NAN = 0x7FC00000;

DEVICE U32 bits_of(F32 value) { return bit_cast<U32>(value); }
DEVICE U32 magnitude_bits(F32 value) { return bits_of(value) & ~F32_SIGN; }
DEVICE F32 float_of(U32 bits) { return bit_cast<F32>(bits); }
DEVICE F32 power_of_two(int exponent) {
  return float_of(U32(exponent + 127) << 23);
}

// The value of exponent and mantissa fields, as if no code were special. Moved
// into place, they are that value scaled down, subnormal numbers included.
template <int MANTISSA, int BIAS> DEVICE F32 decode_fields(U32 fields) {
  return float_of(fields << (23 - MANTISSA)) * power_of_two(127 - BIAS);
}

// The fields nearest to a magnitude that is in range. The anchor is a power of
// two whose unit in the last place is one step of the format, so adding it does
// the rounding.
template <int MANTISSA, int BIAS> DEVICE U32 round_to_fields(F32 magnitude) {
  constexpr U32 DROPPED = 23 - MANTISSA, LOWEST = U32(128 - BIAS) << 23;
  const U32 own = bits_of(magnitude) & F32_INFINITY;
  const U32 binade = own > LOWEST ? own : LOWEST;
  const U32 anchor = binade + (DROPPED << 23);
  const U32 steps = bits_of(float_of(anchor) + magnitude) - anchor;
  return (binade >> DROPPED) - (LOWEST >> DROPPED) + steps;
}

template <class E> DEVICE F32 largest() {
  return decode_fields<E::MANTISSA, E::BIAS>(E::MAX_CODE);
}

// Rounds a magnitude, and saturates. NaN gives the largest value.
template <class E> DEVICE U32 saturate(F32 magnitude) {
  return round_to_fields<E::MANTISSA, E::BIAS>(
      ::fminf(magnitude, largest<E>()));
}

template <class E> DEVICE U32 with_sign(U32 fields, F32 value) {
  const U32 sign = bits_of(value) >> (32 - E::BITS) & E::SIGN;
  if constexpr (E::ENCODING == Encoding::TwosComplement)
    return (sign ? 0 - fields : fields) & 0xFF;
  else if constexpr (E::ENCODING == Encoding::Fnuz)
    return fields ? sign | fields : 0;
  else
    return sign | fields;
}

template <class E> DEVICE E encode(F32 value) {
#if __CUDA_ARCH__ >= 890
  // The highest byte of an infinity or a NaN is E4M3's NaN of the same sign.
  if constexpr (E::ENCODING == Encoding::FiniteNan && E::MANTISSA == 3) {
    U16 pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    const Bool is_finite = ::fabsf(value) < float_of(F32_INFINITY);
    return {U8(is_finite ? pair : bits_of(value) >> 24)};
  }
#endif
  constexpr bool HAS_NAN = E::ENCODING != Encoding::Finite &&
                           E::ENCODING != Encoding::TwosComplement;
  const U32 magnitude = magnitude_bits(value);
  U32 fields = magnitude < F32_INFINITY ? saturate<E>(float_of(magnitude))
                                        : E::MAX_CODE + HAS_NAN;
  if (E::ENCODING == Encoding::Ieee && magnitude > F32_INFINITY)
    fields = E::SIGN - 1;
  return {U8(with_sign<E>(fields, value))};
}

template <class E> DEVICE F32 widen(E element) {
  const U32 code = element.bits, sign = (code & E::SIGN) << (32 - E::BITS);
  U32 fields = code & (E::SIGN - 1);
  if (E::ENCODING == Encoding::TwosComplement && sign)
    fields = 256 - code;
  if (E::ENCODING == Encoding::Fnuz && code == E::SIGN)
    return float_of(F32_NAN);
  if (E::ENCODING == Encoding::Ieee && fields == E::MAX_CODE + 1)
    return float_of(sign | F32_INFINITY);
  if (E::ENCODING != Encoding::TwosComplement && fields > E::MAX_CODE)
    return float_of(sign | F32_NAN);
  return float_of(sign | bits_of(decode_fields<E::MANTISSA, E::BIAS>(fields)));
}

DEVICE F32 widen(Bf16 value) { return float_of(U32(value.bits) << 16); }

// Some devices drop the sign of a NaN.
DEVICE F32 widen_number(F16 value) {
#if defined(__AMDGCN__)
  return F32(bit_cast<_Float16>(value.bits));
#elif defined(__CUDA_ARCH__)
  F32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
#else
  const U32 fields = value.bits & 0x7FFF;
  const F32 magnitude = fields < 0x7C00 ? decode_fields<10, 15>(fields)
                                        : float_of(fields << 13 | F32_INFINITY);
  return value.bits == fields ? magnitude : -magnitude;
#endif
}

DEVICE F32 widen(F16 value) {
  const U32 sign = U32(value.bits & 0x8000) << 16;
  return float_of(sign | bits_of(widen_number(value)));
}

template <> __device__ inline Bf16 encode<Bf16>(F32 value) {
  const U32 bits = bits_of(value), rounded = bits + 0x7FFF + (bits >> 16 & 1);
  return {U16(value != value ? bits >> 16 | 0x40 : rounded >> 16)};
}

template <> __device__ inline F16 encode<F16>(F32 value) {
  const U32 bits = bits_of(value), sign = bits >> 16 & 0x8000;
  U16 rounded;
#if defined(__AMDGCN__)
  // This keeps the rounding from being fused with the operation before it.
  asm("" : "+v"(value));
  rounded = bit_cast<U16>(_Float16(value));
#elif defined(__CUDA_ARCH__)
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded) : "f"(value));
#else
  rounded = sign | round_to_fields<10, 15>(::fminf(::fabsf(value), 65536.0f));
#endif
  return {value != value ? U16(sign | 0x7E00 | (bits >> 13 & 0x3FF)) : rounded};
}

// An inexact result has its last bit set, so that rounding it again to a much
// shorter format gives what rounding the value would.
DEVICE F32 round_to_odd(F64 value) {
  const F32 nearest = F32(value);
  const U32 away = ::fabs(F64(nearest)) > ::fabs(value);
  const U32 sign = U32(bit_cast<U64>(value) >> 32) & F32_SIGN;
  return float_of(sign | (magnitude_bits(nearest) - away) |
                  U32(F64(nearest) != value));
}

template <class To, class From> DEVICE To truncate(From value) {
  constexpr To MAX = To(~0ull >> (64 - 8 * sizeof(To) + is_signed<To>));
  constexpr To MIN = To(~MAX);
  if (value > From(MIN) && value < From(MAX))
    return To(value);
  return value != value ? To(0) : value > 0 ? MAX : MIN;
}

template <class To, class From> DEVICE To convert(From value) {
  if constexpr (same<To, From>)
    return value;
  else if constexpr (is_complex<From>)
    return {decltype(To::re)(value.re), decltype(To::re)(value.im)};
  else if constexpr (!is_integer<From> && !is_float<From>)
    return convert<To>(widen(value));
  else if constexpr (is_integer<To> && is_float<From>)
    return truncate<To>(value);
  else if constexpr (is_integer<To> || is_float<To>)
    return To(value);
  else if constexpr (same<From, F32> || sizeof(From) < 4)
    return encode<To>(F32(value));
  else
    return encode<To>(round_to_odd(F64(value)));
}

} // namespace rocm
