// What HIP has and CUDA lacks. Every program sees it.
#pragma once

#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_NVIDIA__ 1
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define __builtin_trap() __trap()

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;

// CUDA has these only with a mask, and keeps their names for older GPUs.
#define HIP_NVIDIA_WHOLE_WAVE(name)                                            \
  template <class... A_> __device__ auto hip_nvidia_##name(A_... arguments) {  \
    return __##name##_sync(~0u, arguments...);                                 \
  }
HIP_NVIDIA_WHOLE_WAVE(shfl)
HIP_NVIDIA_WHOLE_WAVE(shfl_up)
HIP_NVIDIA_WHOLE_WAVE(shfl_down)
HIP_NVIDIA_WHOLE_WAVE(shfl_xor)
HIP_NVIDIA_WHOLE_WAVE(ballot)
HIP_NVIDIA_WHOLE_WAVE(any)
HIP_NVIDIA_WHOLE_WAVE(all)
HIP_NVIDIA_WHOLE_WAVE(match_any)
#define __shfl hip_nvidia_shfl
#define __shfl_up hip_nvidia_shfl_up
#define __shfl_down hip_nvidia_shfl_down
#define __shfl_xor hip_nvidia_shfl_xor
#define __ballot hip_nvidia_ballot
#define __any hip_nvidia_any
#define __all hip_nvidia_all
#define __match_any hip_nvidia_match_any
#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd
// HIP's masks have 64 bits, of which the low 32 count here.
#pragma nv_diag_suppress 69

__device__ inline unsigned __lane_id() {
  unsigned row = threadIdx.z * blockDim.y + threadIdx.y;
  return (row * blockDim.x + threadIdx.x) % 32;
}

// How compile.rs learns which of a kernel's parameters are pointers.
namespace hip_nvidia {
template <class... A_> constexpr unsigned long long bits = 0;
template <class First_, class... A_>
constexpr unsigned long long bits<First_, A_...> = bits<A_...> << 1;
template <class First_, class... A_>
constexpr unsigned long long bits<First_ *, A_...> = bits<A_...> << 1 | 1;

template <class Kernel_> constexpr unsigned long long pointers = 0;
template <class... A_>
constexpr unsigned long long pointers<void (*)(A_...)> = bits<A_...>;

template <unsigned long long> __global__ void show() {}
} // namespace hip_nvidia
