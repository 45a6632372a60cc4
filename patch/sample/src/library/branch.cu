__global__ void sum(float *x) {
#if __CUDA_ARCH__ >= 750
  asm("mov.f32 %0, 0f00000000;" : "=f"(*x));
#else
  *x = __dp4a(int(*x) * 0x01010101, 0x01020304, 0);
#endif
}

extern "C" int bytes_summed(float *x, cudaStream_t stream) {
  sum<<<1, 1, 0, stream>>>(x);
  return cudaGetLastError();
}
