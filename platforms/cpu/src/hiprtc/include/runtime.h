// What every program sees. It includes no standard header, since those would
// take most of the time of a compilation.
#pragma once
#pragma GCC system_header

#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1
#define __host__
#define __device__
#define __constant__
#define __managed__
#define __noinline__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
// __global__, __shared__ and __launch_bounds__ are left for rewrite.rs.

// A library function is a template, so that it is compiled only if it is used,
// and gives way to a standard header's function of the same name.
#define HIP_CPU_FN template <class = void> inline

using size_t = decltype(sizeof 0);
using ptrdiff_t = __PTRDIFF_TYPE__;
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
      : x(x), y(y), z(z) {}
};

namespace hip_cpu {
using u64 = unsigned long long;

// These three types are also declared in run.rs.
enum class Scope : unsigned { wave, block, grid, trap };

struct Rendezvous {
  u64 lanes;
  u64 values[64];
};

struct State {
  dim3 thread, block, block_size, grid_size;
  unsigned started;
  void *fibre = nullptr;
  const Rendezvous *(*wait)(void *, Scope, unsigned, u64, u64) = nullptr;
};
} // namespace hip_cpu

extern "C" {
__attribute__((visibility("default"))) hip_cpu::State hip_cpu_state{};
alignas(256) char hip_cpu_dynamic_shared[HIP_CPU_SHARED_CAPACITY];
// Static shared memory is the library's thread-local storage.
thread_local char hip_cpu_anchor;
__attribute__((visibility("default"))) char *hip_cpu_find_anchor() {
  return &hip_cpu_anchor;
}

int printf(const char *, ...);
void *memcpy(void *, const void *, size_t) noexcept;
void *memset(void *, int, size_t) noexcept;
}

static constexpr const dim3 &threadIdx = hip_cpu_state.thread;
static constexpr const dim3 &blockIdx = hip_cpu_state.block;
static constexpr const dim3 &blockDim = hip_cpu_state.block_size;
static constexpr const dim3 &gridDim = hip_cpu_state.grid_size;
static constexpr int warpSize = HIP_CPU_WAVE_SIZE;

namespace hip_cpu {
template <class T> struct Identity {
  using type = T;
};
// A parameter of this type takes no part in deduction.
template <class T> using Same = typename Identity<T>::type;

template <class To, class From> inline To bits(From from) {
  To to{};
  __builtin_memcpy(static_cast<void *>(&to), &from,
                   sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

inline unsigned thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// Lets other threads run, until all those of `scope` have arrived.
inline const Rendezvous &wait(Scope scope, u64 value = 0, unsigned line = 0,
                              u64 mask = ~0ull) {
  State &state = hip_cpu_state;
  dim3 thread = state.thread;
  void *fibre = state.fibre;
  const Rendezvous *rendezvous = state.wait(fibre, scope, line, mask, value);
  state.thread = thread;
  state.fibre = fibre;
  return *rendezvous;
}

[[noreturn]] inline void trap() {
  for (;;)
    wait(Scope::trap);
}

[[noreturn]] inline void fail(const char *file, int line, const char *test) {
  printf("%s:%d: Device-side assertion `%s' failed.\n", file, line, test);
  trap();
}

struct DynamicShared {
  template <class T> operator T *() const {
    return reinterpret_cast<T *>(hip_cpu_dynamic_shared);
  }
};

template <class... Rest> constexpr unsigned first(unsigned value, Rest...) {
  return value;
}

template <size_t... I> struct Indices {};
template <size_t N, size_t... I> struct Count : Count<N - 1, N - 1, I...> {};
template <size_t... I> struct Count<0, I...> : Indices<I...> {};

// Runs the block's threads that have not started yet. While one of them waits,
// another fibre goes on with the rest.
template <class... A, size_t... I>
__attribute__((always_inline)) inline void
run_threads(void (*kernel)(A...), void **arguments, Indices<I...>) {
  State &state = hip_cpu_state;
  const dim3 size = blockDim;
  while (state.started < size.x * size.y * size.z) {
    unsigned rank = state.started++, row = rank / size.x;
    state.thread = dim3(rank % size.x, row % size.y, row / size.y);
    kernel(*static_cast<A *>(arguments[I])...);
  }
}

template <auto Kernel, size_t N> void run(void **arguments) {
  run_threads(Kernel, arguments, Count<N>());
}

template <class T> constexpr unsigned short is_pointer = 0;
template <class T> constexpr unsigned short is_pointer<T *> = 1;

// What library.rs reads about a kernel or variable.
template <class Address, size_t N> struct Entry {
  Address address;
  void (*run)(void **);
  u64 count;
  struct {
    unsigned size;
    unsigned short alignment, is_pointer;
  } parameters[N + 1];
};

template <auto Kernel, class... A>
constexpr Entry<decltype(Kernel), sizeof...(A)> describe(void (*)(A...)) {
  return {Kernel,
          run<Kernel, sizeof...(A)>,
          sizeof...(A),
          {{sizeof(A), alignof(A), is_pointer<A>}...}};
}

template <auto Variable>
constexpr Entry<decltype(Variable), 0> describe(const volatile void *) {
  return {Variable, nullptr, 0, {}};
}

template <auto Address> constexpr auto entry() {
  return describe<Address>(Address);
}
} // namespace hip_cpu

#define __builtin_trap() hip_cpu::trap()
#ifdef NDEBUG
#define assert(...) void(0)
#else
#define assert(...)                                                            \
  ((__VA_ARGS__) ? void(0) : hip_cpu::fail(__FILE__, __LINE__, #__VA_ARGS__))
#endif
template <class = void> [[noreturn]] void abort() { hip_cpu::trap(); }

#include "threads.h"
#include "vectors.h"

#include "mathematics.h"

#include "halves.h"
