// Solves a triangular system again if rocSPARSE cannot divide by its diagonal.

namespace rocm {

struct Arguments {
  const I *offsets, *indices, *diagonal;
  const T *values;
  Grid<const T> b;
  Grid<T> x;
  Words alpha;
  U64 order, columns, is_upper, transposes, conjugates;
  // The first launch sets `flag` to the number of this run, and the second
  // works only if it has.
  U64 *flag, run, repairs;
};

DEVICE void solve(const Arguments &all, U64 column) {
  for (U64 row = 0; row < all.order; row++)
    at(all.x, row, column) =
        Mul(bit_cast<T>(all.alpha), at(all.b, row, column));
  for (U64 step = 0; step < all.order; step++) {
    const U64 row =
        all.is_upper != all.transposes ? all.order - 1 - step : step;
    const auto value = [&](I entry) {
      return all.conjugates ? conjugate(all.values[entry]) : all.values[entry];
    };
    const I pivot = all.diagonal[row];
    const I first = all.is_upper ? pivot + 1 : all.offsets[row];
    const I end = all.is_upper ? all.offsets[row + 1] : pivot;
    T own = at(all.x, row, column);
    for (I entry = first; entry < end && !all.transposes; entry++)
      own = Sub(own, Mul(value(entry), at(all.x, all.indices[entry], column)));
    at(all.x, row, column) = own = Div(own, value(pivot));
    for (I entry = first; entry < end && all.transposes; entry++) {
      T &other = at(all.x, all.indices[entry], column);
      other = Sub(other, Mul(value(entry), own));
    }
  }
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments all) {
  using namespace rocm;
  if (!all.repairs) {
    for (U64 row = first_job(); row < all.order; row += job_step())
      if (!is_safe_divisor(all.values[all.diagonal[row]]))
        atomicMax(all.flag, all.run);
  } else if (*all.flag == all.run) {
    for (U64 column = first_job(); column < all.columns; column += job_step())
      solve(all, column);
  }
}
