// Makes the bins at zero and at the Nyquist frequency those of a real signal.
// Part, and Wide to compute in, are defined before this.

namespace rocm {

// An edge is one such bin along the halved axis, with every index of the other
// two. Steps count reals.
struct Arguments {
  Part *re, *im;
  U64 total, edges, nyquist_step, distance;
  U64 rows, row_step, columns, column_step;
};

DEVICE Part mean(Part a, Part b) {
  const auto x = convert<Wide>(a), y = convert<Wide>(b);
  return x == y ? a : convert<Part>(x / 2 + y / 2);
}

DEVICE Part negated(Part a) { return convert<Part>(-convert<Wide>(a)); }

// Gives an element and its mirror image the mean of one and the other's
// conjugate. The thread of the earlier one does both.
DEVICE void symmetrise(const Arguments &all, U64 index) {
  const U64 pair = quotient(index, all.edges), edge = index - pair * all.edges;
  const U64 line = quotient(pair, all.columns),
            batch = quotient(line, all.rows);
  const U64 column = pair - line * all.columns, row = line - batch * all.rows;
  const U64 start = batch * all.distance + edge * all.nyquist_step;
  const U64 here = start + row * all.row_step + column * all.column_step;
  const U64 there = start + (row ? all.rows - row : 0) * all.row_step +
                    (column ? all.columns - column : 0) * all.column_step;
  if (here == there) {
    all.im[here] = Part{};
  } else if (here < there) {
    const Part re = mean(all.re[here], all.re[there]);
    const Part im = mean(all.im[here], negated(all.im[there]));
    all.re[here] = re, all.im[here] = im;
    all.re[there] = re, all.im[there] = negated(im);
  }
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments all) {
  const rocm::U64 step = rocm::U64(gridDim.x) * rocm::BLOCK;
  for (rocm::U64 index = rocm::U64(blockIdx.x) * rocm::BLOCK + threadIdx.x;
       index < all.total; index += step)
    rocm::symmetrise(all, index);
}
