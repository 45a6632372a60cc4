// The kernel that moves the keys of each tile to their places for one digit.
// `Value` is what moves with a key, if CARRIES.
//
// A block sorts its tile in shared memory, so that its stores are contiguous.
// Neighbouring tiles run at about the same time, so a cache line that two of
// them share is complete before it leaves the cache.

namespace rocm {

DEVICE void sync_wave() {
#if defined(__AMDGCN__)
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
  __syncwarp();
#endif
}

constexpr U32 WAVES = THREADS / WAVE, TILE = THREADS * ITEMS;

// A number of BITS bits for each of a thread's keys, packed to save registers.
template <U32 BITS> struct Fields {
  static constexpr U32 EACH = 32 / BITS;
  U32 words[ITEMS / EACH];

  __device__ void add(U32 i, U32 number) {
    words[i / EACH] += number << i % EACH * BITS;
  }
  __device__ U32 get(U32 i) const {
    return words[i / EACH] >> i % EACH * BITS & ((1u << BITS) - 1);
  }
};
using Slots = Fields<16>;

struct Shared {
  // What to add to a key's slot in the tile, to get its place in the results.
  U64 shifts[DIGITS];
  union {
    Key keys[TILE];
    Value values[CARRIES ? TILE : 1];
  };
  // How many keys of each digit each wave has, and then the first one's slot.
  U16 counts[WAVES][DIGITS];
};

// Counts a key in its wave's `counts`, and gives the number before it there.
DEVICE U32 count_in_wave(U16 *counts, U32 digit) {
  const U32 lane = threadIdx.x % WAVE;
  // The lanes whose digit agrees with this one's in every bit.
  U64 peers = ~0ull;
  UNROLL for (U32 bit = 0; bit < (STAGE == Split ? 2 : DIGIT_BITS); ++bit) {
    const int set = int(digit << (31 - bit)) >> 31;
    peers &= ~(U64(__ballot(set < 0)) ^ U64(I64(set)));
  }
  const U32 place =
      counts[digit] + (WAVE == 32 ? __popc(U32(peers) & ((1u << lane) - 1))
                                  : __popcll(peers & ((1ull << lane) - 1)));
  sync_wave();
  if (WAVE == 32 ? U32(peers) >> lane == 1 : peers >> lane == 1)
    counts[digit] = place + 1;
  sync_wave();
  return place;
}

// Loads every WAVE-th of the `left` elements from `first` on.
template <class T>
DEVICE void load_items(T (&items)[ITEMS], const T *first, int left, T padding) {
  if (left > int((ITEMS - 1) * WAVE)) {
    UNROLL for (U32 i = 0; i < ITEMS; ++i) items[i] = first[i * WAVE];
  } else {
    UNROLL for (U32 i = 0; i < ITEMS; ++i) {
      items[i] = int(i * WAVE) < left ? first[i * WAVE] : padding;
    }
  }
}

// WHOLE says that the tile is full, and that all its results are kept.
template <bool WHOLE>
DEVICE void store_tile(const Pass &pass, Shared &shared, U64 row, U32 length,
                       Key threshold, const Slots &slots,
                       const Value (&values)[ITEMS]) {
  const U32 thread = threadIdx.x;
  const U64 end = (row + 1) * pass.kept;
  Fields<DIGIT_BITS> digits = {};
  UNROLL for (U32 i = 0; i < ITEMS; ++i) {
    const Key key = shared.keys[i * THREADS + thread];
    const U32 digit = digit_of(pass, threshold, key);
    const U64 place = shared.shifts[digit] + thread + U64(i * THREADS);
    digits.add(i, digit);
    if ((WHOLE || (i * THREADS + thread < length && place < end)) &&
        (!CARRIES || pass.sorted_keys))
      pass.sorted_keys[place] = key;
  }
  if constexpr (CARRIES) {
    __syncthreads();
    UNROLL for (U32 i = 0; i < ITEMS; ++i) shared.values[slots.get(i)] =
        values[i];
    __syncthreads();
    const auto store = [&](auto *results) {
      UNROLL for (U32 i = 0; i < ITEMS; ++i) {
        const U64 place =
            shared.shifts[digits.get(i)] + thread + U64(i * THREADS);
        if (WHOLE || (i * THREADS + thread < length && place < end))
          results[place] = shared.values[i * THREADS + thread];
      }
    };
    if (pass.widen)
      store(static_cast<U64 *>(pass.sorted_values));
    else
      store(static_cast<Value *>(pass.sorted_values));
  }
}

DEVICE void scatter(const Pass &pass, U64 job, Shared &shared) {
  const U32 thread = threadIdx.x, lane = thread % WAVE, wave = thread / WAVE;
  const U64 row = row_of(job, pass.tiles), tile = job - row * pass.tiles;
  const U32 length = Min(pass.length - tile * TILE, U64(TILE));
  const U32 own = wave * WAVE * ITEMS + lane;
  const U64 position = tile * TILE + own, first = row * pass.length + position;

  // The padding has the last rank and follows every key, so it ends up last.
  Key keys[ITEMS];
  load_items(keys, pass.keys + first, length - own, Key(~pass.order.flip));
  const Key threshold = threshold_of(pass, row);
  U64 in_row = 0, earlier = 0;
  if (thread < DIGITS) {
    const Counts counts = counts_of(pass, row, tile >> pass.part_bits);
    in_row = counts.in_row;
    earlier = counts.in_earlier_parts + pass.tile_counts[job * DIGITS + thread];
  }

  U16 *const counts = shared.counts[wave];
  UNROLL for (U32 i = 0; i < DIGITS; i += WAVE) counts[i + lane] = 0;
  sync_wave();
  Slots slots = {};
  UNROLL for (U32 i = 0; i < ITEMS; ++i) {
    slots.add(i, count_in_wave(counts, digit_of(pass, threshold, keys[i])));
  }
  __syncthreads();

  U32 in_tile = 0;
  if (thread < DIGITS) {
    UNROLL for (U32 i = 0; i < WAVES; ++i) in_tile += shared.counts[i][thread];
  }
  // One sum serves both counts, since a tile has fewer than 2^16 keys.
  const U64 lower = sum_before(in_row << 16 | in_tile);
  if (thread < DIGITS) {
    U32 slot = U16(lower);
    shared.shifts[thread] = row * pass.kept + (lower >> 16) + earlier - slot;
    UNROLL for (U32 i = 0; i < WAVES; ++i) {
      const U32 count = shared.counts[i][thread];
      shared.counts[i][thread] = slot;
      slot += count;
    }
  }
  __syncthreads();

  UNROLL for (U32 i = 0; i < ITEMS; ++i) {
    slots.add(i, counts[digit_of(pass, threshold, keys[i])]);
    shared.keys[slots.get(i)] = keys[i];
  }
  Value values[ITEMS];
  if (CARRIES && pass.values) {
    const Value *all = static_cast<const Value *>(pass.values);
    load_items(values, all + first, length - own, Value(0));
  } else {
    UNROLL for (U32 i = 0; i < ITEMS; ++i) values[i] = position + i * WAVE;
  }
  __syncthreads();

  if (length == TILE && pass.kept == pass.length)
    store_tile<true>(pass, shared, row, length, threshold, slots, values);
  else
    store_tile<false>(pass, shared, row, length, threshold, slots, values);
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::THREADS, 2)
    run(const rocm::Pass pass) {
  __shared__ rocm::Shared shared;
  for (rocm::U64 job = blockIdx.x; job < pass.rows * pass.tiles;
       job += gridDim.x)
    rocm::scatter(pass, job, shared);
}
