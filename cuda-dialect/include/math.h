// The constants of math.h and float.h. The functions are always there.
#pragma once

#ifdef __FLT_MAX__
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#else
// NVRTC has neither built in.
#define INFINITY float(1e300 * 1e300)
#define NAN (-(INFINITY * 0.0f))
#endif
#define HUGE_VAL double(INFINITY)
#define HUGE_VALF INFINITY
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI 0.3183098861837907
#define M_2_PI (M_1_PI * 2)
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 (M_SQRT2 / 2)
