// Barriers, wave functions and atomics.
#pragma once

HIP_CPU_FN void __syncthreads() { hip_cpu::wait(hip_cpu::Scope::block); }
HIP_CPU_FN int __syncthreads_count(int vote) {
  return hip_cpu::wait(hip_cpu::Scope::block, vote != 0).values[0];
}
HIP_CPU_FN int __syncthreads_or(int vote) {
  return __syncthreads_count(vote) != 0;
}
HIP_CPU_FN int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }
HIP_CPU_FN void __threadfence() { asm volatile("" ::: "memory"); }
HIP_CPU_FN void __threadfence_block() { __threadfence(); }
HIP_CPU_FN void __threadfence_system() { __threadfence(); }
HIP_CPU_FN unsigned __lane_id() { return hip_cpu::thread_rank() % warpSize; }

// Lanes synchronise if they call from the same line of the program with the
// same mask.
#define HIP_CPU_LINE unsigned line = __builtin_LINE()

namespace hip_cpu {
template <class Mask> constexpr u64 checked(Mask mask) {
  static_assert(sizeof mask == 8, "The mask must be a 64-bit integer.");
  return mask;
}

template <class T> T read_lane(u64 mask, T value, int lane, unsigned line) {
  static_assert(sizeof value <= 8, "A shuffle moves at most 8 bytes.");
  const Rendezvous &all = wait(Scope::wave, bits<u64>(value), line, mask);
  return bits<T>(all.values[lane & (warpSize - 1)]);
}

// The lanes that are here with this value.
inline u64 matching(u64 mask, u64 own, u64 wanted, unsigned line) {
  const Rendezvous &all = wait(Scope::wave, own, line, mask);
  u64 lanes = 0;
  for (int lane = 0; lane < warpSize; lane++)
    lanes |= u64(all.values[lane] == wanted) << lane;
  return lanes & all.lanes & mask;
}
} // namespace hip_cpu

#define HIP_CPU_SHUFFLE(name, source)                                          \
  template <class Mask, class T>                                               \
  T name##_sync(Mask mask, T value, int by, int width = warpSize,              \
                HIP_CPU_LINE) {                                                \
    int self = __lane_id(), base = self & ~(width - 1);                        \
    return hip_cpu::read_lane(hip_cpu::checked(mask), value, source, line);    \
  }                                                                            \
  template <class T>                                                           \
  T name(T value, int by, int width = warpSize, HIP_CPU_LINE) {                \
    return name##_sync(~0ull, value, by, width, line);                         \
  }
HIP_CPU_SHUFFLE(__shfl, base + (by & (width - 1)))
HIP_CPU_SHUFFLE(__shfl_up, self - by < base ? self : self - by)
HIP_CPU_SHUFFLE(__shfl_down, self + by >= base + width ? self : self + by)
HIP_CPU_SHUFFLE(__shfl_xor, (self ^ by) >= base + width ? self : self ^ by)

#define HIP_CPU_VOTE(Result, name, Value, result)                              \
  template <class Mask, class T>                                               \
  Result name##_sync(Mask mask, T given, HIP_CPU_LINE) {                       \
    hip_cpu::u64 own = hip_cpu::bits<hip_cpu::u64>(Value(given));              \
    auto lanes_with = [=](hip_cpu::u64 wanted) {                               \
      return hip_cpu::matching(hip_cpu::checked(mask), own, wanted, line);     \
    };                                                                         \
    return result;                                                             \
  }                                                                            \
  template <class T> Result name(T given, HIP_CPU_LINE) {                      \
    return name##_sync(~0ull, given, line);                                    \
  }
HIP_CPU_VOTE(unsigned long long, __ballot, bool, lanes_with(1))
HIP_CPU_VOTE(int, __any, bool, lanes_with(1) != 0)
HIP_CPU_VOTE(int, __all, bool, lanes_with(0) == 0)
HIP_CPU_VOTE(unsigned long long, __match_any, T, lanes_with(own))

HIP_CPU_FN unsigned long long __activemask(HIP_CPU_LINE) {
  return __ballot(1, line);
}
template <class Mask = unsigned long long>
void __syncwarp(Mask mask = ~0ull, HIP_CPU_LINE) {
  hip_cpu::wait(hip_cpu::Scope::wave, 0, line, hip_cpu::checked(mask));
}

// One thread runs at a time, so a plain update is atomic.
#define HIP_CPU_ATOMIC(name, update)                                           \
  template <class T> T name(T *address, hip_cpu::Same<T> value) {              \
    T old = *address;                                                          \
    *address = update;                                                         \
    return old;                                                                \
  }                                                                            \
  template <class T> T name##_system(T *address, hip_cpu::Same<T> value) {     \
    return name(address, value);                                               \
  }
HIP_CPU_ATOMIC(atomicAdd, old + value)
HIP_CPU_ATOMIC(unsafeAtomicAdd, old + value)
HIP_CPU_ATOMIC(safeAtomicAdd, old + value)
HIP_CPU_ATOMIC(atomicSub, old - value)
HIP_CPU_ATOMIC(atomicExch, value)
HIP_CPU_ATOMIC(atomicMin, value < old ? value : old)
HIP_CPU_ATOMIC(atomicMax, old < value ? value : old)
HIP_CPU_ATOMIC(atomicAnd, old &value)
HIP_CPU_ATOMIC(atomicOr, old | value)
HIP_CPU_ATOMIC(atomicXor, old ^ value)
HIP_CPU_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
HIP_CPU_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T>
T atomicCAS(T *address, hip_cpu::Same<T> expected, hip_cpu::Same<T> value) {
  T old = *address;
  if (__builtin_memcmp(&old, &expected, sizeof old) == 0)
    *address = value;
  return old;
}
template <class T>
T atomicCAS_system(T *address, hip_cpu::Same<T> expected,
                   hip_cpu::Same<T> value) {
  return atomicCAS(address, expected, value);
}

// Time passes when it is read, so a loop that waits for it ends.
HIP_CPU_FN long long clock64() {
  static long long cycles;
  return cycles += 1000;
}
HIP_CPU_FN long long clock() { return clock64(); }

template <class T> T __ldg(const T *address) { return *address; }
