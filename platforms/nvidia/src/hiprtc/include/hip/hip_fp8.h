// HIP's names for CUDA's 8-bit floats, which are the OCP formats.
#pragma once

#include <cuda_fp8.h>
#include <hip/hip_bf16.h>

using __hip_fp8_storage_t = __nv_fp8_storage_t;
using __hip_fp8_e4m3 = __nv_fp8_e4m3;
using __hip_fp8_e5m2 = __nv_fp8_e5m2;
