// cuda_runtime.h, for the host code of a library.
//
// It links to no ROCm. Its calls go to the HIP that the program's `cudarc` has
// loaded, whose statuses and enums have CUDA's numbers.
#pragma once
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define CUDART_VERSION 12080
#undef __managed__
// clang-format off
#define __managed__ _Pragma("GCC error \"a library cannot have __managed__ variables on AMD\"")
// clang-format on

enum cudaError {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInvalidDeviceFunction = 98,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidDevice = 101,
  cudaErrorNotReady = 600,
  cudaErrorLaunchOutOfResources = 701,
  cudaErrorLaunchFailure = 719,
  cudaErrorNotSupported = 801,
  cudaErrorUnknown = 999,
};
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};
enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
  cudaFuncAttributePreferredSharedMemoryCarveout = 9,
};
enum cudaDeviceAttr {
  cudaDevAttrMaxThreadsPerBlock = 1,
  cudaDevAttrMaxGridDimX = 5,
  cudaDevAttrMaxGridDimY = 6,
  cudaDevAttrMaxGridDimZ = 7,
  cudaDevAttrMaxSharedMemoryPerBlock = 8,
  cudaDevAttrWarpSize = 10,
  cudaDevAttrMultiProcessorCount = 16,
  cudaDevAttrL2CacheSize = 38,
  cudaDevAttrMaxThreadsPerMultiProcessor = 39,
  cudaDevAttrComputeCapabilityMajor = 75,
  cudaDevAttrComputeCapabilityMinor = 76,
  cudaDevAttrMaxSharedMemoryPerMultiprocessor = 81,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
};
using cudaError_t = cudaError;
using cudaStream_t = hipStream_t;
using cudaEvent_t = hipEvent_t;

extern "C" {
// A function of HIP's, or null if the program does not run on ROCm.
void *cudaforge_function(const char *name);
cudaError_t rocm_cudarc_attribute(int *value, int attribute, int device);
extern __thread cudaError_t cudaforge_last_error;
}

namespace cudarc {
inline cudaError_t note(cudaError_t status) {
  if (status != cudaSuccess && status != cudaErrorNotReady)
    cudaforge_last_error = status;
  return status;
}
template <class... Arguments_>
cudaError_t call(const char *name, Arguments_... arguments) {
  auto function = (cudaError_t (*)(Arguments_...))cudaforge_function(name);
  return note(function ? function(arguments...) : cudaErrorNoDevice);
}
} // namespace cudarc

#define CUDARC_CALL(name, parameters, ...)                                     \
  inline cudaError_t cuda##name parameters {                                   \
    return cudarc::call("hip" #name, ##__VA_ARGS__);                           \
  }
#define CUDARC_OF_ANY(...) template <class Type_> CUDARC_CALL(__VA_ARGS__)
CUDARC_CALL(GetDevice, (int *device), device)
CUDARC_CALL(SetDevice, (int device), device)
CUDARC_CALL(GetDeviceCount, (int *count), count)
CUDARC_CALL(DeviceSynchronize, ())
CUDARC_CALL(StreamSynchronize, (cudaStream_t stream), stream)
CUDARC_CALL(EventRecord, (cudaEvent_t event, cudaStream_t stream = 0), event,
            stream)
CUDARC_CALL(StreamWaitEvent,
            (cudaStream_t stream, cudaEvent_t event, unsigned flags = 0),
            stream, event, flags)
CUDARC_OF_ANY(Malloc, (Type_ * *start, size_t bytes), start, bytes)
CUDARC_OF_ANY(MallocAsync, (Type_ * *start, size_t bytes, cudaStream_t stream),
              start, bytes, stream)
CUDARC_CALL(Free, (void *start), start)
CUDARC_CALL(FreeAsync, (void *start, cudaStream_t stream), start, stream)
CUDARC_CALL(Memset, (void *to, int value, size_t bytes), to, value, bytes)
CUDARC_CALL(MemsetAsync,
            (void *to, int value, size_t bytes, cudaStream_t stream = 0), to,
            value, bytes, stream)
CUDARC_CALL(Memcpy,
            (void *to, const void *from, size_t bytes, cudaMemcpyKind kind), to,
            from, bytes, kind)
CUDARC_CALL(MemcpyAsync,
            (void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
             cudaStream_t stream = 0),
            to, from, bytes, kind, stream)
CUDARC_OF_ANY(MemcpyToSymbol,
              (const Type_ &symbol, const void *from, size_t bytes,
               size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice),
              &symbol, from, bytes, offset, kind)
CUDARC_OF_ANY(MemcpyFromSymbol,
              (void *to, const Type_ &symbol, size_t bytes, size_t offset = 0,
               cudaMemcpyKind kind = cudaMemcpyDeviceToHost),
              to, &symbol, bytes, offset, kind)
CUDARC_OF_ANY(OccupancyMaxActiveBlocksPerMultiprocessor,
              (int *blocks, Type_ *kernel, int threads, size_t shared), blocks,
              (const void *)kernel, threads, shared)

template <class Type_>
cudaError_t cudaLaunchKernel(Type_ *kernel, dim3 grid, dim3 block,
                             void **arguments, size_t shared = 0,
                             cudaStream_t stream = 0) {
  return cudaError_t(hipLaunchKernel((const void *)kernel, grid, block,
                                     arguments, shared, stream));
}

inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute,
                                          int device) {
  // The host's code has to choose among the kernels that were compiled.
  if (attribute == cudaDevAttrComputeCapabilityMajor)
    return *value = __CUDA_ARCH_LIST__ / 100, cudaSuccess;
  if (attribute == cudaDevAttrComputeCapabilityMinor)
    return *value = __CUDA_ARCH_LIST__ / 10 % 10, cudaSuccess;
  return cudarc::note(rocm_cudarc_attribute(value, attribute, device));
}

// A kernel has all of the shared memory without asking, and a launch that wants
// more fails.
template <class Type_>
cudaError_t cudaFuncSetAttribute(Type_ *, cudaFuncAttribute, int) {
  return cudaSuccess;
}

inline cudaError_t cudaPeekAtLastError() { return cudaforge_last_error; }
inline cudaError_t cudaGetLastError() {
  cudaError_t status = cudaforge_last_error;
  return cudaforge_last_error = cudaSuccess, status;
}
inline const char *cudaGetErrorString(cudaError_t status) {
  auto describe = (const char *(*)(int))cudaforge_function("hipGetErrorString");
  return describe ? describe(status) : "the program does not run on ROCm";
}
