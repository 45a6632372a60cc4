// The device's mathematical functions that libm lacks.
#pragma once

namespace hip_cpu {
// Exact at multiples of one half.
HIP_CPU_FN double sin_pi(double x) {
  x = remainder(x, 2.0);
  x = fabs(x) > 0.5 ? copysign(1.0, x) - x : x;
  return sin(x * 3.141592653589793);
}

// The x whose erf is `body` and whose erfc is `tail`, by bisecting its bits.
// The smaller of the two decides, which keeps the relative accuracy.
HIP_CPU_FN double erf_inverse(double body, double tail) {
  if (!(tail > 0))
    return 1.0 / 0.0 * (tail == 0);
  u64 low = 0, high = bits<u64>(28.0);
  while (high - low > 1) {
    const u64 middle = low + (high - low) / 2;
    const double x = bits<double>(middle);
    (tail < 0.5 ? erfc(x) > tail : erf(x) < body) ? low = middle
                                                  : high = middle;
  }
  return bits<double>(low);
}

// Where erfc underflows, its continued fraction has converged.
HIP_CPU_FN double scaled_erfc(double x) {
  if (x < -27)
    return 1.0 / 0.0;
  if (x < 20)
    return exp(x * x) * erfc(x) * (1 + fma(x, x, -(x * x)));
  double fraction = x;
  for (int k = 12; k > 0; k--)
    fraction = x + 0.5 * k / fraction;
  return 0.5641895835477563 / fraction;
}

// The power series, whose terms all have one sign.
HIP_CPU_FN double bessel_i(int order, double x) {
  if (x != x)
    return x;
  long double term = order ? x / 2 : 1, sum = term;
  for (int k = 1; sum + term != sum; k++)
    sum += term *= (long double)x * x / 4 / k / (k + order);
  return sum;
}
} // namespace hip_cpu

#define HIP_CPU_DERIVED(name, value)                                           \
  HIP_CPU_FN double name(double x) { return value; }                           \
  HIP_CPU_FN float name##f(float x) { return name(double(x)); }                \
  HIP_CPU_FN float name(float x) { return name##f(x); }
HIP_CPU_DERIVED(rsqrt, 1 / sqrt(x))
HIP_CPU_DERIVED(rcbrt, 1 / cbrt(x))
HIP_CPU_DERIVED(sinpi, hip_cpu::sin_pi(x))
HIP_CPU_DERIVED(cospi, hip_cpu::sin_pi(0.5 - fabs(remainder(x, 2.0))))
HIP_CPU_DERIVED(erfinv, copysign(hip_cpu::erf_inverse(fabs(x), 1 - fabs(x)), x))
HIP_CPU_DERIVED(erfcinv,
                copysign(hip_cpu::erf_inverse(fabs(1 - x), x < 1 ? x : 2 - x),
                         1 - x))
HIP_CPU_DERIVED(erfcx, hip_cpu::scaled_erfc(x))
HIP_CPU_DERIVED(normcdf, erfc(x * -0.7071067811865476) / 2)
HIP_CPU_DERIVED(normcdfinv, 0 - 1.4142135623730951 * erfcinv(2 * x))
HIP_CPU_DERIVED(cyl_bessel_i0, hip_cpu::bessel_i(0, x))
HIP_CPU_DERIVED(cyl_bessel_i1, hip_cpu::bessel_i(1, x))

#define HIP_CPU_SEVERAL(T, f)                                                  \
  HIP_CPU_FN T norm##f(int count, const T *x) {                                \
    double length = 0;                                                         \
    while (count-- > 0)                                                        \
      length = hypot(length, double(*x++));                                    \
    return length;                                                             \
  }                                                                            \
  HIP_CPU_DEFINE(T, norm3d##f, (T x, T y, T z), hypot(hypot(x, y), z))         \
  HIP_CPU_DEFINE(T, norm4d##f, (T x, T y, T z, T w),                           \
                 hypot(hypot(x, y), hypot(z, w)))                              \
  HIP_CPU_DEFINE(T, rhypot##f, (T x, T y), 1 / hypot(x, y))                    \
  HIP_CPU_DEFINE(T, rnorm##f, (int count, const T *x), 1 / norm##f(count, x))  \
  HIP_CPU_DEFINE(T, rnorm3d##f, (T x, T y, T z), 1 / norm3d##f(x, y, z))       \
  HIP_CPU_DEFINE(T, rnorm4d##f, (T x, T y, T z, T w),                          \
                 1 / norm4d##f(x, y, z, w))                                    \
  HIP_CPU_FN void sincospi##f(T x, T *sine, T *cosine) {                       \
    *sine = sinpi(x), *cosine = cospi(x);                                      \
  }
HIP_CPU_SEVERAL(double, )
HIP_CPU_SEVERAL(float, f)
