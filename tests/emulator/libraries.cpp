// Faults in the emulator's driver, and faults in ROCm's own kernels that have
// not been traced to an instruction. Matrices are column-major.
#include "case.h"

#include <amd_smi/amdsmi.h>
#include <hipblaslt/hipblaslt.h>
#include <miopen/miopen.h>
#include <rocfft/rocfft.h>
#include <rocrand/rocrand.h>
#include <rocsolver/rocsolver.h>
#include <rocsparse/rocsparse.h>

#include <algorithm>
#include <chrono>
#include <numbers>
#include <semaphore>

// The object that a function such as rocblas_create_handle makes.
template <class T, class Status, class... Rest>
T create(Status (*function)(T *, Rest...), std::type_identity_t<Rest>... rest) {
  T object;
  OK(function(&object, rest...));
  return object;
}

hipStream_t new_stream() {
  return create(hipStreamCreateWithFlags, hipStreamNonBlocking);
}

// Copies two columns of three rows.
void pitched_copy() {
  Buffer<char> from({1, 2, 0, 3, 4, 0, 5, 6, 0}), to(6);
  OK(hipMemcpy2DAsync(to.data, 2, from.data, 3, 2, 3, hipMemcpyDefault,
                      new_stream()));
  expect(to.download(), std::vector{1, 2, 3, 4, 5, 6});
}

// Two streams take turns, behind a callback that waits until the host has
// queued them all. With ROC_CPU_WAIT_FOR_SIGNAL=1 the host waits for the
// callback, and without it the streams hang.
void waits_between_streams() {
  static std::binary_semaphore gate(0);
  static bool opened;
  auto pass = [](void *) {
    opened = gate.try_acquire_for(std::chrono::seconds(5));
  };
  Buffer<char> last_turn(1 << 16);
  hipStream_t streams[] = {new_stream(), new_stream()};
  hipEvent_t done = create(hipEventCreateWithFlags, hipEventDisableTiming);
  OK(hipLaunchHostFunc(streams[0], pass, nullptr));
  for (int turn = 0; turn <= 20; ++turn) {
    OK(hipMemsetAsync(last_turn.data, turn, last_turn.len, streams[turn % 2]));
    OK(hipEventRecord(done, streams[turn % 2]));
    OK(hipStreamWaitEvent(streams[1 - turn % 2], done, 0));
  }
  gate.release();
  expect(last_turn.download(), std::vector(last_turn.len, 20));
  expect(std::vector{opened}, std::vector{true});
}

void export_dma_buf() {
  Buffer<char> buffer(1 << 21);
  int file = -1;
  OK(hipMemGetHandleForAddressRange(&file, buffer.data, buffer.len,
                                    hipMemRangeHandleTypeDmaBufFd, 0));
  expect(std::vector{lseek(file, 0, SEEK_END)}, std::vector{buffer.len}, 0);
}

void memory_in_use() {
  amdsmi_socket_handle socket;
  amdsmi_processor_handle gpu;
  uint32_t count = 1;
  uint64_t used;
  OK(amdsmi_init(AMDSMI_INIT_AMD_GPUS));
  OK(amdsmi_get_socket_handles(&count, &socket));
  OK(amdsmi_get_processor_handles(socket, &count, &gpu));
  OK(amdsmi_get_gpu_memory_usage(gpu, AMDSMI_MEM_TYPE_VRAM, &used));
}

// 0.5 times 0.25 in bf16. Each is the upper half of a word whose lower is NaN.
void lone_bf16_dot() {
  using Bits = std::vector<uint16_t>;
  Buffer x(Bits{0x7fc0, 0x3f00}), y(Bits{0x7fc0, 0x3e80});
  const auto type = rocblas_datatype_bf16_r;
  Bits product{0};
  OK(rocblas_dotc_ex(create(rocblas_create_handle), 1, x.data + 1, type, 1,
                     y.data + 1, type, 1, product.data(), type,
                     rocblas_datatype_f32_r));
  expect(product, Bits{0x3e00}, 0);
}

void matrix_transform() {
  alarm(0); // Loading hipBLASLt's kernels can itself take a minute.
  Buffer<float> a(std::vector(256, 3.0f)), c(256);
  auto layout = create(hipblasLtMatrixLayoutCreate, HIP_R_32F, 16, 16, 16);
  float one = 1, zero = 0;
  OK(hipblasLtMatrixTransform(
      create(hipblasLtCreate),
      create(hipblasLtMatrixTransformDescCreate, HIP_R_32F), &one, a.data,
      layout, &zero, nullptr, nullptr, c.data, layout, nullptr));
  expect(c.download(), a.download());
}

// The gradient of one 3 by 3 filter over one 6 by 6 image.
void filter_gradient_bf16() {
  auto tensor = [](std::vector<int> shape) {
    auto it = create(miopenCreateTensorDescriptor);
    OK(miopenSetNdTensorDescriptorWithLayout(
        it, miopenBFloat16, miopenTensorNHWC, shape.data(), 4));
    return it;
  };
  auto x = tensor({1, 4, 6, 6}), dy = tensor({1, 1, 4, 4}),
       dw = tensor({1, 4, 3, 3});
  std::vector<__bf16> values; // The image, and the gradient of the output.
  for (int i = 0; i < 144; ++i)
    values.push_back(__bf16(float(i % 5)));
  Buffer<__bf16> both(values), gradient(36);
  auto handle = create(miopenCreate);
  auto it = create(miopenCreateConvolutionDescriptor);
  OK(miopenInitConvolutionDescriptor(it, miopenConvolution, 0, 0, 1, 1, 1, 1));
  size_t found;
  miopenConvSolution_t best;
  OK(miopenConvolutionBackwardWeightsGetSolution(handle, dy, x, it, dw, 1,
                                                 &found, &best));
  OK(miopenConvolutionBackwardWeightsImmediate(
      handle, dy, both.data, x, both.data, it, dw, gradient.data,
      Buffer<char>(best.workspace_size + 1).data, best.workspace_size,
      best.solution_id));
  std::vector<double> expected(36);
  for (int i = 0; i < 36; ++i)
    for (int at = 0; at < 16; ++at)
      expected[i] +=
          at % 5 * (((at / 4 + i / 12) * 24 + at % 4 * 4 + i % 12) % 5);
  expect(gradient.download(), expected);
}

// The transform of a 1 in the second place is a turn along the fastest axis.
template <class T>
auto fft(rocfft_precision precision, std::vector<size_t> lengths) {
  return [=] {
    size_t len = 1;
    for (size_t length : lengths)
      len *= length;
    std::vector<T> input(2 * len);
    input[2] = 1;
    void *in = Buffer(input).data;
    OK(rocfft_setup());
    auto plan = create(rocfft_plan_create, rocfft_placement_notinplace,
                       rocfft_transform_type_complex_forward, precision,
                       lengths.size(), lengths.data(), 1, nullptr);
    Buffer<T> output(2 * len);
    OK(rocfft_execute(plan, &in, (void **)&output.data, nullptr));
    std::vector<double> expected;
    for (size_t i = 0; i < len; ++i) {
      double angle = -2 * std::numbers::pi * i / lengths[0];
      expected.insert(expected.end(), {cos(angle), sin(angle)});
    }
    expect(output.download(), expected, 0.02);
  };
}

// An offset only leaves out the first values.
void threefry_offset() {
  auto draw = [](int offset) {
    auto generator =
        create(rocrand_create_generator, ROCRAND_RNG_PSEUDO_THREEFRY4_32_20);
    Buffer<unsigned> out(4099);
    OK(rocrand_set_offset(generator, offset));
    OK(rocrand_generate(generator, out.data, out.len));
    return out.download();
  };
  auto all = draw(0);
  expect(draw(13), std::vector(all.begin() + 13, all.end()), 0);
}

// The fill ends before the generator's first aligned vector.
void threefry_short_fill() {
  alarm(600);
  Buffer out(std::vector(52, -1.0));
  OK(rocrand_generate_log_normal_double(
      create(rocrand_create_generator, ROCRAND_RNG_PSEUDO_THREEFRY4_64_20),
      out.data + 10, 2, 0, 1));
  expect(std::vector{std::ranges::count(out.download(), -1)}, std::vector{50});
}

// The second matrix of two has a zero in its second pivot.
void singular_fit() {
  std::vector<float> both{2, 0, 0, 2, 1, 0, 0, 0};
  Buffer<int> info(2);
  OK(rocsolver_sgels_strided_batched(
      create(rocblas_create_handle), rocblas_operation_none, 2, 2, 2,
      Buffer(both).data, 2, 4, Buffer(both).data, 2, 4, info.data, 2));
  expect(info.download(), std::vector{0, 2});
}

// Solving with a lower triangle of ones takes differences.
void sparse_solve() {
  const auto type = rocsparse_datatype_f64_r;
  const auto index = rocsparse_indextype_i32;
  Buffer<double> ones(std::vector(6, 1.0)), b({1, 3, 6}), x(3);
  auto a = create(rocsparse_create_csr_descr, 3, 3, 6,
                  Buffer<int>({0, 1, 3, 6}).data,
                  Buffer<int>({0, 0, 1, 0, 1, 2}).data, ones.data, index, index,
                  rocsparse_index_base_zero, type);
  auto from = create(rocsparse_create_dnvec_descr, 3, b.data, type),
       to = create(rocsparse_create_dnvec_descr, 3, x.data, type);
  auto handle = create(rocsparse_create_handle);
  double one = 1;
  size_t bytes = 1 << 20;
  Buffer<char> workspace(bytes);
  for (auto stage :
       {rocsparse_spsv_stage_preprocess, rocsparse_spsv_stage_compute})
    OK(rocsparse_spsv(handle, rocsparse_operation_none, &one, a, from, to, type,
                      rocsparse_spsv_alg_default, stage, &bytes,
                      workspace.data));
  expect(x.download(), std::vector{1, 2, 3});
}

int main(int argc, char **argv) {
  return run(argc, argv,
             {
                 {"export_dma_buf", export_dma_buf},
                 {"fft_f16", fft<_Float16>(rocfft_precision_half, {4, 2, 2})},
                 {"fft_long", fft<float>(rocfft_precision_single, {10000})},
                 {"fft_prime", fft<float>(rocfft_precision_single, {19})},
                 {"filter_gradient_bf16", filter_gradient_bf16},
                 {"lone_bf16_dot", lone_bf16_dot},
                 {"matrix_transform", matrix_transform},
                 {"memory_in_use", memory_in_use},
                 {"pitched_copy", pitched_copy},
                 {"singular_fit", singular_fit},
                 {"sparse_solve", sparse_solve},
                 {"threefry_offset", threefry_offset},
                 {"threefry_short_fill", threefry_short_fill},
                 {"waits_between_streams", waits_between_streams},
             });
}
