// The kernel that finds one more digit of each row's threshold.

extern "C" __global__ void __launch_bounds__(rocm::DIGITS)
    run(const rocm::Pass pass) {
  using namespace rocm;
  for (U64 row = blockIdx.x; row < pass.rows; row += gridDim.x) {
    const Threshold known = pass.thresholds[row];
    const U64 count = counts_of(pass, row, 0).in_row;
    const U64 below = known.below + sum_before(count);
    if (below < pass.kept && pass.kept <= below + count)
      pass.thresholds[row] = {known.rank | U64(threadIdx.x) << pass.shift,
                              below};
    __syncthreads();
  }
}
