// The scalar 8-bit floats. Finite values saturate.
#pragma once
#pragma GCC system_header

#include <hip/hip_bf16.h>

using __hip_fp8_storage_t = unsigned char;

namespace hip_cpu {
// `Largest` is the code of the largest finite value. With no code above it, the
// format is FNUZ: its one NaN takes the place of negative zero.
template <int Mantissa, int Bias, unsigned Largest> struct Float8 {
  static constexpr bool fnuz = Largest == 0x7f, has_infinity = Largest == 0x7b;
  __hip_fp8_storage_t __x;

  Float8() = default;
  template <class T, class = decltype(double(T()))> Float8(T value) {
    double x = double(value);
    if (isfinite(x))
      __x = min(encode(fabs(x), Mantissa, Bias), Largest);
    else
      __x = fnuz ? 0x80 : has_infinity && isinf(x) ? 0x7c : 0x7f;
    if (signbit(x) && !(fnuz && __x == 0))
      __x |= 0x80;
  }

  operator float() const {
    unsigned size = __x & 0x7f;
    float x = decode(size, Mantissa, Bias);
    if (size > Largest || (fnuz && __x == 0x80))
      x = size == 0x7c ? __builtin_inff() : __builtin_nanf("");
    return __x >> 7 ? -x : x;
  }
};
} // namespace hip_cpu

using __hip_fp8_e4m3 = hip_cpu::Float8<3, 7, 0x7e>;
using __hip_fp8_e5m2 = hip_cpu::Float8<2, 15, 0x7b>;
using __hip_fp8_e4m3_fnuz = hip_cpu::Float8<3, 8, 0x7f>;
using __hip_fp8_e5m2_fnuz = hip_cpu::Float8<2, 16, 0x7f>;
