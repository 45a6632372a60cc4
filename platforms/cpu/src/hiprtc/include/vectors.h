// float4 and its kin.
#pragma once

template <class T, unsigned N> struct HIP_vector_type;

#define HIP_CPU_VECTOR(N, alignment, ...)                                      \
  template <class T>                                                           \
  struct alignas(alignment * sizeof(T)) HIP_vector_type<T, N> {                \
    T __VA_ARGS__;                                                             \
  };
HIP_CPU_VECTOR(1, 1, x)
HIP_CPU_VECTOR(2, 2, x, y)
HIP_CPU_VECTOR(3, 1, x, y, z)
HIP_CPU_VECTOR(4, 4, x, y, z, w)

#define HIP_CPU_VECTORS(name, T)                                               \
  using name##1 = HIP_vector_type<T, 1>;                                       \
  using name##2 = HIP_vector_type<T, 2>;                                       \
  using name##3 = HIP_vector_type<T, 3>;                                       \
  using name##4 = HIP_vector_type<T, 4>;                                       \
  template <class V = name##1> constexpr V make_##name##1(T x) { return {x}; } \
  template <class V = name##2> constexpr V make_##name##2(T x, T y) {          \
    return {x, y};                                                             \
  }                                                                            \
  template <class V = name##3> constexpr V make_##name##3(T x, T y, T z) {     \
    return {x, y, z};                                                          \
  }                                                                            \
  template <class V = name##4>                                                 \
  constexpr V make_##name##4(T x, T y, T z, T w) {                             \
    return {x, y, z, w};                                                       \
  }
HIP_CPU_VECTORS(char, char)
HIP_CPU_VECTORS(uchar, unsigned char)
HIP_CPU_VECTORS(short, short)
HIP_CPU_VECTORS(ushort, unsigned short)
HIP_CPU_VECTORS(int, int)
HIP_CPU_VECTORS(uint, unsigned)
HIP_CPU_VECTORS(long, long)
HIP_CPU_VECTORS(ulong, unsigned long)
HIP_CPU_VECTORS(longlong, long long)
HIP_CPU_VECTORS(ulonglong, unsigned long long)
HIP_CPU_VECTORS(float, float)
HIP_CPU_VECTORS(double, double)

namespace hip_cpu {
template <class T, unsigned N> T element(HIP_vector_type<T, N> v, unsigned i) {
  return reinterpret_cast<T *>(&v)[i];
}
template <class T> T element(T scalar, unsigned) { return scalar; }
} // namespace hip_cpu

#define HIP_CPU_VECTOR_OPERATOR(op)                                            \
  template <class T, unsigned N, class U>                                      \
  HIP_vector_type<T, N> &operator op## = (HIP_vector_type<T, N> & a, U b) {    \
    for (unsigned i = 0; i < N; i++)                                           \
      reinterpret_cast<T *>(&a)[i] op## = T(hip_cpu::element(b, i));           \
    return a;                                                                  \
  }                                                                            \
  template <class T, unsigned N, class U>                                      \
  HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, U b) {            \
    return a op## = b;                                                         \
  }                                                                            \
  template <class T, unsigned N>                                               \
  HIP_vector_type<T, N> operator op(hip_cpu::Same<T> a,                        \
                                    HIP_vector_type<T, N> b) {                 \
    for (unsigned i = 0; i < N; i++)                                           \
      reinterpret_cast<T *>(&b)[i] = a op hip_cpu::element(b, i);              \
    return b;                                                                  \
  }
HIP_CPU_VECTOR_OPERATOR(+)
HIP_CPU_VECTOR_OPERATOR(-)
HIP_CPU_VECTOR_OPERATOR(*)
HIP_CPU_VECTOR_OPERATOR(/)
