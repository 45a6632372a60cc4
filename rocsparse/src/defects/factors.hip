// Checks the rows of incomplete factors, or computes them on one thread.

namespace rocm {

// As in factors.rs.
enum Fault { NOT_FINITE, NEGATIVE, TOO_LARGE, ZERO, UNSAFE_PIVOT, NONE = 7 };
enum Task { CHECK_VENDOR, FACTOR, CHECK_OURS };

// Each row has its diagonal entry.
struct Arguments {
  const I *offsets, *indices;
  const T *given;
  T *factors;
  // With `is_mirrored`, rocSPARSE has divided by the squares of the pivots.
  U64 order, is_cholesky, is_mirrored, task;
  // The least of 8 * row + fault.
  U64 *first_fault;
};

DEVICE Fault check_row(const Arguments &all, I row) {
  bool is_given_finite = true, is_found_finite = true;
  Part squares = 0, own = 0;
  T pivot = {};
  for (I entry = all.offsets[row]; entry < all.offsets[row + 1]; entry++) {
    const I column = all.indices[entry];
    if (all.is_cholesky && column > row)
      break;
    const T given = all.given[entry], found = all.factors[entry];
    is_given_finite &= is_finite(given);
    is_found_finite &= is_finite(found);
    if (column == row)
      pivot = found, own = real(given);
    else
      squares += real(Mul(found, conjugate(found)));
  }
  const T divisor = all.is_mirrored ? Mul(pivot, pivot) : pivot;
  const bool is_ours = all.task == CHECK_OURS;
  if (!is_given_finite)
    return NOT_FINITE;
  // IC0 goes on with the magnitude of a negative pivot. An overflow in
  // rocSPARSE may be its own doing.
  if (all.is_cholesky && own < squares && !is_zero(pivot) &&
      (is_found_finite || is_ours))
    return NEGATIVE;
  if (!is_found_finite)
    return TOO_LARGE;
  if (is_zero(pivot))
    return ZERO;
  return is_ours || is_safe_divisor(divisor) ? NONE : UNSAFE_PIVOT;
}

// Calls `meet` with each two entries, of two ranges, that are in one column.
template <class F>
DEVICE void join(const Arguments &all, I a, I a_end, I b, I b_end, F meet) {
  while (a < a_end && b < b_end) {
    const I first = all.indices[a], second = all.indices[b];
    if (first == second)
      meet(a, b);
    a += first <= second, b += second <= first;
  }
}

DEVICE void factor(const Arguments &all, I row) {
  const I start = all.offsets[row], end = all.offsets[row + 1];
  T *const f = all.factors;
  for (I entry = start; entry < end; entry++)
    f[entry] = all.given[entry];
  for (I entry = start; entry < end && all.indices[entry] <= row; entry++) {
    const I column = all.indices[entry];
    I pivot = all.offsets[column];
    while (all.indices[pivot] < column)
      pivot++;
    if (all.is_cholesky) {
      T rest = f[entry];
      join(all, start, entry, all.offsets[column], pivot,
           [&](I a, I b) { rest = Sub(rest, Mul(f[a], conjugate(f[b]))); });
      f[entry] = column < row ? Div(rest, f[pivot]) : T{sqrt(Abs(real(rest)))};
    } else if (column < row) {
      const T multiplier = f[entry] = Div(f[entry], f[pivot]);
      join(all, entry + 1, end, pivot + 1, all.offsets[column + 1],
           [&](I a, I b) { f[a] = Sub(f[a], Mul(multiplier, f[b])); });
    }
  }
}

} // namespace rocm

extern "C" __global__ void __launch_bounds__(rocm::BLOCK)
    run(const rocm::Arguments all) {
  using namespace rocm;
  if (all.task == FACTOR) {
    for (U64 row = 0; row < all.order && first_job() == 0; row++)
      factor(all, I(row));
    return;
  }
  for (U64 row = first_job(); row < all.order; row += job_step()) {
    const Fault fault = check_row(all, I(row));
    if (fault != NONE)
      atomicMin(all.first_fault, 8 * row + fault);
  }
}
