// axpy and rot of 16-bit elements, with the products in F32.

namespace rocm {

// The factors are alpha alone, or c and s.
struct Arguments {
  Launch launch;
  U64 rotates, n;
  Array<Element> x, y;
  Factor first, second;
};

DEVICE void update(const Arguments &all, U64 index, U64 place) {
  const F32 c = all.rotates ? widen(value<Element>(all.first)) : 1;
  const F32 s =
      all.rotates ? widen(value<Element>(all.second)) : -value<F32>(all.first);
  if (!all.rotates && s == 0)
    return;
  Element *x = item(all.x, index), *y = item(all.y, index);
  const bool both = packs(x, all.x.down) && packs(y, all.y.down);
  const Piece piece = piece_of(all.n, place, both);
  Values xs = load(x, all.x.down, piece, false);
  Values ys = load(y, all.y.down, piece, false);
  UNROLL for (int i = 0; i < WIDTH; ++i) {
    const F32 p = widen(xs.at[i]), q = widen(ys.at[i]);
    if (all.rotates)
      xs.at[i] = convert<Element>(::fmaf(s, q, c * p));
    ys.at[i] = convert<Element>(::fmaf(-s, p, c * q));
  }
  if (all.rotates)
    store(x, all.x.down, piece, xs);
  store(y, all.y.down, piece, ys);
}

} // namespace rocm

KERNEL {
  using namespace rocm;
  const U64 pieces = parts_of<WIDTH>(all.n);
  for (U64 job = U64(blockIdx.x) * BLOCK + threadIdx.x;
       job < all.launch.count * pieces; job += U64(gridDim.x) * BLOCK) {
    const U64 index = divided(job, pieces);
    update(all, index, job - index * pieces);
  }
}
