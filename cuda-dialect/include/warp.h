// Warps of 32 lanes. Each half of a 64-lane wave is a warp of its own.
#pragma once

namespace cudarc {
__device__ inline int wave_size() { return CUDARC_HIP(warpSize); }

// This warp's part of a mask of the wave's lanes.
__device__ inline unsigned own(unsigned long long lanes) {
  return lanes >> (__lane_id() & 32);
}

// The `value` of a lane of the wave. `read` moves one word of it.
template <class Read_, class Type_>
__device__ inline Type_ from_lane(Read_ read, Type_ value, int lane) {
  struct Words_ {
    int word[(sizeof(Type_) + 3) / 4];
  } words = cudarc::bits<Words_>(value);
  for (int &word : words.word)
    word = read(word, lane);
  return cudarc::bits<Type_>(words);
}

#define CUDARC_SHUFFLE(name, source)                                           \
  template <class Read_, class Type_>                                          \
  __device__ inline Type_ name(Read_ read, unsigned, Type_ value, int by,      \
                               int width = 32) {                               \
    int self = __lane_id(), first = self & -width, end = first + width;        \
    (void)end;                                                                 \
    return from_lane(read, value, source);                                     \
  }
CUDARC_SHUFFLE(index, first + (by & (width - 1)))
CUDARC_SHUFFLE(up, self - (by & 31) < first ? self : self - (by & 31))
CUDARC_SHUFFLE(down, self + (by & 31) >= end ? self : self + (by & 31))
CUDARC_SHUFFLE(butterfly, (self ^ (by & 31)) >= end ? self : self ^ (by & 31))

// Combines the values of the lanes in `lanes`, which is not empty.
template <class Read_, class Type_, class Combine_>
__device__ inline Type_ reduce(Read_ read, unsigned lanes, Type_ value,
                               Combine_ f) {
  Type_ result = index(read, lanes, value, __builtin_ctz(lanes));
  while (lanes &= lanes - 1)
    result = f(result, index(read, lanes, value, __builtin_ctz(lanes)));
  return result;
}

// Whether the lanes of `mask` that are here all have this lane's value.
__device__ inline unsigned all_match(unsigned mask, unsigned here,
                                     unsigned same, int *verdict) {
  *verdict = (mask & here & ~same) == 0;
  return *verdict ? mask : 0;
}
} // namespace cudarc

// HIP's functions are called where the program's are, because the CPU device
// groups lanes by the source line that they call from.
#define CUDARC_READ                                                            \
  [](int word, int lane) { return (__shfl)(word, lane, cudarc::wave_size()); }
#define CUDARC_REDUCE(mask, value, result)                                     \
  cudarc::reduce(CUDARC_READ, __ballot_sync(mask, 1), +(value),                \
                 [](auto a, auto b) { return result; })

constexpr int warpSize = 32;

#define __syncwarp(...) (__syncwarp)()
#define __activemask() cudarc::own((__ballot)(1))
#define __ballot_sync(mask, ...)                                               \
  (cudarc::own((__ballot)(bool(__VA_ARGS__))) & unsigned(mask))
#define __any_sync(mask, ...) int(__ballot_sync(mask, __VA_ARGS__) != 0)
#define __all_sync(mask, ...) int(__ballot_sync(mask, !(__VA_ARGS__)) == 0)
#define __match_any_sync(mask, ...)                                            \
  (cudarc::own((__match_any)(__VA_ARGS__)) & unsigned(mask))
#define __match_all_sync(mask, value, verdict)                                 \
  cudarc::all_match(mask, __activemask(), __match_any_sync(~0u, value), verdict)
#define __shfl_sync(...) cudarc::index(CUDARC_READ, __VA_ARGS__)
#define __shfl_up_sync(...) cudarc::up(CUDARC_READ, __VA_ARGS__)
#define __shfl_down_sync(...) cudarc::down(CUDARC_READ, __VA_ARGS__)
#define __shfl_xor_sync(...) cudarc::butterfly(CUDARC_READ, __VA_ARGS__)
#define __reduce_add_sync(mask, value) CUDARC_REDUCE(mask, value, a + b)
#define __reduce_min_sync(mask, value) CUDARC_REDUCE(mask, value, b < a ? b : a)
#define __reduce_max_sync(mask, value) CUDARC_REDUCE(mask, value, a < b ? b : a)
#define __reduce_and_sync(mask, value) CUDARC_REDUCE(mask, value, (a & b))
#define __reduce_or_sync(mask, value) CUDARC_REDUCE(mask, value, a | b)
#define __reduce_xor_sync(mask, value) CUDARC_REDUCE(mask, value, a ^ b)

// The forms from before masks.
#define __ballot(...) __ballot_sync(~0u, __VA_ARGS__)
#define __any(...) __any_sync(~0u, __VA_ARGS__)
#define __all(...) __all_sync(~0u, __VA_ARGS__)
#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0u, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0u, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)
