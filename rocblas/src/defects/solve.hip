// Triangular solves by substitution, for matrices with an extreme diagonal. A
// block looks at `tile` items, and takes every `parts`-th of their columns.

namespace rocm {

enum Phase : U64 { SOLVE, RESTORE, INVERT };
enum Storage : U64 { FULL, BAND, PACKED };

// The scratch has the solutions, and at `marks` a byte for each item that says
// whether it has one there. The `columns` are rows of b if it is `sideways`.
// To invert, alpha is 1.
struct Arguments {
  Launch launch;
  U64 phase, n, columns, tile, parts, marks;
  U64 storage, reach, upper, transposed, conjugate, sideways;
  Factor alpha;
  Array<const Element> a;
  Array<Element> b;
};

DEVICE Element entry(const Arguments &all, const Element *a, U64 row,
                     U64 column) {
  const I64 i = all.transposed ? column : row,
            j = all.transposed ? row : column;
  I64 offset = i * all.a.down + j * all.a.across;
  if (all.storage == BAND)
    offset += (I64(all.upper ? all.reach : 0) - j) * all.a.down;
  else if (all.storage == PACKED)
    offset =
        (i + j * (all.upper ? j + 1 : 2 * I64(all.n) - j - 1) / 2) * all.a.down;
  return all.conjugate ? Conj(a[offset]) : a[offset];
}

// Whether its reciprocal, and its ratio to any other such, are far from the
// ends of the type's range.
template <class T> DEVICE bool is_ordinary(T x) {
  constexpr F64 LIMIT = sizeof(Part) == 4 ? 0x1p60 : 0x1p500;
  if constexpr (is_complex<T>)
    return is_ordinary(Abs(x.re) + Abs(x.im));
  else
    return Abs(x) >= T(1 / LIMIT) && Abs(x) <= T(LIMIT);
}

// The row that a step solves. It is its own inverse.
DEVICE U64 row_of(const Arguments &all, U64 step) {
  return all.upper == all.transposed ? step : all.n - 1 - step;
}

template <class T> DEVICE int exponent_of(T x) {
  return exponent_of(Complex<T>{x, 0});
}

// p q over the diagonal's element in a row. No step overflows or underflows.
DEVICE Element term(const Arguments &all, const Element *a, U64 row, Element p,
                    Element q) {
  const Element d = entry(all, a, row, row);
  const int of_p = exponent_of(p), of_q = exponent_of(q), of_d = exponent_of(d);
  const Element product = Mul(scaled(p, -of_p), scaled(q, -of_q));
  return scaled(Div(product, scaled(d, -of_d)), of_p + of_q - of_d);
}

// Solves in x, which has been divided by the diagonal, from the step `start`.
DEVICE void substitute(const Arguments &all, const Element *a, Element *x,
                       I64 stride, U64 start) {
  for (U64 step = start; step < all.n; ++step) {
    __syncthreads();
    const U64 j = row_of(all, step), end = Min(all.n, step + 1 + all.reach);
    for (U64 later = step + 1 + threadIdx.x; later < end; later += BLOCK) {
      const U64 i = row_of(all, later);
      Element *to = x + I64(i) * stride;
      *to = Sub(*to, term(all, a, i, entry(all, a, i, j), x[I64(j) * stride]));
    }
  }
}

DEVICE void take_column(const Arguments &all, U64 index, U64 column) {
  const I64 stride = all.sideways ? all.b.across : all.b.down;
  Element *b = item(all.b, index) +
               I64(column) * (all.sideways ? all.b.down : all.b.across);
  Element *x = reinterpret_cast<Element *>(all.launch.scratch) +
               ((all.launch.first + index) * all.columns + column) * all.n;
  const Element *a = item(all.a, index), alpha = value<Element>(all.alpha);
  const bool inverts = all.phase == INVERT;
  for (U64 i = threadIdx.x; i < all.n; i += BLOCK) {
    Element *place = b + I64(i) * stride;
    if (all.phase == RESTORE)
      *place = x[i];
    else if (inverts && i != column)
      *place = {};
    else
      *(inverts ? place : x + i) =
          term(all, a, i, alpha, inverts ? alpha : *place);
  }
  if (all.phase != RESTORE)
    substitute(all, a, inverts ? b : x, inverts ? stride : 1,
               inverts ? row_of(all, column) : 0);
}

} // namespace rocm

KERNEL {
  using namespace rocm;
  __shared__ bool extreme;
  // rocBLAS then stores zeros, and reads nothing.
  if (Equal(value<Element>(all.alpha), Element{}))
    return;
  for (U64 job = blockIdx.x; job < all.launch.jobs; job += gridDim.x) {
    const U64 group = divided(job, all.parts), part = job - group * all.parts;
    const U64 first = group * all.tile;
    const U64 items = Min(all.tile, all.launch.count - first);
    U8 *mark = all.launch.scratch + all.marks + all.launch.first + first;
    bool found;
    if (all.phase == RESTORE) {
      found = *mark;
    } else {
      if (threadIdx.x == 0)
        extreme = false;
      __syncthreads();
      for (U64 at = threadIdx.x; at < items * all.n; at += BLOCK) {
        const U64 index = divided(at, all.n), i = at - index * all.n;
        if (!is_ordinary(entry(all, item(all.a, first + index), i, i)))
          extreme = true;
      }
      __syncthreads();
      found = extreme;
      __syncthreads();
      if (all.phase == SOLVE && part == 0 && threadIdx.x == 0)
        *mark = found;
    }
    for (U64 index = first; found && index < first + items; ++index) {
      for (U64 column = part; column < all.columns; column += all.parts)
        take_column(all, index, column);
    }
  }
}
