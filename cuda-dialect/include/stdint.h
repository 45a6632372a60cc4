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
#ifdef __INT64_TYPE__
CUDARC_INTEGER(int64_t, __INT64_TYPE__, __UINT64_TYPE__)
#else
// NVRTC, as its own headers have them.
CUDARC_INTEGER(int64_t, long long, unsigned long long)
#endif
CUDARC_INTEGER(intptr_t, int64_t, uint64_t)

#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295u
#define UINT64_MAX 18446744073709551615u
#define SIZE_MAX UINT64_MAX
