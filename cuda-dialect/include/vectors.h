// float4 and its kin: plain structs with CUDA's alignment, and no operators.
#pragma once

#define CUDARC_VECTOR4(name, Type_, bytes)                                     \
  struct alignas(bytes) name {                                                 \
    Type_ x, y, z, w;                                                          \
  };                                                                           \
  CUDARC_HOST_DEFINE(name, make_##name, (Type_ x, Type_ y, Type_ z, Type_ w),  \
                     {x, y, z, w})
#define CUDARC_VECTORS(name, Type_)                                            \
  struct name##1 { Type_ x; };                                                 \
  struct alignas(2 * sizeof(Type_)) name##2 { Type_ x, y; };                   \
  struct name##3 { Type_ x, y, z; };                                           \
  CUDARC_HOST_DEFINE(name##1, make_##name##1, (Type_ x), {x})                  \
  CUDARC_HOST_DEFINE(name##2, make_##name##2, (Type_ x, Type_ y), {x, y})      \
  CUDARC_HOST_DEFINE(name##3, make_##name##3, (Type_ x, Type_ y, Type_ z),     \
                     {x, y, z})                                                \
  CUDARC_VECTOR4(name##4, Type_, sizeof(Type_) < 4 ? 4 * sizeof(Type_) : 16)
#define CUDARC_WIDE_VECTORS(name, Type_)                                       \
  CUDARC_VECTORS(name, Type_)                                                  \
  CUDARC_VECTOR4(name##4_16a, Type_, 16)                                       \
  CUDARC_VECTOR4(name##4_32a, Type_, 32)

CUDARC_VECTORS(char, signed char)
CUDARC_VECTORS(uchar, unsigned char)
CUDARC_VECTORS(short, short)
CUDARC_VECTORS(ushort, unsigned short)
CUDARC_VECTORS(int, int)
CUDARC_VECTORS(uint, unsigned)
CUDARC_VECTORS(float, float)
CUDARC_WIDE_VECTORS(long, long)
CUDARC_WIDE_VECTORS(ulong, unsigned long)
CUDARC_WIDE_VECTORS(longlong, long long)
CUDARC_WIDE_VECTORS(ulonglong, unsigned long long)
CUDARC_WIDE_VECTORS(double, double)
