// cuda_fp8.h, in software. These are NVIDIA's formats on every GPU, even on
// gfx942, whose own instructions have others.
#pragma once
#include "cuda_bf16.h"

using __nv_fp8_storage_t = unsigned char;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

__device__ inline __nv_fp8_storage_t
__nv_cvt_float_to_fp8(float x, __nv_saturation_t saturation,
                      __nv_fp8_interpretation_t format) {
  if (x != x)
    return 0x7f;
  bool e4m3 = format == __NV_E4M3;
  int mantissa = e4m3 ? 3 : 2, least = e4m3 ? -6 : -14;
  int largest = e4m3 ? 0x7e : 0x7b;
  // Anything past this is out of range, and stays so.
  float size = fminf(fabsf(x), 65536.0f);
  int exponent = int(cudarc::bits<unsigned>(size) >> 23) - 127;
  exponent = exponent < least ? least : exponent;
  int steps = int(rintf(ldexpf(size, mantissa - exponent)));
  int code = ((exponent - least) << mantissa) + steps;
  if (code > largest)
    code = largest + (saturation == __NV_NOSAT);
  return code | (cudarc::bits<unsigned>(x) >> 24 & 0x80);
}

__device__ inline __half_raw
__nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t code,
                        __nv_fp8_interpretation_t format) {
  if (format == __NV_E5M2)
    return cudarc::bits<__half_raw>(code << 8);
  if ((code & 0x7f) == 0x7f)
    return cudarc::bits<__half_raw>(0x7fff);
  // The same fields in a half, whose bias is greater by 8.
  auto small = cudarc::bits<__half>((code & 0x80) << 8 | (code & 0x7f) << 7);
  return cudarc::bits<__half_raw>(__float2half(__half2float(small) * 256));
}

#define CUDARC_TO_FP8(name, Type_, value)                                      \
  CUDARC_DEFINE(__nv_fp8_storage_t, __nv_cvt_##name##_to_fp8,                  \
                (Type_ x, __nv_saturation_t saturation,                        \
                 __nv_fp8_interpretation_t format),                            \
                __nv_cvt_float_to_fp8(value, saturation, format))
CUDARC_TO_FP8(double, double, cudarc::narrow(x))
CUDARC_TO_FP8(halfraw, __half_raw, __half2float(x))
CUDARC_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __bfloat162float(x))

namespace cudarc {
template <__nv_fp8_interpretation_t Format_> struct Fp8 {
  __nv_fp8_storage_t __x;

  Fp8() = default;
  template <class Type_, class = Scalar<Type_>>
  __device__ explicit Fp8(Type_ x)
      : __x(__nv_cvt_float_to_fp8(narrow(x), __NV_SATFINITE, Format_)) {}
  __device__ explicit Fp8(__half x) : Fp8(__half2float(x)) {}
  __device__ explicit Fp8(__nv_bfloat16 x) : Fp8(float(x)) {}

  __device__ __half widen() const {
    return __nv_cvt_fp8_to_halfraw(__x, Format_);
  }
  __device__ explicit operator __half() const { return widen(); }
  __device__ explicit operator __nv_bfloat16() const {
    return __half2float(widen());
  }
  template <class Type_, class = Scalar<Type_>>
  __device__ explicit operator Type_() const {
    return Type_(__half2float(widen()));
  }
};
} // namespace cudarc

using __nv_fp8_e4m3 = cudarc::Fp8<__NV_E4M3>;
using __nv_fp8_e5m2 = cudarc::Fp8<__NV_E5M2>;
