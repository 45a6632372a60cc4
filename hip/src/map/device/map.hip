// The kernel of a map.

namespace rocm {
struct Arguments {
  Operands all;
  U64 pieces;
};
} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments arguments) {
  using rocm::BLOCK;
  using rocm::U64;
  for (U64 piece = U64(blockIdx.x) * BLOCK + threadIdx.x;
       piece < arguments.pieces; piece += U64(gridDim.x) * BLOCK)
    rocm::visit(arguments.all, rocm::Offsets{}, piece, nullptr);
}
