// What the threads of one row exchange. Shuffles stay within 32 threads, so
// results are the same on waves of 32 and of 64.

namespace rocm {

template <class T> DEVICE T from_thread(T value, U32 thread) {
  if constexpr (is_complex<T>) {
    return {from_thread(value.re, thread), from_thread(value.im, thread)};
  } else if constexpr (sizeof(T) == 8) {
    const U64 bits = bit_cast<U64>(value);
    const U32 low = from_thread(U32(bits), thread);
    return literal<T>(low | U64(from_thread(U32(bits >> 32), thread)) << 32);
  } else {
    const U32 bits = bit_cast<Unsigned<T>>(value);
    return literal<T>(__shfl(bits, int(thread), 32));
  }
}

// LANES threads of a block, each STEP after the last. Every thread of the block
// must make the same calls.
template <U32 LANES_, U32 STEP> struct Group {
  static constexpr U32 LANES = LANES_;
  // The lanes that can shuffle with each other, and how many such sets it has.
  static constexpr U32 NEAR = STEP >= 32          ? 1
                              : LANES < 32 / STEP ? LANES
                                                  : 32 / STEP;
  static constexpr U32 SETS = LANES / NEAR;

  DEVICE U32 lane() { return threadIdx.x / STEP % LANES; }
  DEVICE U32 near_lane() { return lane() % NEAR; }
  // Which of the block's groups it is.
  DEVICE U32 place() {
    return STEP == 1 ? threadIdx.x / LANES : threadIdx.x % STEP;
  }

  template <class R>
  DEVICE typename R::State from_near(typename R::State state, U32 other) {
    const U32 thread = (threadIdx.x + (other - near_lane()) * STEP) % 32;
    return NEAR == 1 ? state : R::each(state, [=](auto field) {
      return from_thread(field, thread);
    });
  }

  // A bit for each near lane that votes yes, STEP bits apart.
  DEVICE U32 votes(Bool yes) {
    U32 mask = 0;
    UNROLL for (U32 i = 0; i < NEAR; ++i) mask |= 1u << i * STEP % 32;
#ifdef __CUDA_ARCH__
    // NVRTC does not know that this is a constant.
    constexpr int warpSize = 32;
#endif
    const U32 first = (threadIdx.x - near_lane() * STEP) & (warpSize - 1);
    return NEAR == 1 ? U32(yes) : U32(__ballot(yes) >> first) & mask;
  }

  DEVICE U32 earlier_voters() { return (1u << near_lane() * STEP % 32) - 1; }

  // The state of all near lanes, with the same bits in each.
  template <class R>
  DEVICE typename R::State reduce_near(const Operands &all,
                                       typename R::State state) {
    UNROLL for (U32 half = NEAR / 2; half > 0; half /= 2) state =
        R::combine(all, state, from_near<R>(state, near_lane() ^ half));
    return from_near<R>(state, 0);
  }

  // Gives the state of the earlier near lanes, and sets `state` to that of all.
  template <class R>
  DEVICE typename R::State scan_near(const Operands &all,
                                     typename R::State &state) {
    UNROLL for (U32 back = 1; back < NEAR; back *= 2) {
      const auto earlier = from_near<R>(state, near_lane() - back);
      if (near_lane() >= back)
        state = R::combine(all, earlier, state);
    }
    const auto earlier = from_near<R>(state, near_lane() - 1);
    state = from_near<R>(state, NEAR - 1);
    return near_lane() == 0 ? R::identity(all) : earlier;
  }

  DEVICE U64 *shared() {
    __shared__ U64 words[THREADS / NEAR * STATE_WORDS];
    return words;
  }

  // The same for sets of near lanes. `state` starts as that of the whole set.
  template <class R>
  DEVICE typename R::State scan_sets(const Operands &all,
                                     typename R::State &state) {
    auto earlier = R::identity(all);
    if constexpr (SETS > 1) {
      auto *slots = reinterpret_cast<typename R::State *>(shared()) + place();
      constexpr U32 GROUPS = THREADS / LANES;
      if (near_lane() == 0)
        slots[lane() / NEAR * GROUPS] = state;
      __syncthreads();
      state = slots[0];
      UNROLL for (U32 set = 1; set < SETS; ++set) {
        if (set == lane() / NEAR)
          earlier = state;
        state = R::combine(all, state, slots[set * GROUPS]);
      }
      __syncthreads();
    }
    return earlier;
  }
};

} // namespace rocm
