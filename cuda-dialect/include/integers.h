// The integer intrinsics that HIP lacks, or has with another meaning.
#pragma once

// HIP's counts are unsigned.
CUDARC_DEFINE(int, __popc, (unsigned x), __builtin_popcount(x))
CUDARC_DEFINE(int, __popcll, (unsigned long long x), __builtin_popcountll(x))
CUDARC_DEFINE(int, __ffs, (int x), x ? __builtin_ctz(x) + 1 : 0)
CUDARC_DEFINE(int, __ffsll, (long long x), x ? __builtin_ctzll(x) + 1 : 0)
CUDARC_DEFINE(int, __clz, (int x), x ? __builtin_clz(x) : 32)
CUDARC_DEFINE(int, __clzll, (long long x), x ? __builtin_clzll(x) : 64)

// HIP's sums and differences overflow.
#define CUDARC_MEANS(u, Integer_)                                              \
  CUDARC_DEFINE(Integer_, __##u##hadd, (Integer_ a, Integer_ b),               \
                (a & b) + ((a ^ b) >> 1))                                      \
  CUDARC_DEFINE(Integer_, __##u##rhadd, (Integer_ a, Integer_ b),              \
                (a | b) - ((a ^ b) >> 1))                                      \
  CUDARC_DEFINE(unsigned, __##u##sad, (Integer_ a, Integer_ b, unsigned sum),  \
                sum + (a > b ? unsigned(a) - b : unsigned(b) - a))
CUDARC_MEANS(, int)
CUDARC_MEANS(u, unsigned)

// HIP's function of this name is signed.
CUDARC_DEFINE(unsigned, __umul24, (unsigned a, unsigned b),
              (a & 0xffffff) * (b & 0xffffff))

#define CUDARC_FUNNEL(suffix, count)                                           \
  CUDARC_DEFINE(unsigned, __funnelshift_l##suffix,                             \
                (unsigned low, unsigned high, unsigned by),                    \
                (cudarc::u64(high) << 32 | low) << (count) >> 32)              \
  CUDARC_DEFINE(unsigned, __funnelshift_r##suffix,                             \
                (unsigned low, unsigned high, unsigned by),                    \
                (cudarc::u64(high) << 32 | low) >> (count))
CUDARC_FUNNEL(, by & 31)
CUDARC_FUNNEL(c, by < 32 ? by : 32)

// The place of the set bit that is `offset` set bits on from `base`.
CUDARC_FN unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0)
    return mask >> base & 1 ? base : ~0u;
  for (int step = offset < 0 ? -1 : 1; base < 32; base += step)
    if (mask >> base & 1 && (offset -= step) == 0)
      return base;
  return ~0u;
}

CUDARC_HOST_DEFINE(unsigned short, __nv_bswap16, (unsigned short x),
                   __builtin_bswap16(x))
CUDARC_HOST_DEFINE(unsigned, __nv_bswap32, (unsigned x), __builtin_bswap32(x))
CUDARC_HOST_DEFINE(cudarc::u64, __nv_bswap64, (cudarc::u64 x),
                   __builtin_bswap64(x))

#define CUDARC_EXTREMES(prefix, Integer_)                                      \
  CUDARC_HOST_DEFINE(Integer_, prefix##min, (Integer_ a, Integer_ b),          \
                     b < a ? b : a)                                            \
  CUDARC_HOST_DEFINE(Integer_, prefix##max, (Integer_ a, Integer_ b),          \
                     a < b ? b : a)
CUDARC_EXTREMES(u, unsigned)
CUDARC_EXTREMES(ll, long long)
CUDARC_EXTREMES(ull, unsigned long long)

// For operands of two types, HIP's min and max give a double. The attribute
// makes overload resolution prefer these. The CPU device's already match
// CUDA's.
#ifdef __clang__
#define CUDARC_MIXED(name, beats)                                              \
  template <class First_, class Second_, class = cudarc::Scalar<First_>,       \
            class = cudarc::Scalar<Second_>,                                   \
            class Common_ = decltype(First_() + Second_())>                    \
  __host__ __device__ inline Common_ name(First_ a, Second_ b)                 \
      __attribute__((enable_if(true, ""))) {                                   \
    return Common_(b) beats Common_(a) || a != a ? b : a;                      \
  }
CUDARC_MIXED(min, <)
CUDARC_MIXED(max, >)
#endif

// Dot products. AMD's generations have one instruction or another, or none.
namespace cudarc {
template <class Byte_>
__device__ inline unsigned dot4(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += Byte_(a >> shift) * Byte_(b >> shift);
  return sum;
}
template <class Short_, class Byte_>
__device__ inline unsigned dot2(unsigned a, unsigned b, unsigned sum) {
  using Pair_ __attribute__((vector_size(4))) = short;
  using UnsignedPair_ __attribute__((vector_size(4))) = unsigned short;
#if defined(__AMDGCN__) && __has_builtin(__builtin_amdgcn_sdot2)
  if (Byte_(-1) < 0)
    return __builtin_amdgcn_sdot2(bits<Pair_>(a),
                                  Pair_{Byte_(b), Byte_(b >> 8)}, sum, false);
  return __builtin_amdgcn_udot2(bits<UnsignedPair_>(a),
                                UnsignedPair_{Byte_(b), Byte_(b >> 8)}, sum,
                                false);
#else
  return sum + Short_(a) * Byte_(b) + Short_(a >> 16) * Byte_(b >> 8);
#endif
}
} // namespace cudarc

CUDARC_FN int __dp4a(int a, int b, int sum) {
#if defined(__AMDGCN__) && __has_builtin(__builtin_amdgcn_sdot4)
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#elif defined(__AMDGCN__) && __has_builtin(__builtin_amdgcn_sudot4)
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
  return cudarc::dot4<signed char>(a, b, sum);
#endif
}
CUDARC_FN unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
#if defined(__AMDGCN__) && __has_builtin(__builtin_amdgcn_udot4)
  return __builtin_amdgcn_udot4(a, b, sum, false);
#else
  return cudarc::dot4<unsigned char>(a, b, sum);
#endif
}

#define CUDARC_OF_VECTORS(name, Integer_, First_, Second_)                     \
  CUDARC_DEFINE(                                                               \
      Integer_, name, (First_ a, Second_ b, Integer_ sum),                     \
      name(cudarc::bits<Integer_>(a), cudarc::bits<Integer_>(b), sum))
#define CUDARC_DOTS(sign, u)                                                   \
  CUDARC_DEFINE(sign, __dp2a_lo, (sign a, sign b, sign sum),                   \
                cudarc::dot2<sign short, sign char>(a, b, sum))                \
  CUDARC_DEFINE(sign, __dp2a_hi, (sign a, sign b, sign sum),                   \
                __dp2a_lo(a, b >> 16, sum))                                    \
  CUDARC_OF_VECTORS(__dp4a, sign, u##char4, u##char4)                          \
  CUDARC_OF_VECTORS(__dp2a_lo, sign, u##short2, u##char4)                      \
  CUDARC_OF_VECTORS(__dp2a_hi, sign, u##short2, u##char4)
CUDARC_DOTS(signed, )
CUDARC_DOTS(unsigned, u)
