// rocSOLVER's routines on 3x3 matrices, each checked by multiplying its results
// back together on the host.
#include "case.h"

#include <hip/hiprtc.h>
#include <rocsolver/rocsolver.h>

#include <cfloat>

constexpr int N = 3;
constexpr auto LOWER = rocblas_fill_lower;
constexpr auto PLAIN = rocblas_operation_none;

// Column by column.
struct Matrix : std::vector<c64> {
  Matrix(std::function<c64(int, int)> element) {
    for (int at = 0; at < N * N; ++at)
      push_back(element(at % N, at / N));
  }
  template <class T>
  explicit Matrix(const std::vector<T> &host)
      : Matrix([&](int i, int j) { return widen(host[i + N * j]); }) {}
  c64 operator()(int i, int j) const { return at(i + N * j); }
};

Matrix operator*(const Matrix &a, const Matrix &b) {
  return {[&](int i, int j) {
    c64 sum;
    for (int k = 0; k < N; ++k)
      sum += a(i, k) * b(k, j);
    return sum;
  }};
}

Matrix adjoint(const Matrix &a) {
  return {[&](int i, int j) { return conj(a(j, i)); }};
}

Matrix upper(const Matrix &a) {
  return {[&](int i, int j) { return i <= j ? a(i, j) : 0; }};
}

Matrix diagonal(const Matrix &a) {
  return {[&](int i, int j) { return i == j ? a(i, 0) : 0; }};
}

// A matrix and its copy on the device. As an argument, it is that copy.
template <class T> struct Operand : Matrix {
  Buffer<T> device;

  explicit Operand(const std::vector<T> &host = values<T>(N * N))
      : Matrix(host), device(host) {}
  explicit Operand(const Matrix &a) : Operand(narrow(a)) {}

  template <class U> operator U *() const { return (U *)device.data; }
  Matrix after() const { return Matrix(device.download()); }

  static std::vector<T> narrow(const Matrix &a) {
    std::vector<T> host;
    for (c64 z : a) {
      if constexpr (std::is_floating_point_v<T>)
        host.push_back(z.real());
      else
        host.push_back(T(z));
    }
    return host;
  }
};

// One method for each family of functions.
template <class T> struct Check {
  using Real = decltype(std::abs(T()));
  rocblas_handle h;
  Operand<T> b, a, u, v, tau;
  Operand<Real> spectrum, spare;
  Buffer<int> pivots{std::vector{1, 2, 3}}, info{2};

  Check() { OK(rocblas_create_handle(&h)); }

  void lu(auto getrf, auto getrs) {
    OK(getrf(h, N, N, a, N, pivots.data, info.data));
    OK(getrs(h, PLAIN, N, N, a, N, pivots.data, b, N));
    expect(a * b.after(), b);
  }

  void cholesky(auto potrf, auto potrs) {
    Operand<T> definite(a * adjoint(a));
    OK(potrf(h, LOWER, N, definite, N, info.data));
    OK(potrs(h, LOWER, N, N, definite, N, b, N));
    expect(definite * b.after(), b);
  }

  void qr(auto geqrf, auto orgqr) {
    OK(geqrf(h, N, N, a, N, tau));
    Matrix r = upper(a.after());
    expect(adjoint(r) * r, adjoint(a) * a);
    OK(orgqr(h, N, N, N, a, N, tau));
    expect(a.after() * r, a);
  }

  void least_squares(auto gels) {
    OK(gels(h, PLAIN, N, N, N, a, N, b, N, info.data));
    expect(a * b.after(), b);
  }

  void eigen(auto syevd) {
    Operand<T> s(a * adjoint(a));
    OK(syevd(h, rocblas_evect_original, LOWER, N, s, N, spectrum, spare,
             info.data));
    expect(s.after() * diagonal(spectrum.after()) * adjoint(s.after()), s);
  }

  void svd(auto gesvd) {
    const auto job = rocblas_svect_singular;
    OK(gesvd(h, job, job, N, N, a, N, spectrum, u, N, v, N, spare,
             rocblas_outofplace, info.data));
    expect(u.after() * diagonal(spectrum.after()) * v.after(), a);
  }

  void tiny_triangle(auto getrs) {
    Operand<T> r(Matrix([](int i, int j) { return i <= j ? 0x1.8p-96 : 0; }));
    OK(getrs(h, PLAIN, N, N, r, N, pivots.data, b, N));
    expect(r * b.after(), b);
  }

  // Eliminating with the first row doubles the last element, to infinity.
  void overflow(auto getrf) {
    Buffer<T> huge({FLT_MAX, FLT_MAX, -FLT_MAX, FLT_MAX});
    OK(getrf(h, 2, 2, huge.data, 2, pivots.data, info.data));
    expect(std::vector{std::isinf(huge.download()[3])}, std::vector{true});
  }

  // Two 2x2 matrices, of which the second has a zero in its second pivot.
  static T *one_singular() { return Buffer<T>({2, 0, 0, 2, 1, 0, 0, 0}).data; }

  void singular_lu(auto getrf) {
    Buffer<int> rows(4);
    OK(getrf(h, 2, 2, one_singular(), 2, 4, rows.data, 2, info.data, 2));
    expect(rows.download(), std::vector{1, 2, 1, 2});
    expect(info.download(), std::vector{0, 2});
  }

  void singular_fit(auto gels) {
    OK(gels(h, PLAIN, 2, 2, 2, one_singular(), 2, 4, one_singular(), 2, 4,
            info.data, 2));
    expect(info.download(), std::vector{0, 2});
  }
};

// The step of the kernel that screens a matrix for infinities.
void widened_magnitude() {
  const char *source = R"(
    extern "C" __global__ void run(const float *x, double *out) {
      out[threadIdx.x] = fabs(double(x[threadIdx.x]));
    })";
  hiprtcProgram program;
  size_t size;
  OK(hiprtcCreateProgram(&program, source, "run", 0, nullptr, nullptr));
  OK(hiprtcCompileProgram(program, 0, nullptr));
  OK(hiprtcGetCodeSize(program, &size));
  std::vector<char> code(size);
  OK(hiprtcGetCode(program, code.data()));

  hipModule_t module;
  hipFunction_t kernel;
  OK(hipModuleLoadData(&module, code.data()));
  OK(hipModuleGetFunction(&kernel, module, "run"));
  Buffer x(std::vector{-2.0f, -INFINITY});
  Buffer<double> out(2);
  void *arguments[] = {&x.data, &out.data};
  OK(hipModuleLaunchKernel(kernel, 1, 1, 1, 2, 1, 1, 0, nullptr, arguments,
                           nullptr));
  expect(out.download(), std::vector{2.0f, INFINITY});
}

#define CASE(name, T, family, ...)                                             \
  {name, [] { Check<T>().family(__VA_ARGS__); }}

int main(int argc, char **argv) {
  return run(argc, argv,
             {
                 CASE("lu_f64", double, lu, rocsolver_dgetrf, rocsolver_dgetrs),
                 CASE("lu_c32", c32, lu, rocsolver_cgetrf, rocsolver_cgetrs),
                 CASE("lu_c64", c64, lu, rocsolver_zgetrf, rocsolver_zgetrs),
                 CASE("cholesky_f64", double, cholesky, rocsolver_dpotrf,
                      rocsolver_dpotrs),
                 CASE("cholesky_c32", c32, cholesky, rocsolver_cpotrf,
                      rocsolver_cpotrs),
                 CASE("qr_f64", double, qr, rocsolver_dgeqrf, rocsolver_dorgqr),
                 CASE("qr_c32", c32, qr, rocsolver_cgeqrf, rocsolver_cungqr),
                 CASE("least_squares", double, least_squares, rocsolver_dgels),
                 CASE("eigen", double, eigen, rocsolver_dsyevd),
                 CASE("svd_f64", double, svd, rocsolver_dgesvd),
                 CASE("svd_c32", c32, svd, rocsolver_cgesvd),
                 CASE("tiny_triangle", float, tiny_triangle, rocsolver_sgetrs),
                 CASE("overflow", float, overflow, rocsolver_sgetrf),
                 CASE("singular_lu", double, singular_lu,
                      rocsolver_dgetrf_strided_batched),
                 CASE("singular_fit", float, singular_fit,
                      rocsolver_sgels_strided_batched),
                 {"widened_magnitude", widened_magnitude},
             });
}
