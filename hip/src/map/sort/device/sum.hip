// The kernel that sums the counts of the parts. A block takes one digit of one
// row, and each of its DIGITS threads takes some neighbouring parts.

extern "C" __global__ void __launch_bounds__(rocm::DIGITS)
    run(const rocm::Pass pass) {
  using namespace rocm;
  const U32 parts = pass.parts, share = (parts + DIGITS - 1) / DIGITS;
  const U32 first = threadIdx.x * share, end = Min(first + share, parts);
  for (U64 job = blockIdx.x; job < pass.rows * DIGITS; job += gridDim.x) {
    U64 *counts =
        pass.part_counts + job / DIGITS * parts * DIGITS + job % DIGITS;
    U64 sum = 0;
    for (U32 part = first; part < end; ++part)
      sum += counts[part * DIGITS];
    sum = sum_before(sum);
    for (U32 part = first; part < end; ++part) {
      const U64 count = counts[part * DIGITS];
      counts[part * DIGITS] = sum;
      sum += count;
    }
    if (threadIdx.x == DIGITS - 1)
      pass.row_counts[job] = sum;
    __syncthreads();
  }
}
