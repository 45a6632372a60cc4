// A real matrix times a vector. A block takes `tile` rows and one of `parts`
// shares of the columns, and a second pass adds the parts up.

namespace rocm {

template <class T> struct Widened {
  using Type = F32;
};
template <> struct Widened<F64> {
  using Type = F64;
};
using Sum = Widened<Element>::Type;

enum Half : U64 { WHOLE, LOWER, UPPER };

// It takes m rows from `top` on, and the columns from `start` to n. If it
// leaves any columns out, y has their sums and beta already. y has the type Sum
// if it is `wide`, and otherwise Element.
struct Arguments {
  Launch launch;
  U64 top, m, start, n, half, tile, tiles, parts, wide;
  Factor alpha, beta;
  Array<const Element> a, x;
  Array<Element> y;
};

// The sum of a row's products, at every `step`-th column from `j` on.
template <bool SYMMETRIC>
DEVICE Sum products(const Arguments &all, U64 index, I64 row, I64 j, I64 step) {
  const Element *a = item(all.a, index), *x = item(all.x, index);
  const auto product = [&](I64 at) {
    const I64 offset = SYMMETRIC && (all.half == LOWER) == (row < at)
                           ? at * all.a.down + row * all.a.across
                           : row * all.a.down + at * all.a.across;
    return convert<Sum>(a[offset]) * convert<Sum>(x[at * all.x.down]);
  };
  Sum sum = 0;
  for (; j + (WIDTH - 1) * step < I64(all.n); j += WIDTH * step) {
    UNROLL for (int i = 0; i < WIDTH; ++i) sum += product(j + i * step);
  }
  for (; j < I64(all.n); j += step)
    sum += product(j);
  return sum;
}

template <class T>
DEVICE void finish(const Arguments &all, U64 index, U64 row, Sum sum) {
  T *y =
      item(bit_cast<Array<T>>(all.y), index) + I64(all.top + row) * all.y.down;
  const Sum beta = all.start > 0 ? 1 : value<Sum>(all.beta);
  const Sum old = beta == 0 ? 0 : beta * convert<Sum>(*y);
  *y = convert<T>(value<Sum>(all.alpha) * sum + old);
}

} // namespace rocm

KERNEL {
  using namespace rocm;
  __shared__ Sum shared[BLOCK];
  const U32 tile = U32(all.tile), lanes = BLOCK / tile;
  const U32 lane = threadIdx.x / tile;
  const U64 parts = all.launch.pass == 0 ? all.parts : 1;
  const U64 tiles = all.tiles;
  for (U64 job = blockIdx.x; job < all.launch.jobs; job += gridDim.x) {
    const U64 share = divided(job, tiles), index = divided(share, parts);
    const U64 part = share - index * parts;
    const U64 row = (job - share * tiles) * tile + threadIdx.x % tile;
    Sum *sums = reinterpret_cast<Sum *>(all.launch.scratch) +
                index * all.parts * all.m + row;
    Sum sum = 0;
    if (row < all.m && all.launch.pass > 0) {
      for (U64 i = lane; i < all.parts; i += lanes)
        sum += sums[i * all.m];
    } else if (row < all.m && value<Sum>(all.alpha) != 0) {
      const I64 j = all.start + part * lanes + lane, step = parts * lanes;
      sum = all.half == WHOLE
                ? products<false>(all, index, all.top + row, j, step)
                : products<true>(all, index, all.top + row, j, step);
    }

    if (lanes > 1) {
      shared[threadIdx.x] = sum;
      __syncthreads();
      for (U32 i = 1; lane == 0 && i < lanes; ++i)
        sum += shared[threadIdx.x + i * tile];
      __syncthreads();
    }
    if (lane > 0 || row >= all.m)
      continue;
    if (parts > 1)
      sums[part * all.m] = sum;
    else if (all.wide)
      finish<Sum>(all, index, row, sum);
    else
      finish<Element>(all, index, row, sum);
  }
}
