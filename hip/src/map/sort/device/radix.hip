// What the kernels of a pass of the radix sort share. Each row is cut into
// tiles, and neighbouring tiles make a part. One kernel counts the digits of
// each part, the next sums those counts if there are many parts, and the last
// moves the keys of each tile. No block waits for another.

namespace rocm {

#if defined(__CUDA_ARCH__)
constexpr U32 WAVE = 32;
#elif !defined(__AMDGCN__)
constexpr U32 WAVE = warpSize;
#elif defined(__GFX9__)
constexpr U32 WAVE = 64;
#else
constexpr U32 WAVE = 32;
#endif

constexpr U32 DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS;

// What a pass takes as the digit of a key.
enum Stage {
  // Some bits of its rank.
  Sort,
  // The same, if the higher bits are the threshold's. Otherwise it has none.
  Search,
  // Whether its rank is below the threshold, equal to it, or above it.
  Split
};

// The rank of the last key that a row keeps, as far as its digits are known,
// and how many keys have lower digits. Both start as zero.
struct Threshold {
  U64 rank, below;
};

struct Pass {
  Order order;
  U64 shift, mask;
  // A row has `tiles` tiles, in `parts` parts of 2 to the power of `part_bits`.
  U64 rows, length, tiles, parts, part_bits;
  // For each tile and digit, the count in the earlier tiles of its part.
  U32 *tile_counts;
  // For each part and digit, its count. If `row_counts` is not null, the second
  // kernel puts the sums there, and leaves the counts in the earlier parts
  // here.
  U64 *part_counts, *row_counts;
  Threshold *thresholds;
  const Key *keys;
  // Null `values` stand for positions.
  const void *values;
  // The first `kept` results of each row are stored. The keys may be null.
  U64 kept;
  Key *sorted_keys;
  void *sorted_values;
  // Whether values are widened to 64 bits when they are stored.
  U64 widen;
};

// Every job has keys in memory, thousands on average, so there are under 2^32.
DEVICE U64 row_of(U64 job, U64 jobs_per_row) {
  return U32(job) / U32(jobs_per_row);
}

DEVICE Key threshold_of(const Pass &pass, U64 row) {
  return STAGE == Sort ? 0 : Key(pass.thresholds[row].rank);
}

DEVICE U32 digit_of(const Pass &pass, Key threshold, Key key) {
  const Key rank = rank_of(pass.order, key);
  if (STAGE == Split)
    return U32(rank >= threshold) + U32(rank > threshold);
  if (STAGE == Search && (rank ^ threshold) >> U32(pass.shift) >= DIGITS)
    return DIGITS;
  return U32(rank >> U32(pass.shift)) & U32(pass.mask);
}

struct Counts {
  U64 in_row, in_earlier_parts;
};

// The counts of the digit that is this thread's number.
DEVICE Counts counts_of(const Pass &pass, U64 row, U32 part) {
  const U64 *parts = pass.part_counts + row * pass.parts * DIGITS + threadIdx.x;
  if (pass.row_counts)
    return {pass.row_counts[row * DIGITS + threadIdx.x], parts[part * DIGITS]};
  Counts counts = {0, 0};
  _Pragma("unroll 4") for (U32 i = 0; i < U32(pass.parts); ++i) {
    const U64 count = parts[i * DIGITS];
    counts.in_row += count, counts.in_earlier_parts += i < part ? count : 0;
  }
  return counts;
}

// The sum of `count` over the threads before this one, among the first DIGITS.
// The whole block calls it, with a barrier between any two calls.
DEVICE U64 sum_before(U64 count) {
  __shared__ U64 wave_sums[DIGITS / WAVE];
  const U32 lane = threadIdx.x % WAVE, wave = threadIdx.x / WAVE;
  U64 sum = count;
  if (threadIdx.x < DIGITS) {
    UNROLL for (U32 distance = 1; distance < WAVE; distance *= 2) {
      const U64 other = __shfl_up(sum, distance);
      sum += lane >= distance ? other : 0;
    }
    if (lane == WAVE - 1)
      wave_sums[wave] = sum;
  }
  __syncthreads();
  UNROLL for (U32 other = 0; other + 1 < DIGITS / WAVE; ++other) {
    sum += other < wave ? wave_sums[other] : 0;
  }
  return sum - count;
}

} // namespace rocm
