// Makes a function with no execution space callable from kernels.
#pragma once
#ifdef __AMDGCN__
#pragma clang force_cuda_host_device begin
#define CUDARC_END _Pragma("clang force_cuda_host_device end")
#endif
