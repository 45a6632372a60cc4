// The fixed-width integers.
#pragma once

#define CUDARC_INTEGER(name, Signed, Unsigned)                                 \
  using name = Signed;                                                         \
  using u##name = Unsigned;                                                    \
  namespace std {                                                              \
  using ::name;                                                                \
  using ::u##name;                                                             \
  }
CUDARC_INTEGER(int8_t, signed char, unsigned char)
CUDARC_INTEGER(int16_t, short, unsigned short)
CUDARC_INTEGER(int32_t, int, unsigned)
CUDARC_INTEGER(int64_t, __INT64_TYPE__, __UINT64_TYPE__)
CUDARC_INTEGER(intptr_t, __INTPTR_TYPE__, __UINTPTR_TYPE__)

#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX __INT64_MAX__
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295u
#define UINT64_MAX __UINT64_MAX__
#define SIZE_MAX __SIZE_MAX__
