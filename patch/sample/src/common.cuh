#pragma once
#include "cuda_fp16.h"
#include <stdint.h>

template <class T> __device__ T scaled(T x) { return x * T(FACTOR); }
