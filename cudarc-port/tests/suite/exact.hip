// The operands of the expressions in exact.txt, and their results as words.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

namespace cg = cooperative_groups;
using Word = unsigned long long;

// One NaN is as good as another. A signed integer keeps its sign.
template <class T> __device__ Word word(T x) { return x; }
__device__ Word word(Word code, Word sign, Word infinity) {
  return (code & ~sign) > infinity ? ~0ull : code;
}
__device__ Word word(float x) {
  return word(__float_as_uint(x), 1u << 31, 0xffu << 23);
}
__device__ Word word(double x) {
  return word(__double_as_longlong(x), 1ull << 63, 0x7ffull << 52);
}
__device__ Word word(half x) {
  return word(__half_as_ushort(x), 0x8000, 0x7c00);
}
__device__ Word word(nv_bfloat16 x) {
  return word(__bfloat16_as_ushort(x), 0x8000, 0x7f80);
}
#define PAIR(T)                                                                \
  __device__ Word word(T v) { return word(v.x) << 32 | unsigned(word(v.y)); }
PAIR(half2)
PAIR(nv_bfloat162)
PAIR(float2)
__device__ Word word(float4 v) {
  return word(float2{v.x, v.y}) * 3 + word(float2{v.z, v.w});
}
__device__ Word word(__half_raw x) { return word(half(x)); }
__device__ Word word(__half2_raw x) { return word(half2(x)); }

template <class T> __device__ T from(Word code) {
  T x;
  memcpy(&x, &code, sizeof x);
  return x;
}

// A thread has three operands of each kind: a, b and c.
#define OPERANDS(T, name, kind)                                                \
  T name##a = from<T>(own[3 * kind]), name##b = from<T>(own[3 * kind + 1]),    \
    name##c = from<T>(own[3 * kind + 2]);

extern "C" __global__ void kernel(Word *data) {
  Word *own = data + threadIdx.x * WORDS, *out = own + 15;
  OPERANDS(int, i, 0)
  OPERANDS(unsigned, u, 0)
  OPERANDS(long long, l, 0)
  OPERANDS(float, f, 1)
  OPERANDS(double, d, 2)
  OPERANDS(SHORT, x, SHORT_KIND)
  OPERANDS(SHORT_PAIR, p, SHORT_KIND)
  auto block = cg::this_thread_block();
  auto warp = cg::tiled_partition<32>(block);
  auto tile = cg::tiled_partition<8>(warp);
  __shared__ unsigned shared[512];
  bool first, second;
  int verdict;
  RESULTS
}
