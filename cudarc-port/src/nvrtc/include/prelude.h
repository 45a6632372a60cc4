// What NVRTC gives every program, and hiprtc does not.
#pragma once

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define __grid_constant__

// A template, so that a program's own function of the same name wins.
#define CUDARC_FN template <class = void> __device__ inline

#ifndef NULL
#define NULL __null
#endif

#ifndef assert
#ifdef NDEBUG
#define assert(...) void(0)
#else
#define assert(...)                                                            \
  ((__VA_ARGS__) ? void(0)                                                     \
                 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __func__))
#endif
#endif

namespace cudarc {
template <class To_, class From_> __device__ inline To_ bits(From_ from) {
  To_ to{};
  __builtin_memcpy(static_cast<void *>(&to), &from,
                   sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

// Adds to a value of 16 or 32 bits atomically, and gives the old one.
template <class Type_>
__device__ Type_ atomic_add(Type_ *address, Type_ value) {
  unsigned offset = reinterpret_cast<size_t>(address) & 3, shift = 8 * offset;
  unsigned mask = ~0u >> (32 - 8 * sizeof(Type_)) << shift;
  auto word =
      reinterpret_cast<unsigned *>(reinterpret_cast<char *>(address) - offset);
  for (unsigned seen = *word;;) {
    Type_ old = cudarc::bits<Type_>(seen >> shift);
    unsigned next = (seen & ~mask) | cudarc::bits<unsigned>(Type_(old + value))
                                         << shift;
    unsigned found = atomicCAS(word, seen, next);
    if (found == seen)
      return old;
    seen = found;
  }
}

template <class Byte_, class Type_>
__device__ inline Type_ dot4(Type_ a, Type_ b, Type_ sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += Type_(Byte_(a >> shift)) * Type_(Byte_(b >> shift));
  return sum;
}
} // namespace cudarc

CUDARC_FN void __trap() { __builtin_trap(); }
CUDARC_FN int __dp4a(int a, int b, int sum) {
  return cudarc::dot4<signed char>(a, b, sum);
}
CUDARC_FN unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  return cudarc::dot4<unsigned char>(a, b, sum);
}
// Subtracts each signed byte, and saturates.
CUDARC_FN unsigned __vsubss4(unsigned a, unsigned b) {
  unsigned bytes = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    int x = (signed char)(a >> shift) - (signed char)(b >> shift);
    bytes |= unsigned((x < -128 ? -128 : x > 127 ? 127 : x) & 0xff) << shift;
  }
  return bytes;
}

#include "cudarc/intrinsics.h"
#include "cudarc/warp.h"

// Without this, PTX would get as far as AMD's assembler.
// clang-format off
#define asm _Pragma("GCC error \"inline PTX cannot run on AMD: write it in C++, or put it under #ifndef __HIP_PLATFORM_AMD__\"") asm
// clang-format on
#define __asm__ asm
#define __asm asm
