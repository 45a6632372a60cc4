// rocBLAS's routines on 17x17 matrices, each checked against matrix arithmetic
// on the host. A case is named after the function that it calls.
#include "case.h"

#include <rocblas/rocblas.h>

#include <numeric>

constexpr int N = 17, BAND = 3;
constexpr auto LEFT = rocblas_side_left;
constexpr auto LOWER = rocblas_fill_lower;
constexpr auto PLAIN = rocblas_operation_none;
constexpr auto TRANSPOSE = rocblas_operation_transpose;
constexpr auto NON_UNIT = rocblas_diagonal_non_unit;

// N rows, column by column. A vector is one column.
struct Matrix {
  std::vector<c64> elements;

  Matrix(int columns, std::function<c64(int, int)> element) {
    for (int at = 0; at < N * columns; ++at)
      elements.push_back(element(at % N, at / N));
  }
  int columns() const { return elements.size() / N; }
  c64 operator()(int i, int j) const { return elements.at(i + N * j); }
};

Matrix operator+(const Matrix &a, const Matrix &b) {
  return {a.columns(), [&](int i, int j) { return a(i, j) + b(i, j); }};
}

Matrix operator*(c64 factor, const Matrix &a) {
  return {a.columns(), [&](int i, int j) { return factor * a(i, j); }};
}

// The sum of term(i, j, k) over k, for each i and j.
Matrix sums(int columns, int depth, std::function<c64(int, int, int)> term) {
  return {columns, [&](int i, int j) {
            c64 sum;
            for (int k = 0; k < depth; ++k)
              sum += term(i, j, k);
            return sum;
          }};
}

Matrix operator*(const Matrix &a, const Matrix &b) {
  return sums(b.columns(), N,
              [&](int i, int j, int k) { return a(i, k) * b(k, j); });
}

enum Symmetry { SYMMETRIC, HERMITIAN };
c64 reflect(c64 z, Symmetry kind) { return kind == HERMITIAN ? conj(z) : z; }

// a times the transpose or the adjoint of b.
Matrix outer(const Matrix &a, const Matrix &b, Symmetry kind) {
  return sums(N, a.columns(), [&](int i, int j, int k) {
    return a(i, k) * reflect(b(j, k), kind);
  });
}

enum Storage { FULL, BANDED, PACKED };

// The lower triangle that a's memory holds.
Matrix lower(const Matrix &a, Storage storage = FULL) {
  return {N, [&](int i, int j) {
            if (i < j || (storage == BANDED && i - j > BAND))
              return c64();
            return storage == FULL     ? a(i, j)
                   : storage == BANDED ? a(i - j, j)
                                       : a(i - j * (j + 1) / 2, j);
          }};
}

// The whole matrix that a lower triangle stands for.
Matrix mirror(const Matrix &a, Symmetry kind) {
  return {N, [&](int i, int j) {
            c64 z = i < j ? reflect(a(j, i), kind) : a(i, j);
            return i == j ? (z + reflect(z, kind)) / 2.0 : z;
          }};
}

Matrix transpose(const Matrix &a) {
  return {N, [&](int i, int j) { return a(j, i); }};
}

void same(const Matrix &got, const Matrix &expected) {
  expect(got.elements, expected.elements);
}

// A matrix and its copy on the device, which has NaN after it. As an argument,
// it is that copy, or a list of two of which that copy is the second.
template <class T> struct Operand : Matrix {
  Buffer<T> spare, device;
  Buffer<T *> list{std::vector{spare.data, device.data}};

  explicit Operand(int columns, float diagonal = 0)
      : Operand(columns, sample(columns, diagonal)) {}

  template <class U> operator U *() const {
    if constexpr (std::is_pointer_v<U>)
      return (U *)list.data;
    else
      return (U *)device.data;
  }

  Matrix after() const { return read(columns(), device.download()); }

private:
  Operand(int columns, const std::vector<T> &host)
      : Matrix(read(columns, host)), spare(host), device(host) {}

  static Matrix read(int columns, const std::vector<T> &host) {
    return {columns, [&](int i, int j) { return widen(host[i + N * j]); }};
  }

  static std::vector<T> sample(int columns, float diagonal) {
    auto host = values<T>(N * columns);
    for (int i = 0; i < columns; ++i)
      host[i + N * i] += diagonal;
    host.resize(2 * host.size(), T(NAN));
    return host;
  }
};

// A number on the host. Where a real argument is wanted, it is its real part.
template <class T> struct Factor : c64 {
  T value;

  Factor(double re, double im) : c64(re, im), value(re) {
    if constexpr (std::is_floating_point_v<T>)
      imag(0);
    else
      value.imag(im);
  }
  template <class U> operator const U *() const { return (const U *)&value; }
};

rocblas_handle handle(rocblas_pointer_mode mode = rocblas_pointer_mode_host) {
  rocblas_handle handle;
  OK(rocblas_create_handle(&handle));
  OK(rocblas_set_pointer_mode(handle, mode));
  return handle;
}

// One method for each family of functions. `size` is what a function takes to
// describe a's storage, and `count` is the length of a list.
template <class T> struct Check {
  rocblas_handle h = handle();
  Factor<T> alpha{0.75, -0.5}, beta{-1.25, 0.25};
  Operand<T> a{N, 4}, b{N}, c{N}, x{1}, y{1};

  void scal(auto f) {
    OK(f(h, N, alpha, x, 1));
    same(x.after(), alpha * x);
  }

  void rot(auto f) {
    OK(f(h, N, x, 1, y, 1, alpha, beta));
    same(x.after(), alpha.real() * x + beta * y);
    same(y.after(), alpha.real() * y + -conj(beta) * x);
  }

  void rotm(auto f) {
    Buffer<T> whole({-1, 0.5, 0.25, 2, 3});
    OK(f(handle(rocblas_pointer_mode_device), N, x, 1, y, 1, whole.data));
    same(x.after(), 0.5 * x + 2 * y);
    same(y.after(), 0.25 * x + 3 * y);
  }

  void gemv(auto f) {
    OK(f(h, PLAIN, N, N, alpha, a, N, x, 1, beta, y, 1));
    same(y.after(), alpha * a * x + beta * y);
  }

  void gbmv(auto f) {
    OK(f(h, PLAIN, N, N, BAND, 0, alpha, a, N, x, 1, beta, y, 1));
    same(y.after(), alpha * lower(a, BANDED) * x + beta * y);
  }

  void symv(auto f, Symmetry kind) {
    OK(f(h, LOWER, N, alpha, a, N, x, 1, beta, y, 1));
    same(y.after(), alpha * mirror(a, kind) * x + beta * y);
  }

  void sbmv(auto f, Symmetry kind) {
    OK(f(h, LOWER, N, BAND, alpha, a, N, x, 1, beta, y, 1));
    same(y.after(), alpha * mirror(lower(a, BANDED), kind) * x + beta * y);
  }

  void spmv(auto f, Symmetry kind) {
    OK(f(h, LOWER, N, alpha, a, x, 1, beta, y, 1));
    same(y.after(), alpha * mirror(lower(a, PACKED), kind) * x + beta * y);
  }

  void trmv(auto f, rocblas_operation turn) {
    OK(f(h, LOWER, turn, NON_UNIT, N, a, N, x, 1));
    same(x.after(), (turn == PLAIN ? lower(a) : transpose(lower(a))) * x);
  }

  void tbmv(auto f) {
    OK(f(h, LOWER, PLAIN, NON_UNIT, N, BAND, a, N, x, 1));
    same(x.after(), lower(a, BANDED) * x);
  }

  void tpmv(auto f) {
    OK(f(h, LOWER, PLAIN, NON_UNIT, N, a, x, 1));
    same(x.after(), lower(a, PACKED) * x);
  }

  void trsv(auto f) {
    OK(f(h, LOWER, PLAIN, NON_UNIT, N, a, N, x, 1));
    same(lower(a) * x.after(), x);
  }

  void ger(auto f, Symmetry kind) {
    OK(f(h, N, N, alpha, x, 1, y, 1, c, N));
    same(c.after(), alpha * outer(x, y, kind) + c);
  }

  // Checks that the lower triangle of c has become change + factor c.
  void updated(const Matrix &change, c64 factor, Symmetry kind,
               Storage storage = FULL) {
    same(mirror(lower(c.after(), storage), kind),
         mirror(change + factor * lower(c, storage), kind));
  }

  Matrix rank_two(const Matrix &u, const Matrix &v, Symmetry kind) {
    return alpha * outer(u, v, kind) + reflect(alpha, kind) * outer(v, u, kind);
  }

  static c64 real_if(Symmetry kind, c64 z) {
    return kind == HERMITIAN ? z.real() : z;
  }

  // With no leading dimension, these two are the packed routines.
  void syr(auto f, Symmetry kind, auto... leading) {
    OK(f(h, LOWER, N, alpha, x, 1, c, leading...));
    updated(real_if(kind, alpha) * outer(x, x, kind), 1, kind,
            sizeof...(leading) ? FULL : PACKED);
  }

  void syr2(auto f, Symmetry kind, auto... leading) {
    OK(f(h, LOWER, N, alpha, x, 1, y, 1, c, leading...));
    updated(rank_two(x, y, kind), 1, kind, sizeof...(leading) ? FULL : PACKED);
  }

  void gemm(auto f, auto... count) {
    OK(f(h, TRANSPOSE, TRANSPOSE, N, N, N, alpha, a, N, b, N, beta, c, N,
         count...));
    same(c.after(), alpha * transpose(b * a) + beta * c);
  }

  void gemmt(auto f) {
    OK(f(h, LOWER, PLAIN, PLAIN, N, N, alpha, a, N, b, N, beta, c, N));
    updated(alpha * a * b, beta, SYMMETRIC);
  }

  void symm(auto f, Symmetry kind) {
    OK(f(h, LEFT, LOWER, N, N, alpha, a, N, b, N, beta, c, N));
    same(c.after(), alpha * mirror(a, kind) * b + beta * c);
  }

  void syrk(auto f, Symmetry kind, auto... count) {
    OK(f(h, LOWER, PLAIN, N, N, alpha, a, N, beta, c, N, count...));
    updated(real_if(kind, alpha) * outer(a, a, kind), real_if(kind, beta),
            kind);
  }

  void syr2k(auto f, Symmetry kind, auto... count) {
    OK(f(h, LOWER, PLAIN, N, N, alpha, a, N, b, N, beta, c, N, count...));
    updated(rank_two(a, b, kind), real_if(kind, beta), kind);
  }

  void syrkx(auto f, Symmetry kind, auto... count) {
    OK(f(h, LOWER, PLAIN, N, N, alpha, a, N, b, N, beta, c, N, count...));
    updated(alpha * outer(a, b, kind), real_if(kind, beta), kind);
  }

  void trmm(auto f) {
    OK(f(h, LEFT, LOWER, PLAIN, NON_UNIT, N, N, alpha, a, N, b, N, c, N));
    same(c.after(), alpha * lower(a) * b);
  }

  void trsm(auto f, auto... count) {
    OK(f(h, LEFT, LOWER, PLAIN, NON_UNIT, N, N, alpha, a, N, b, N, count...));
    same(lower(a) * b.after(), alpha * b);
  }

  void geam(auto f) {
    OK(f(h, TRANSPOSE, PLAIN, N, N, alpha, a, N, beta, b, N, c, N));
    same(c.after(), alpha * transpose(a) + beta * b);
  }

  void dgmm(auto f) {
    OK(f(h, LEFT, N, N, a, N, x, 1, c, N));
    same(c.after(), {N, [&](int i, int j) { return x(i, 0) * a(i, j); }});
  }

  void semiring(rocblas_geam_ex_operation operation) {
    const auto type = rocblas_datatype_f32_r;
    OK(rocblas_geam_ex(h, PLAIN, PLAIN, N, N, N, alpha, a, type, N, b, type, N,
                       beta, c, type, N, c, type, N, type, operation));
    same(c.after(), {N, [&](int i, int j) {
                       double z = real(beta * c(i, j));
                       for (int k = 0; k < N; ++k) {
                         double p = real(alpha * a(i, k));
                         double q = real(alpha * b(k, j));
                         z = operation == rocblas_geam_ex_operation_min_plus
                                 ? std::min(z, p + q)
                                 : z + std::min(p, q);
                       }
                       return z;
                     }});
  }
};

// 0.5 times 0.25 in bf16. Each is the upper half of a word whose lower is NaN.
void dotc_ex() {
  using Bits = std::vector<uint16_t>;
  Buffer x(Bits{0x7fc0, 0x3f00}), y(Bits{0x7fc0, 0x3e80});
  const auto type = rocblas_datatype_bf16_r;
  Bits product{0};
  OK(rocblas_dotc_ex(handle(), 1, x.data + 1, type, 1, y.data + 1, type, 1,
                     product.data(), type, rocblas_datatype_f32_r));
  expect(product, Bits{0x3e00}, 0);
}

// Past 128 rows, trsm inverts blocks. A triangle of ones makes differences.
void strsm_blocked() {
  const int m = 130, n = 70;
  const float one = 1;
  auto x = values<float>(m * n);
  Buffer a(std::vector(m * m, one)), b(x);
  OK(rocblas_strsm(handle(), LEFT, LOWER, PLAIN, NON_UNIT, m, n, &one, a.data,
                   m, b.data, m));
  for (auto column = x.begin(); column != x.end(); column += m)
    std::adjacent_difference(column, column + m, column);
  expect(b.download(), x);
}

#define CASE(T, name, family, ...)                                             \
  {#name, [] { Check<T>().family(rocblas_##name __VA_OPT__(, ) __VA_ARGS__); }}
#define SEMIRING(name)                                                         \
  {#name, [] { Check<float>().semiring(rocblas_geam_ex_operation_##name); }}

// A 2x9 matrix times its transpose, with other data after it in memory.
void sgemm_gram() {
  auto host = values<float>(256);
  Buffer<float> a(host), c(4);
  std::vector<double> expected(4);
  for (int at = 0; at < 4; ++at)
    for (int k = 0; k < 9; ++k)
      expected[at] += host[at % 2 + 2 * k] * host[at / 2 + 2 * k];
  float one = 1, zero = 0;
  OK(rocblas_sgemm(handle(), rocblas_operation_none,
                   rocblas_operation_transpose, 2, 2, 9, &one, a.data, 2,
                   a.data, 2, &zero, c.data, 2));
  expect(c.download(), expected);
}

int main(int argc, char **argv) {
  return run(
      argc, argv,
      {
          {"dotc_ex", dotc_ex},
          {"sgemm_gram", sgemm_gram},
          CASE(c32, cscal, scal),
          CASE(float, srot, rot),
          CASE(c32, crot, rot),
          CASE(float, srotm, rotm),
          CASE(c32, cgemv, gemv),
          CASE(c32, cgbmv, gbmv),
          CASE(float, ssymv, symv, SYMMETRIC),
          CASE(c32, csymv, symv, SYMMETRIC),
          CASE(c32, chemv, symv, HERMITIAN),
          CASE(float, ssbmv, sbmv, SYMMETRIC),
          CASE(c32, chbmv, sbmv, HERMITIAN),
          CASE(float, sspmv, spmv, SYMMETRIC),
          CASE(c32, chpmv, spmv, HERMITIAN),
          CASE(float, strmv, trmv, PLAIN),
          CASE(c32, ctrmv, trmv, TRANSPOSE),
          CASE(c32, ctbmv, tbmv),
          CASE(c32, ctpmv, tpmv),
          CASE(c32, ctrsv, trsv),
          CASE(c32, cgeru, ger, SYMMETRIC),
          CASE(c32, cgerc, ger, HERMITIAN),
          CASE(c32, csyr, syr, SYMMETRIC, N),
          CASE(c32, cspr, syr, SYMMETRIC),
          CASE(c32, chpr, syr, HERMITIAN),
          CASE(float, ssyr2, syr2, SYMMETRIC, N),
          CASE(c32, csyr2, syr2, SYMMETRIC, N),
          CASE(c32, cher2, syr2, HERMITIAN, N),
          CASE(float, sspr2, syr2, SYMMETRIC),
          CASE(c32, chpr2, syr2, HERMITIAN),
          CASE(c32, cgemm, gemm),
          CASE(float, sgemm_batched, gemm, 2),
          CASE(double, dgemm_batched, gemm, 2),
          CASE(c32, cgemm_batched, gemm, 2),
          CASE(c64, zgemm_batched, gemm, 2),
          CASE(c32, cgemmt, gemmt),
          CASE(c32, csymm, symm, SYMMETRIC),
          CASE(c32, chemm, symm, HERMITIAN),
          CASE(float, ssyrk, syrk, SYMMETRIC),
          CASE(c32, csyrk, syrk, SYMMETRIC),
          CASE(c32, cherk, syrk, HERMITIAN),
          CASE(c64, zsyrk_batched, syrk, SYMMETRIC, 2),
          CASE(c64, zherk_batched, syrk, HERMITIAN, 2),
          CASE(c32, csyr2k, syr2k, SYMMETRIC),
          CASE(c32, cher2k, syr2k, HERMITIAN),
          CASE(double, dsyr2k_batched, syr2k, SYMMETRIC, 2),
          CASE(c64, zsyr2k_batched, syr2k, SYMMETRIC, 2),
          CASE(c64, zher2k_batched, syr2k, HERMITIAN, 2),
          CASE(float, ssyrkx, syrkx, SYMMETRIC),
          CASE(c32, csyrkx, syrkx, SYMMETRIC),
          CASE(c32, cherkx, syrkx, HERMITIAN),
          CASE(c64, zsyrkx_batched, syrkx, SYMMETRIC, 2),
          CASE(c64, zherkx_batched, syrkx, HERMITIAN, 2),
          CASE(c32, ctrmm, trmm),
          CASE(c32, ctrsm, trsm),
          {"strsm_blocked", strsm_blocked},
          {"cgeam_by_zero",
           [] { Check<c32>{.alpha{0, 0}, .beta{0, 0}}.geam(rocblas_cgeam); }},
          CASE(float, sgeam, geam),
          CASE(c32, cgeam, geam),
          CASE(c32, cdgmm, dgmm),
          SEMIRING(min_plus),
          SEMIRING(plus_min),
      });
}
