// The kernel of a map.

namespace rocm {
struct Arguments {
  Operands all;
  U64 pieces;
};
} // namespace rocm

// NVRTC would otherwise save registers by issuing a loop's loads one at a time.
#if HAS_UNROLLED_LOOP && defined(__CUDA_ARCH__)
#define BOUNDS __launch_bounds__(rocm::BLOCK, 1)
#else
#define BOUNDS __launch_bounds__(rocm::BLOCK)
#endif

extern "C" __global__ void BOUNDS run(const rocm::Arguments arguments) {
  using rocm::BLOCK;
  using rocm::U64;
  if (rocm::HAS_PRIVATE) {
    rocm::privates<true>(arguments.all);
    __syncthreads();
  }
  for (U64 piece = U64(blockIdx.x) * BLOCK + threadIdx.x;
       piece < arguments.pieces; piece += U64(gridDim.x) * BLOCK)
    rocm::visit(arguments.all, rocm::Offsets{}, piece, [](rocm::Item) {});
  if (rocm::HAS_PRIVATE) {
    __syncthreads();
    rocm::privates<false>(arguments.all);
  }
}
