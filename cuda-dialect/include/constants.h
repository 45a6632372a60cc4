// math_constants.h.
#pragma once
#include <math.h>

#define CUDART_INF HUGE_VAL
#define CUDART_INF_F INFINITY
#define CUDART_NAN __builtin_nan("")
#define CUDART_NAN_F NAN
#define CUDART_PI M_PI
#define CUDART_PI_F float(M_PI)
