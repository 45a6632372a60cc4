extern "C" {
int only_ptx(float *x, cudaStream_t stream);
}

__global__ void lane(float *x) {
  unsigned id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  *x = id;
}

int only_ptx(float *x, cudaStream_t stream) {
  lane<<<1, 1, 0, stream>>>(x);
  return cudaGetLastError();
}
