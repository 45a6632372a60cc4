// cuda_fp8.h, in software. These are NVIDIA's formats on every GPU, even on
// gfx942, whose own instructions have others.
#pragma once
#include "cuda_bf16.h"
#define __CUDA_FP8_H__
#define __CUDA_FP8_TYPES_EXIST__

using __nv_fp8_storage_t = unsigned char;
using __nv_fp8x2_storage_t = unsigned short;
using __nv_fp8x4_storage_t = unsigned;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

CUDARC_HOST_FN __nv_fp8_storage_t __nv_cvt_float_to_fp8(
    float x, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {
  if (x != x)
    return 0x7f;
  bool e4m3 = format == __NV_E4M3;
  int mantissa = e4m3 ? 3 : 2, least = e4m3 ? -6 : -14;
  int largest = e4m3 ? 0x7e : 0x7b;
  // Anything past this is out of range, and stays so.
  float size = __builtin_fminf(__builtin_fabsf(x), 65536.0f);
  int exponent = int(cudarc::bits<unsigned>(size) >> 23) - 127;
  exponent = exponent < least ? least : exponent;
  int steps = int(__builtin_rintf(__builtin_ldexpf(size, mantissa - exponent)));
  int code = ((exponent - least) << mantissa) + steps;
  if (code > largest)
    code = largest + (saturation == __NV_NOSAT);
  return code | (cudarc::bits<unsigned>(x) >> 24 & 0x80);
}

CUDARC_HOST_FN __half_raw __nv_cvt_fp8_to_halfraw(
    __nv_fp8_storage_t code, __nv_fp8_interpretation_t format) {
  if (format == __NV_E5M2)
    return cudarc::bits<__half_raw>(code << 8);
  if ((code & 0x7f) == 0x7f)
    return cudarc::bits<__half_raw>(0x7fff);
  // The same fields in a half, whose bias is greater by 8.
  auto small = cudarc::bits<__half>((code & 0x80) << 8 | (code & 0x7f) << 7);
  return cudarc::bits<__half_raw>(__float2half(__half2float(small) * 256));
}

CUDARC_HOST_DEFINE(__half2_raw, __nv_cvt_fp8x2_to_halfraw2,
                   (__nv_fp8x2_storage_t codes,
                    __nv_fp8_interpretation_t format),
                   {__nv_cvt_fp8_to_halfraw(codes, format).x,
                    __nv_cvt_fp8_to_halfraw(codes >> 8, format).x})

#define CUDARC_HOW                                                             \
  __nv_saturation_t saturation, __nv_fp8_interpretation_t format
#define CUDARC_TO_FP8(name, Type_, value)                                      \
  CUDARC_HOST_DEFINE(__nv_fp8_storage_t, __nv_cvt_##name##_to_fp8,             \
                     (Type_ x, CUDARC_HOW),                                    \
                     __nv_cvt_float_to_fp8(value, saturation, format))
#define CUDARC_TO_FP8_PAIR(name, Pair_, Type_)                                 \
  CUDARC_HOST_DEFINE(                                                          \
      __nv_fp8x2_storage_t, __nv_cvt_##name##2_to_fp8x2,                       \
      (Pair_ v, CUDARC_HOW),                                                   \
      __nv_cvt_##name##_to_fp8(Type_{v.x}, saturation, format) |               \
          __nv_cvt_##name##_to_fp8(Type_{v.y}, saturation, format) << 8)
CUDARC_TO_FP8(double, double, cudarc::narrow(x))
CUDARC_TO_FP8(halfraw, __half_raw, __half2float(x))
CUDARC_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __bfloat162float(x))
CUDARC_TO_FP8_PAIR(float, float2, float)
CUDARC_TO_FP8_PAIR(double, double2, double)
CUDARC_TO_FP8_PAIR(halfraw, __half2_raw, __half_raw)
CUDARC_TO_FP8_PAIR(bfloat16raw, __nv_bfloat162_raw, __nv_bfloat16_raw)

namespace cudarc {
template <__nv_fp8_interpretation_t Format_> struct Fp8 {
  __nv_fp8_storage_t __x;

  Fp8() = default;
  template <class Type_, class = Scalar<Type_>>
  __host__ __device__ explicit Fp8(Type_ x)
      : __x(__nv_cvt_float_to_fp8(narrow(x), __NV_SATFINITE, Format_)) {}
  __host__ __device__ explicit Fp8(__half x) : Fp8(__half2float(x)) {}
  __host__ __device__ explicit Fp8(__nv_bfloat16 x)
      : Fp8(__bfloat162float(x)) {}

  __host__ __device__ __half widen() const {
    return __nv_cvt_fp8_to_halfraw(__x, Format_);
  }
  __host__ __device__ explicit operator __half() const { return widen(); }
  __host__ __device__ explicit operator __nv_bfloat16() const {
    return __float2bfloat16(__half2float(widen()));
  }
  template <class Type_, class = Scalar<Type_>>
  __host__ __device__ explicit operator Type_() const {
    if constexpr (Type_(0.5) != 0)
      return __half2float(widen());
    else
      return saturate<Type_>(__half2float(widen()), Round::rz);
  }
};

template <__nv_fp8_interpretation_t Format_> struct Fp8x2 {
  __nv_fp8x2_storage_t __x;

  Fp8x2() = default;
  template <class Pair_, class = decltype(Pair_().y)>
  __host__ __device__ explicit Fp8x2(Pair_ v)
      : __x(Fp8<Format_>(v.x).__x | Fp8<Format_>(v.y).__x << 8) {}
  __host__ __device__ explicit operator __half2() const {
    return __nv_cvt_fp8x2_to_halfraw2(__x, Format_);
  }
  __host__ __device__ explicit operator float2() const {
    return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, Format_));
  }
};

template <__nv_fp8_interpretation_t Format_> struct Fp8x4 {
  __nv_fp8x4_storage_t __x;

  Fp8x4() = default;
  template <class Pair_>
  __host__ __device__ explicit Fp8x4(Pair_ low, Pair_ high)
      : __x(Fp8x2<Format_>(low).__x | unsigned(Fp8x2<Format_>(high).__x)
                                          << 16) {}
  template <class Four_, class = decltype(Four_().w)>
  __host__ __device__ explicit Fp8x4(Four_ v)
      : Fp8x4(float2{narrow(v.x), narrow(v.y)},
              float2{narrow(v.z), narrow(v.w)}) {}
  __host__ __device__ explicit operator float4() const {
    float2 low(bits<Fp8x2<Format_>>(__x)),
        high(bits<Fp8x2<Format_>>(__x >> 16));
    return {low.x, low.y, high.x, high.y};
  }
};
} // namespace cudarc

using __nv_fp8_e4m3 = cudarc::Fp8<__NV_E4M3>;
using __nv_fp8_e5m2 = cudarc::Fp8<__NV_E5M2>;
using __nv_fp8x2_e4m3 = cudarc::Fp8x2<__NV_E4M3>;
using __nv_fp8x2_e5m2 = cudarc::Fp8x2<__NV_E5M2>;
using __nv_fp8x4_e4m3 = cudarc::Fp8x4<__NV_E4M3>;
using __nv_fp8x4_e5m2 = cudarc::Fp8x4<__NV_E5M2>;
