// cuda_fp16.h. hiprtc has the types and most functions.
#pragma once

using __nv_half = __half;
using nv_half = __half;
using half = __half;
using half2 = __half2;

CUDARC_FN __half atomicAdd(__half *address, __half value) {
  return cudarc::atomic_add(address, value);
}
CUDARC_FN __half2 atomicAdd(__half2 *address, __half2 value) {
  return cudarc::atomic_add(address, value);
}
