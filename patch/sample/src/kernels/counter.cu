__device__ int count;

extern "C" __global__ void step(float *) { atomicAdd(&count, 1); }
extern "C" __global__ void total(float *x) { x[threadIdx.x] = count; }
