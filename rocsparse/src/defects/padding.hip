// Computes again each column of a product in whose first rows B is not finite.

namespace rocm {

enum Layout { COMPRESSED, COO, COO_TRANSPOSED };

struct Arguments {
  const I *outer, *inner;
  const Stored *values;
  Grid<const Stored> b;
  Grid<T> c;
  Words alpha, beta;
  // `rows` of C can be corrupt. `side` is that of a block.
  U64 rows, columns, entries, side, layout, conjugates;
  // Those rows as they were before the product, if beta is not zero.
  T *saved;
  U64 saves;
};

template <class E> DEVICE E load(E value) { return value; }
DEVICE F32 load(F16 value) { return widen(value); }

// The first entry of a COO matrix in `row` or after it.
DEVICE U64 search(const Arguments &all, U64 row) {
  U64 low = 0, high = all.entries;
  while (low < high) {
    const U64 middle = (low + high) / 2;
    if (U64(all.outer[middle]) < row)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// One element, whose row is `within` a `line` of blocks.
DEVICE T product(const Arguments &all, U64 line, U64 within, U64 column) {
  const U64 side = all.side;
  const bool scans = all.layout == COO_TRANSPOSED;
  const auto start = [&](U64 of) {
    return all.layout == COO ? search(all, of) : U64(all.outer[of]);
  };
  const U64 end = scans ? all.entries : start(line + 1);
  T sum = {};
  for (U64 entry = scans ? 0 : start(line); entry < end; entry++) {
    if (scans && U64(all.inner[entry]) != line)
      continue;
    const U64 first = U64(scans ? all.outer[entry] : all.inner[entry]) * side;
    for (U64 k = 0; k < side; k++) {
      const T value = load(all.values[(entry * side + within) * side + k]);
      sum = Add(sum, Mul(all.conjugates ? conjugate(value) : value,
                         load(at(all.b, first + k, column))));
    }
  }
  return Mul(bit_cast<T>(all.alpha), sum);
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments all) {
  using namespace rocm;
  const T beta = bit_cast<T>(all.beta);
  for (U64 column = blockIdx.x; column < all.columns; column += gridDim.x) {
    bool is_corrupt = false;
    for (U64 row = 0; row < all.side; row++)
      is_corrupt |= !is_finite(load(at(all.b, row, column)));
    for (U64 line = threadIdx.x; is_corrupt && line * all.side < all.rows;
         line += BLOCK) {
      for (U64 within = 0; within < all.side; within++) {
        const U64 row = line * all.side + within,
                  place = column * all.rows + row;
        T &c = at(all.c, row, column);
        if (all.saves)
          all.saved[place] = c;
        else
          c = Add(product(all, line, within, column),
                  is_zero(beta) ? T{} : Mul(beta, all.saved[place]));
      }
    }
  }
}
