// Copies column-major matrices into the scratch, dense and row-major.

namespace rocm {

constexpr U32 TILE = 64;

struct Arguments {
  Launch launch;
  U64 rows, columns, lead;
  Array<const Element> from;
};

} // namespace rocm

KERNEL {
  using namespace rocm;
  __shared__ Element tile[TILE][TILE + 4 / sizeof(Element)];
  const U64 down = parts_of<TILE>(all.rows);
  const U64 across = parts_of<TILE>(all.columns);
  const U32 lane = threadIdx.x % TILE;
  for (U64 job = blockIdx.x; job < all.launch.jobs; job += gridDim.x) {
    const U64 strip = divided(job, down), index = divided(strip, across);
    const U64 top = (job - strip * down) * TILE;
    const U64 start = (strip - index * across) * TILE;
    const Element *from = item(all.from, index);
    Element *to = reinterpret_cast<Element *>(all.launch.scratch) +
                  (all.launch.first + index) * all.rows * all.columns;
    UNROLL for (U32 step = 0; step < TILE; step += BLOCK / TILE) {
      const U32 j = step + threadIdx.x / TILE;
      if (top + lane < all.rows && start + j < all.columns)
        tile[j][lane] = from[top + lane + (start + j) * all.lead];
    }
    __syncthreads();
    UNROLL for (U32 step = 0; step < TILE; step += BLOCK / TILE) {
      const U32 i = step + threadIdx.x / TILE;
      if (top + i < all.rows && start + lane < all.columns)
        to[(top + i) * all.columns + start + lane] = tile[lane][i];
    }
    __syncthreads();
  }
}
