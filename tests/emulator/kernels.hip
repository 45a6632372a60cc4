// Small kernels, each around one operation. Where a fault depends on the
// registers or the order of instructions that the compiler happens to choose in
// a large kernel, assembly makes the same choice.
#include "case.h"

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <type_traits>

#ifdef __GFX12__
#define COUNT_LEADING_ZEROS "s_clz_i32_u32"
#define GFX12_ASM(...) asm(__VA_ARGS__)
#define LOAD_TO_VCC "s_load_b32 vcc_lo, %1, 0\ns_wait_kmcnt 0"
#define RAW_BUFFER 0x31004000
#else
#define COUNT_LEADING_ZEROS "s_flbit_i32_b32"
#define GFX12_ASM(...)
#define LOAD_TO_VCC "s_load_dword vcc_lo, %1, 0\ns_waitcnt lgkmcnt(0)"
#define RAW_BUFFER 0x00020000
#endif

template <class In, class Out, class F>
__global__ void apply(const In *in, Out *out, F f) {
  out[threadIdx.x] = f(in[threadIdx.x]);
}

// `f` of each value, with a thread for each. Its argument is in a vector
// register, and what it captures is in scalar ones.
template <class In, class Out = In>
std::vector<Out> on_device(const std::vector<In> &in, auto f) {
  Buffer<Out> out(in.size());
  apply<<<1, in.size()>>>(Buffer(in).data, out.data, f);
  OK(hipGetLastError());
  return out.download();
}

// Expects `f` to give on the device what it gives on the host.
template <class In, class F>
void compare(const std::vector<In> &in, F f, double tolerance = 0) {
  using Out = std::invoke_result_t<F, In>;
  std::vector<Out> host(in.size());
  std::ranges::transform(in, host.begin(), f);
  expect(on_device<In, Out>(in, f), host, tolerance);
}

void sin_f64() {
  compare<double>({0.1, 2, 1e22}, [](double x) { return sin(x); }, 1e-12);
}

template <class T> void divide(T dividend, T divisor) {
  compare<T>({dividend}, [=](T x) { return x / divisor; });
}

void divide_extremes() {
  divide(1e-38f, 448.0f);
  divide(6.801669e32f, 14.602f);
  divide(22.0, 1.419e-244);
}

template <class From, class To> void convert() {
  compare<From>({-15, -1, 1, 300}, [](From x) { return To(x); });
}

void saturate_f64_to_i16() {
  compare<double>({-15, 1e9}, [](double x) -> int16_t {
    return x > -32768.0 && x < 32767.0 ? int16_t(x) : x > 0 ? 32767 : -32768;
  });
}

void count_64_bits() {
  compare<uint64_t>({7ull << 30},
                    [](uint64_t x) { return __builtin_popcountll(x); });
}

void saturate_bytes() {
  compare<unsigned>({0x807f0503}, [](unsigned a) {
    unsigned b = 0x01ff0001, bytes = 0;
    for (int shift = 0; shift < 32; shift += 8) {
      int x = int8_t(a >> shift) - int8_t(b >> shift);
      bytes |= unsigned((x < -128 ? -128 : x > 127 ? 127 : x) & 0xff) << shift;
    }
    return bytes;
  });
}

void add_scalar_pair() {
  using Pair = float __attribute__((ext_vector_type(2)));
  compare<float>({1}, [pair = Pair{20, 300}](float x) {
    Pair sum = Pair{x, -x} + pair;
    return sum.x / sum.y;
  });
}

void f16_constant() {
  auto f = [x = 1.5f] __device__(float) {
    __half h = __float2half(x);
    return __half2float(hsqrt(h * h) + __hmax(h, __half(2.0f)));
  };
  expect(on_device<float>({0}, f), std::vector{3.5});
}

// Takes the second element of one pair and the first of another.
void mix_two_pairs() {
  auto mix = [] __device__(uint64_t pair) {
#ifdef __gfx942__
    asm("v_pk_mov_b32 %0, %0, %0 op_sel:[1,0]" : "+v"(pair));
#endif
    return pair;
  };
  expect(on_device<uint64_t>({3ull << 32 | 5}, mix),
         std::vector<uint64_t>{5ull << 32 | 3});
}

void widen_negated() {
  compare<float>({1.5f}, [](float x) { return double(-x); });
}

// Reverses bits between the two halves of a 64-bit sum.
void carry_across_bit_reversal() {
  auto high_half = [low = 5] __device__(int high) {
    asm("s_add_u32 %0, %1, 1\n"
        "s_brev_b32 %0, %1\n"
        "s_addc_u32 %0, 0, 0"
        : "=&s"(high)
        : "s"(low)
        : "scc");
    return high;
  };
  expect(on_device<int>({0}, high_half), std::vector{0});
}

// The same with a count of leading zeros.
void carry_across_bit_scan() {
  auto high_half = [low = 5] __device__(int high) {
    asm("s_add_u32 %0, %1, 1\n" //
        COUNT_LEADING_ZEROS " %0, %1\n"
        "s_addc_u32 %0, 0, 0"
        : "=&s"(high)
        : "s"(low)
        : "scc");
    return high;
  };
  expect(on_device<int>({0}, high_half), std::vector{0});
}

// Rounds between a comparison and the choice that it makes, as log1pf does when
// the compiler mixes it with exp10f.
void choice_across_rounding() {
  auto f = [] __device__(float x) {
    GFX12_ASM("s_cmp_lt_f32 %1, 0\n"
              "s_rndne_f32 %0, %1\n"
              "s_cselect_b32 %0, 0, %1" : "=&s"(x) : "s"(7.0f) : "scc");
    return x;
  };
  expect(on_device<float>({7}, f), std::vector{7});
}

void f16_in_v134() {
  auto f = [] __device__(float x) {
    GFX12_ASM("v_mov_b32 v134, 0\n"
              "v_cvt_f16_f32_e64 v134, %0\n"
              "v_mov_b32 %0, v134\n"
              "v_cvt_f32_f16 %0, %0" : "+v"(x) : : "v134");
    return x;
  };
  expect(on_device<float>({7}, f), std::vector{7});
}

void scratch_across_s102() {
  auto f = [] __device__(int x) {
    volatile int in_scratch = x;
    GFX12_ASM("s_mov_b64 s[102:103], 32" : : : "s102", "s103", "memory");
    return +in_scratch;
  };
  expect(on_device<int>({7}, f), std::vector{7});
}

void mask_in_vcc_hi() {
  auto f = [] __device__(int x) {
    GFX12_ASM("s_mov_b32 vcc_hi, -1\n"
              "s_wait_alu 0xfffe\n"
              "v_cndmask_b32_e64 %0, 0, %0, vcc_hi" : "+v"(x) : : "vcc");
    return x;
  };
  expect(on_device<int>({7}, f), std::vector{7});
}

// Of two words that are loaded at once, the second is past the buffer's end.
void buffer_range() {
  auto f = [words = Buffer(std::vector{5, 7}).data] __device__(int offset) {
    auto buffer = __builtin_amdgcn_make_buffer_rsrc(words, 0, 4, RAW_BUFFER);
    auto pair = __builtin_amdgcn_raw_buffer_load_b64(buffer, offset, 0, 0);
    return int(pair[0] + pair[1]);
  };
  expect(on_device<int>({0}, f), std::vector{5});
}

void scalar_load_offset() {
  auto f = [words = Buffer(std::vector{5, 7}).data] __device__(int word) {
#ifdef __gfx942__
    asm("s_load_dword %0, %1, %2\n"
        "s_waitcnt lgkmcnt(0)"
        : "=s"(word)
        : "s"(words), "s"(4));
#endif
    return word + (words == nullptr);
  };
  expect(on_device<int>({7}, f), std::vector{7});
}

// The compiler keeps data in vcc when it runs out of other scalar registers.
void scalar_load_to_vcc() {
  auto f = [words = Buffer(std::vector{5, 7}).data] __device__(int word) {
    asm("s_mov_b32 vcc_lo, 0\n" LOAD_TO_VCC "\n"
        "s_mov_b32 %0, vcc_lo"
        : "=s"(word)
        : "s"(words)
        : "vcc");
    return word;
  };
  expect(on_device<int>({7}, f), std::vector{5});
}

void lds_compare_and_swap() {
  auto f = [] __device__(int x) {
    __shared__ int slot;
    slot = 1;
    __syncthreads();
    int old = atomicCAS(&slot, 1, x);
    __syncthreads();
    return old + slot;
  };
  expect(on_device<int>({7}, f), std::vector{8});
}

// An atomic that returns nothing leaves every register alone.
void lds_atomic_keeps_v0() {
  auto f = [] __device__(int x) {
    __shared__ int slot;
    slot = 1;
    asm volatile("v_mov_b32 v0, %0\n"
                 "ds_add_u32 %1, %0\n"
                 "s_waitcnt lgkmcnt(0)\n"
                 "v_mov_b32 %0, v0"
                 : "+v"(x)
                 : "v"(unsigned(uintptr_t(&slot)))
                 : "v0", "memory");
    return x;
  };
  expect(on_device<int>({7}, f), std::vector{7});
}

// One load, whose first lane reads global memory and whose second reads LDS.
void flat_load_of_both() {
  auto f = [global = Buffer(std::vector{5}).data] __device__(int lane) {
    __shared__ int local;
    local = 7;
    __syncthreads();
    return *static_cast<volatile int *>(lane ? &local : global);
  };
  expect(on_device<int>({0, 1}, f), std::vector{5, 7});
}

__global__ void number_threads(int *out) {
  int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[t] = t;
}

void thread_indices() {
  Buffer<int> out(30);
  number_threads<<<1, dim3(5, 2, 3)>>>(out.data);
  std::vector<int> expected(out.len);
  std::iota(expected.begin(), expected.end(), 0);
  expect(out.download(), expected);
}

__global__ void vote(int *all) {
  int t = threadIdx.x, *out = all + 5 * t;
  out[0] = __syncthreads_count(t % 4 == 0);
  out[1] = __syncthreads_and(t < 99) != 0;
  out[2] = __syncthreads_and(t < 100) != 0;
  out[3] = __syncthreads_or(t == 99) != 0;
  out[4] = __syncthreads_or(t == 100) != 0;
}

void barriers_that_count() {
  Buffer<int> out(5 * 100);
  vote<<<1, 100>>>(out.data);
  expect(out.download(), std::vector{25, 0, 1, 1, 0});
}

int main(int argc, char **argv) {
  return run(argc, argv,
             {
                 {"add_scalar_pair", add_scalar_pair},
                 {"barriers_that_count", barriers_that_count},
                 {"buffer_range", buffer_range},
                 {"carry_across_bit_reversal", carry_across_bit_reversal},
                 {"carry_across_bit_scan", carry_across_bit_scan},
                 {"choice_across_rounding", choice_across_rounding},
                 {"count_64_bits", count_64_bits},
                 {"divide_extremes", divide_extremes},
                 {"f16_constant", f16_constant},
                 {"f16_in_v134", f16_in_v134},
                 {"f64_to_i64", convert<double, int64_t>},
                 {"flat_load_of_both", flat_load_of_both},
                 {"i64_to_f32", convert<int64_t, float>},
                 {"lds_atomic_keeps_v0", lds_atomic_keeps_v0},
                 {"lds_compare_and_swap", lds_compare_and_swap},
                 {"mask_in_vcc_hi", mask_in_vcc_hi},
                 {"mix_two_pairs", mix_two_pairs},
                 {"widen_negated", widen_negated},
                 {"saturate_bytes", saturate_bytes},
                 {"saturate_f64_to_i16", saturate_f64_to_i16},
                 {"scalar_load_offset", scalar_load_offset},
                 {"scalar_load_to_vcc", scalar_load_to_vcc},
                 {"scratch_across_s102", scratch_across_s102},
                 {"sin_f64", sin_f64},
                 {"thread_indices", thread_indices},
             });
}
