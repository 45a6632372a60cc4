// The kernel that counts the digits of each part.

extern "C" __global__ void __launch_bounds__(rocm::THREADS)
    run(const rocm::Pass pass) {
  using namespace rocm;
  // Neighbouring threads use different copies, so equal keys collide less.
  constexpr U32 COPIES = 4;
  __shared__ U32 counts[DIGITS * COPIES];
  constexpr U32 TILE = THREADS * ITEMS;
  const U32 thread = threadIdx.x;

  for (U64 job = blockIdx.x; job < pass.rows * pass.parts; job += gridDim.x) {
    const U64 row = row_of(job, pass.parts);
    const U64 first = (job - row * pass.parts) << pass.part_bits;
    const U64 end = Min(first + (1ull << pass.part_bits), pass.tiles);
    const Key threshold = threshold_of(pass, row);
    U32 count = 0;
    if (thread < DIGITS) {
      UNROLL for (U32 i = 0; i < COPIES; ++i) counts[thread * COPIES + i] = 0;
    }

    for (U64 tile = first; tile < end; ++tile) {
      const Key *keys = pass.keys + row * pass.length + tile * TILE + thread;
      const int left = int(Min(pass.length - tile * TILE, U64(TILE)) - thread);
      Key seen[ITEMS];
      UNROLL for (int i = 0; i < int(ITEMS); ++i) {
        seen[i] = i * int(THREADS) < left ? keys[i * THREADS] : 0;
      }
      if (STAGE != Search && thread < DIGITS)
        pass.tile_counts[(row * pass.tiles + tile) * DIGITS + thread] = count;
      __syncthreads();
      UNROLL for (int i = 0; i < int(ITEMS); ++i) {
        const U32 digit = digit_of(pass, threshold, seen[i]);
        if (i * int(THREADS) < left && (STAGE != Search || digit < DIGITS))
          atomicAdd(counts + digit * COPIES + thread % COPIES, 1u);
      }
      __syncthreads();
      if (thread < DIGITS) {
        count = 0;
        UNROLL for (U32 i = 0; i < COPIES; ++i) {
          count += counts[thread * COPIES + i];
        }
      }
    }
    if (thread < DIGITS)
      pass.part_counts[job * DIGITS + thread] = count;
  }
}
