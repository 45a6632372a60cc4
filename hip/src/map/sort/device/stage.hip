// The kernel that writes the keys to dense rows.

namespace rocm {
struct Arguments {
  Operands all;
  U64 count;
  Key *keys;
};
} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments arguments) {
  using namespace rocm;
  const Operands &all = arguments.all;
  const U64 length = row_length(all);
  for (U64 at = U64(blockIdx.x) * BLOCK + threadIdx.x; at < arguments.count;
       at += U64(gridDim.x) * BLOCK) {
    const U64 row = quotient(at, length);
    arguments.keys[at] = key_at(all, row_at(all, row), at - row * length);
  }
}
