// What this crate's kernels share. T is the type of factors and results, and
// Part that of its parts.

namespace rocm {

constexpr bool SINGLE = same<Part, F32>;
constexpr Part EPSILON = SINGLE ? 0x1p-23 : 0x1p-52;

// A number, as the host passes it.
struct Words {
  U64 at[2];
};

DEVICE Part real(Part a) { return a; }
DEVICE Part real(Complex<Part> a) { return a.re; }
DEVICE Part imaginary(Part) { return 0; }
DEVICE Part imaginary(Complex<Part> a) { return a.im; }
DEVICE Part conjugate(Part a) { return a; }
DEVICE Complex<Part> conjugate(Complex<Part> a) { return {a.re, -a.im}; }

DEVICE Part magnitude(T a) { return Max(Abs(real(a)), Abs(imaginary(a))); }
DEVICE bool is_zero(T a) { return real(a) == 0 && imaginary(a) == 0; }
DEVICE bool is_finite(T a) { return is_zero(Sub(a, a)); }

// Whether rocSPARSE can divide by it. It multiplies by the reciprocal of a real
// divisor, and by that of the squared magnitude of a complex one.
DEVICE bool is_safe_divisor(T a) {
  const Part size = magnitude(a), limit = SINGLE ? 0x1p56 : 0x1p480;
  if (is_complex<T>)
    return size >= 1 / limit && size <= limit;
  return size >= Part(SINGLE ? 0x1p-126 : 0x1p-1022);
}

DEVICE U64 first_job() { return U64(blockIdx.x) * BLOCK + threadIdx.x; }
DEVICE U64 job_step() { return U64(gridDim.x) * BLOCK; }

// A dense matrix with any strides.
template <class E> struct Grid {
  E *start;
  I64 down, across;
};

template <class E> DEVICE E &at(Grid<E> grid, U64 row, U64 column) {
  return grid.start[I64(row) * grid.down + I64(column) * grid.across];
}

} // namespace rocm
