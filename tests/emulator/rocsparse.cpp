// rocSPARSE's products, solves and factorisations. The sparse operand is one
// symmetric, diagonally dominant matrix that stores all of its entries, and the
// dense ones are column-major unless they say otherwise.
#include "case.h"

#include <rocsparse/rocsparse.h>

constexpr int N = 5;
constexpr auto PLAIN = rocsparse_operation_none;
constexpr auto I32 = rocsparse_indextype_i32;
constexpr auto BASE = rocsparse_index_base_zero;

template <class T>
constexpr auto TYPE = std::is_same_v<T, float>    ? rocsparse_datatype_f32_r
                      : std::is_same_v<T, double> ? rocsparse_datatype_f64_r
                                                  : rocsparse_datatype_f32_c;

rocsparse_handle handle() {
  static rocsparse_handle it;
  if (!it)
    OK(rocsparse_create_handle(&it));
  return it;
}

// An N by N matrix of `entry(row, column)`.
template <class T> std::vector<T> matrix(auto entry) {
  std::vector<T> out;
  for (int at = 0; at < N * N; ++at)
    out.push_back(entry(at % N, at / N));
  return out;
}

// The part of `a` where `keep(row, column)` holds.
template <class T> std::vector<T> part(const std::vector<T> &a, auto keep) {
  return matrix<T>([&](int i, int j) { return keep(i, j) ? a[i + j * N] : 0; });
}

template <class T> std::vector<T> dominant() {
  auto v = values<T>(N * N);
  return matrix<T>([&](int i, int j) {
    return v[i + j * N] + v[j + i * N] + T(i == j ? 4 * N : 0);
  });
}

// `a * b + beta * c`, where `a` is N by N.
template <class T>
std::vector<T> product(const std::vector<T> &a, const std::vector<T> &b,
                       T beta = 0, std::vector<T> c = {}) {
  c.resize(b.size());
  for (size_t at = 0; at < c.size(); ++at) {
    c[at] *= beta;
    for (int k = 0; k < N; ++k)
      c[at] += a[at % N + k * N] * b[k + at / N * N];
  }
  return c;
}

std::vector<double> transposed(const std::vector<double> &a) {
  return matrix<double>([&](int i, int j) { return a[j + i * N]; });
}

template <class T> struct Sparse {
  std::vector<T> host = dominant<T>();
  Buffer<T> entries{host};
  Buffer<int> offsets{std::vector{0, N, 2 * N, 3 * N, 4 * N, 5 * N}};
  Buffer<int> columns{matrix<int>([](int i, int) { return i; })};
  rocsparse_spmat_descr descr;

  // As CSR, or as BSR with a single block.
  explicit Sparse(bool is_block = false) {
    if (is_block)
      OK(rocsparse_create_bsr_descr(&descr, 1, 1, 1, rocsparse_direction_row, N,
                                    Buffer(std::vector{0, 1}).data,
                                    columns.data, entries.data, I32, I32, BASE,
                                    TYPE<T>));
    else
      OK(rocsparse_create_csr_descr(&descr, N, N, N * N, offsets.data,
                                    columns.data, entries.data, I32, I32, BASE,
                                    TYPE<T>));
  }
};

template <class T> struct Dense {
  std::vector<T> host;
  Buffer<T> device{host};
  rocsparse_dnvec_descr vector;
  rocsparse_dnmat_descr matrix;

  explicit Dense(int columns, rocsparse_order order = rocsparse_order_column)
      : host(values<T>(N * columns)) {
    OK(rocsparse_create_dnvec_descr(&vector, N, device.data, TYPE<T>));
    OK(rocsparse_create_dnmat_descr(&matrix, N, columns, N, device.data,
                                    TYPE<T>, order));
  }
};

// Makes `call(stage, &bytes, workspace)` for each stage. The first measures.
template <class Stage>
void staged(std::initializer_list<Stage> stages, auto call) {
  size_t bytes = 0;
  void *workspace = nullptr;
  for (Stage stage : stages) {
    OK(call(stage, &bytes, workspace));
    if (!workspace)
      workspace = Buffer<char>(bytes + 1).data;
  }
}

template <class T> void axpby() {
  Dense<T> x(1), y(1);
  auto factors = values<T>(2);
  rocsparse_spvec_descr sparse;
  OK(rocsparse_create_spvec_descr(&sparse, N, N, Sparse<T>().columns.data,
                                  x.device.data, I32, BASE, TYPE<T>));
  OK(rocsparse_axpby(handle(), &factors[0], sparse, &factors[1], y.vector));
  for (int i = 0; i < N; ++i)
    y.host[i] = factors[0] * x.host[i] + factors[1] * y.host[i];
  expect(y.device.download(), y.host);
}

template <class T, rocsparse_spmv_alg algorithm> void spmv() {
  Sparse<T> a(algorithm == rocsparse_spmv_alg_bsr);
  Dense<T> x(1), y(1);
  T one = 1, beta = values<T>(1)[0];
  rocsparse_spmv_descr plan;
  OK(rocsparse_create_spmv_descr(&plan));
  auto set = [&](rocsparse_spmv_input input, auto value) {
    OK(rocsparse_spmv_set_input(handle(), plan, input, &value, sizeof value,
                                nullptr));
  };
  set(rocsparse_spmv_input_alg, algorithm);
  set(rocsparse_spmv_input_operation, PLAIN);
  set(rocsparse_spmv_input_scalar_datatype, TYPE<T>);
  set(rocsparse_spmv_input_compute_datatype, TYPE<T>);
  for (auto stage :
       {rocsparse_v2_spmv_stage_analysis, rocsparse_v2_spmv_stage_compute}) {
    size_t bytes;
    OK(rocsparse_v2_spmv_buffer_size(handle(), plan, a.descr, x.vector,
                                     y.vector, stage, &bytes, nullptr));
    OK(rocsparse_v2_spmv(handle(), plan, &one, a.descr, x.vector, &beta,
                         y.vector, stage, bytes,
                         bytes ? Buffer<char>(bytes).data : nullptr, nullptr));
  }
  expect(y.device.download(), product(a.host, x.host, beta, y.host));
}

template <class T, bool is_block = false> void spmm() {
  Sparse<T> a(is_block);
  Dense<T> b(3), c(3);
  T one = 1, beta = values<T>(1)[0];
  staged({rocsparse_spmm_stage_buffer_size, rocsparse_spmm_stage_preprocess,
          rocsparse_spmm_stage_compute},
         [&](auto... stage) {
           return rocsparse_spmm(handle(), PLAIN, PLAIN, &one, a.descr,
                                 b.matrix, &beta, c.matrix, TYPE<T>,
                                 rocsparse_spmm_alg_default, stage...);
         });
  expect(c.device.download(), product(a.host, b.host, beta, c.host));
}

void spgemm() {
  Sparse<float> a, c;
  float one = 1;
  rocsparse_spmat_descr none, result;
  for (auto *empty : {&none, &result})
    OK(rocsparse_create_csr_descr(empty, N, N, 0, c.offsets.data, nullptr,
                                  nullptr, I32, I32, BASE, TYPE<float>));
  staged({rocsparse_spgemm_stage_buffer_size, rocsparse_spgemm_stage_nnz,
          rocsparse_spgemm_stage_compute},
         [&](auto stage, auto... rest) {
           if (stage == rocsparse_spgemm_stage_compute) {
             expect(c.offsets.download(), a.offsets.download());
             OK(rocsparse_csr_set_pointers(result, c.offsets.data,
                                           c.columns.data, c.entries.data));
           }
           return rocsparse_spgemm(handle(), PLAIN, PLAIN, &one, a.descr,
                                   a.descr, nullptr, none, result, TYPE<float>,
                                   rocsparse_spgemm_alg_default, stage,
                                   rest...);
         });
  expect(c.entries.download(), product(a.host, a.host));
}

void spgeam() {
  Sparse<double> a, b, c;
  double one = 1;
  rocsparse_spgeam_descr plan;
  OK(rocsparse_create_spgeam_descr(&plan));
  auto set = [&](rocsparse_spgeam_input input, auto value) {
    OK(rocsparse_spgeam_set_input(handle(), plan, input, &value, sizeof value,
                                  nullptr));
  };
  set(rocsparse_spgeam_input_alg, rocsparse_spgeam_alg_default);
  set(rocsparse_spgeam_input_operation_A, PLAIN);
  set(rocsparse_spgeam_input_operation_B, PLAIN);
  set(rocsparse_spgeam_input_scalar_datatype, TYPE<double>);
  set(rocsparse_spgeam_input_compute_datatype, TYPE<double>);
  for (auto input : {rocsparse_spgeam_input_scalar_alpha,
                     rocsparse_spgeam_input_scalar_beta})
    OK(rocsparse_spgeam_set_input(handle(), plan, input, &one, sizeof &one,
                                  nullptr));
  auto call = [&](rocsparse_spmat_descr sum, rocsparse_spgeam_stage stage) {
    size_t bytes;
    OK(rocsparse_spgeam_buffer_size(handle(), plan, a.descr, b.descr, sum,
                                    stage, &bytes, nullptr));
    OK(rocsparse_spgeam(handle(), plan, a.descr, b.descr, sum, stage, bytes,
                        bytes ? Buffer<char>(bytes).data : nullptr, nullptr));
  };
  call(nullptr, rocsparse_spgeam_stage_analysis);
  call(c.descr, rocsparse_spgeam_stage_compute);
  for (int i = 0; i < N * N; ++i)
    a.host[i] += b.host[i];
  expect(c.entries.download(), a.host);
}

// The solves read the lower triangle.
void spsv() {
  Sparse<double> a;
  Dense<double> b(1), x(1);
  double one = 1;
  staged({rocsparse_spsv_stage_buffer_size, rocsparse_spsv_stage_preprocess,
          rocsparse_spsv_stage_compute},
         [&](auto... stage) {
           return rocsparse_spsv(handle(), PLAIN, &one, a.descr, b.vector,
                                 x.vector, TYPE<double>,
                                 rocsparse_spsv_alg_default, stage...);
         });
  expect(product(part(a.host, std::greater_equal()), x.device.download()),
         b.host);
}

void spsm() {
  Sparse<double> a;
  Dense<double> b(N, rocsparse_order_row), x(N, rocsparse_order_row);
  double one = 1;
  staged({rocsparse_spsm_stage_buffer_size, rocsparse_spsm_stage_preprocess,
          rocsparse_spsm_stage_compute},
         [&](auto... stage) {
           return rocsparse_spsm(handle(), PLAIN, PLAIN, &one, a.descr,
                                 b.matrix, x.matrix, TYPE<double>,
                                 rocsparse_spsm_alg_default, stage...);
         });
  expect(product(part(a.host, std::greater_equal()),
                 transposed(x.device.download())),
         transposed(b.host));
}

// With no entry missing, the incomplete factor is Cholesky's.
void ic0() {
  Sparse<double> a;
  rocsparse_mat_descr general;
  rocsparse_mat_info info;
  OK(rocsparse_create_mat_descr(&general));
  OK(rocsparse_create_mat_info(&info));
  auto call = [&](auto routine, auto... rest) {
    OK(routine(handle(), N, N * N, general, a.entries.data, a.offsets.data,
               a.columns.data, info, rest...));
  };
  size_t bytes;
  call(rocsparse_dcsric0_buffer_size, &bytes);
  Buffer<char> workspace(bytes);
  call(rocsparse_dcsric0_analysis, rocsparse_analysis_policy_force,
       rocsparse_solve_policy_auto, workspace.data);
  call(rocsparse_dcsric0, rocsparse_solve_policy_auto, workspace.data);
  auto upper = part(a.entries.download(), std::less_equal());
  expect(product(transposed(upper), upper), a.host);
}

int main(int argc, char **argv) {
  return run(argc, argv,
             {{"axpby_c32", axpby<c32>},
              {"spmv_c32", spmv<c32, rocsparse_spmv_alg_csr_adaptive>},
              {"block_spmv", spmv<float, rocsparse_spmv_alg_bsr>},
              {"spmm_c32", spmm<c32>},
              {"block_spmm", spmm<float, true>},
              {"spgemm", spgemm},
              {"spgeam", spgeam},
              {"spsv", spsv},
              {"spsm", spsm},
              {"ic0", ic0}});
}
