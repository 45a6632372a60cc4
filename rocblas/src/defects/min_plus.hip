// min_plus. A block takes a tile of c, and goes along k in steps of DEPTH.

namespace rocm {

constexpr int SIDE = 16, DOWN = 8, ACROSS = 4, DEPTH = 16;
constexpr int ROWS = SIDE * DOWN, COLUMNS = SIDE * ACROSS;

struct Arguments {
  Launch launch;
  U64 m, n, k;
  Factor alpha, beta;
  Array<const Element> a, b;
  Array<Element> c;
};

// An operand whose factor is zero is not read.
DEVICE Element times(Element factor, const Element *x) {
  return factor == 0 ? 0 : factor * *x;
}

// Loads alpha times a tile of a or b. Past its edges is NaN, which Min ignores.
template <int LEN>
DEVICE void stage(Element (*tile)[LEN + 1], Element alpha, const Element *x,
                  I64 stride, U64 len, I64 along_k, U64 depth) {
  for (U32 at = threadIdx.x; at < LEN * DEPTH; at += BLOCK) {
    const U32 i = stride == 1 ? at % LEN : at / DEPTH;
    const U32 l = stride == 1 ? at / LEN : at % DEPTH;
    tile[l][i] = i < len && l < depth
                     ? times(alpha, x + I64(i) * stride + I64(l) * along_k)
                     : Element(float_of(F32_NAN));
  }
}

} // namespace rocm

KERNEL {
  using namespace rocm;
  __shared__ Element left[DEPTH][ROWS + 1];
  __shared__ Element right[DEPTH][COLUMNS + 1];
  const Element alpha = value<Element>(all.alpha);
  const Element beta = value<Element>(all.beta);
  const U64 down = parts_of<ROWS>(all.m), across = parts_of<COLUMNS>(all.n);
  const U32 row = threadIdx.x % SIDE, column = threadIdx.x / SIDE;

  for (U64 job = blockIdx.x; job < all.launch.jobs; job += gridDim.x) {
    const U64 strip = divided(job, down), index = divided(strip, across);
    const I64 top = (job - strip * down) * ROWS;
    const I64 start = (strip - index * across) * COLUMNS;
    const U64 rows = all.m - top, columns = all.n - start;
    const Element *a = item(all.a, index) + top * all.a.down;
    const Element *b = item(all.b, index) + start * all.b.across;
    Element *c = item(all.c, index) + top * all.c.down + start * all.c.across;

    Element least[DOWN * ACROSS];
    UNROLL for (int at = 0; at < DOWN * ACROSS; ++at) {
      least[at] = float_of(F32_NAN);
    }
    for (I64 l = 0; l < I64(all.k); l += DEPTH) {
      stage<ROWS>(left, alpha, a + l * all.a.across, all.a.down, rows,
                  all.a.across, all.k - l);
      stage<COLUMNS>(right, alpha, b + l * all.b.down, all.b.across, columns,
                     all.b.down, all.k - l);
      __syncthreads();
      for (int step = 0; step < DEPTH; ++step) {
        UNROLL for (int at = 0; at < DOWN * ACROSS; ++at) {
          least[at] =
              Min(least[at], left[step][row + at % DOWN * SIDE] +
                                 right[step][column + at / DOWN * SIDE]);
        }
      }
      __syncthreads();
    }
    UNROLL for (int at = 0; at < DOWN * ACROSS; ++at) {
      const U32 i = row + at % DOWN * SIDE, j = column + at / DOWN * SIDE;
      Element *to = c + I64(i) * all.c.down + I64(j) * all.c.across;
      if (i < rows && j < columns)
        *to = Min(least[at], times(beta, to));
    }
  }
}
