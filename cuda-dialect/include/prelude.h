// What NVIDIA's compilers give every program, and AMD's do not.
#pragma once

// A library's host code is compiled too, and has the system's headers.
#ifdef __HIPCC_RTC__
#define __CUDACC_RTC__ 1
#else
#include <hip/hip_runtime.h>
#endif

// While HIP's header was read, macros gave each name in replaced.txt this
// prefix.
#define CUDARC_HIP(name) hips_own_##name
#include "cudarc/release_names.h"

#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define __grid_constant__

#ifndef NULL
#define NULL __null
#endif

#if !defined(assert) && defined(__HIPCC_RTC__)
#ifdef NDEBUG
#define assert(...) void(0)
#else
#define assert(...)                                                            \
  ((__VA_ARGS__) ? void(0)                                                     \
                 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __func__))
#endif
#endif

// Functions are templates, so that a program's own of the same name wins.
#define CUDARC_FN template <class = void> __device__ inline
#define CUDARC_HOST_FN template <class = void> __host__ __device__ inline
#define CUDARC_DEFINE(Result, name, parameters, ...)                           \
  CUDARC_FN Result name parameters { return __VA_ARGS__; }
#define CUDARC_HOST_DEFINE(Result, name, parameters, ...)                      \
  CUDARC_HOST_FN Result name parameters { return __VA_ARGS__; }
#define CUDARC_EACH(f, a, b, c, d) f(a) f(b) f(c) f(d)

// Keeps the operations of a block from fusing, as the CPU device always does.
#ifdef __clang__
#define CUDARC_UNFUSED _Pragma("clang fp contract(off)")
#else
#define CUDARC_UNFUSED
#endif

namespace cudarc {
using u64 = unsigned long long;

template <class To_, class From_>
__host__ __device__ inline To_ bits(const From_ &from) {
  To_ to{};
  __builtin_memcpy(static_cast<void *>(&to), &from,
                   sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <bool, class Type_ = void> struct Require;
template <class Type_> struct Require<true, Type_> {
  using type = Type_;
};
// A parameter of this type takes no part in deduction.
template <class Type_> using Same = typename Require<true, Type_>::type;
template <class Type_>
using Scalar =
    decltype(double(typename Require<!__is_class(Type_), Type_>::type()));
} // namespace cudarc

// Host code calls it under `#ifdef __CUDA_ARCH__`, where nvcc does not look.
CUDARC_HOST_FN void __trap() { __builtin_trap(); }

// CUDA promises a pause of at most twice the time, and of at most 1 ms.
CUDARC_FN void __nanosleep(unsigned nanoseconds) {
#ifdef __AMDGCN__
  for (unsigned slept = 64; slept <= nanoseconds && slept < 1000000;
       slept += 64)
    __builtin_amdgcn_s_sleep(1);
#endif
}

#include "cudarc/vectors.h"

#include "cudarc/floats.h"
#include "cudarc/integers.h"
#include "cudarc/memory.h"
#include "cudarc/simd.h"
#include "cudarc/warp.h"

#ifndef __HIPCC_RTC__
#include "cudarc/runtime.h"
#endif

// Without this, PTX would get as far as AMD's assembler.
#if defined(__HIPCC_RTC__) || defined(CUDARC_REFUSE_ASM)
// clang-format off
#define asm _Pragma("GCC error \"inline PTX cannot run on AMD: write it in C++, or put it under #ifndef __HIP_PLATFORM_AMD__\"") asm
// clang-format on
#endif
// The system's headers use these spellings.
#ifdef __HIPCC_RTC__
#define __asm__ asm
#define __asm asm
#endif
