// The intrinsics that work on each byte or each half of a word.
#pragma once

namespace cudarc {
template <class Part_, class Function_>
__host__ __device__ inline unsigned each_part(unsigned a, unsigned b,
                                              Function_ f) {
  constexpr unsigned size = 8 * sizeof(Part_), mask = (1u << size) - 1;
  unsigned word = 0;
  for (unsigned at = 0; at < 32; at += size)
    word |= (f(int(Part_(a >> at)), int(Part_(b >> at))) & mask) << at;
  return word;
}
template <class Part_> __host__ __device__ inline int clamp(int x) {
  constexpr int count = 1 << 8 * sizeof(Part_),
                low = Part_(-1) < 0 ? -count / 2 : 0, high = low + count - 1;
  return x < low ? low : x > high ? high : x;
}
template <class Part_>
__host__ __device__ inline unsigned sum_parts(unsigned a) {
  unsigned sum = 0;
  for (unsigned at = 0; at < 32; at += 8 * sizeof(Part_))
    sum += Part_(a >> at);
  return sum;
}
} // namespace cudarc

#define CUDARC_PARTS(name, Part_, ...)                                         \
  CUDARC_HOST_DEFINE(unsigned, name, (unsigned x, unsigned y),                 \
                     cudarc::each_part<Part_>(                                 \
                         x, y, [](int a, int b) { return __VA_ARGS__; }))
#define CUDARC_PART_TEST(name, Part_, operation)                               \
  CUDARC_PARTS(__vset##name, Part_, int(a operation b))                        \
  CUDARC_PARTS(__vcmp##name, Part_, -int(a operation b))
// Those that have a signed and an unsigned form. `u` is the letter of that.
#define CUDARC_SIGNED_PARTS(u, n, sign, Part_)                                 \
  CUDARC_PARTS(__vadd##u##s##n, sign Part_, cudarc::clamp<sign Part_>(a + b))  \
  CUDARC_PARTS(__vsub##u##s##n, sign Part_, cudarc::clamp<sign Part_>(a - b))  \
  CUDARC_PARTS(__vmax##u##n, sign Part_, a < b ? b : a)                        \
  CUDARC_PARTS(__vmin##u##n, sign Part_, b < a ? b : a)                        \
  CUDARC_PARTS(__vavg##u##n, sign Part_, (a + b + (a + b >= 0)) >> 1)          \
  CUDARC_PARTS(__vabsdiff##u##n, sign Part_, a < b ? b - a : a - b)            \
  CUDARC_DEFINE(unsigned, __vsad##u##n, (unsigned a, unsigned b),              \
                cudarc::sum_parts<unsigned Part_>(__vabsdiff##u##n(a, b)))     \
  CUDARC_PART_TEST(lt##u##n, sign Part_, <)                                    \
  CUDARC_PART_TEST(le##u##n, sign Part_, <=)                                   \
  CUDARC_PART_TEST(gt##u##n, sign Part_, >)                                    \
  CUDARC_PART_TEST(ge##u##n, sign Part_, >=)
#define CUDARC_ALL_PARTS(n, Part_)                                             \
  CUDARC_SIGNED_PARTS(s, n, signed, Part_)                                     \
  CUDARC_SIGNED_PARTS(u, n, unsigned, Part_)                                   \
  CUDARC_PARTS(__vadd##n, unsigned Part_, a + b)                               \
  CUDARC_PARTS(__vsub##n, unsigned Part_, a - b)                               \
  CUDARC_PARTS(__vhaddu##n, unsigned Part_, (a + b) >> 1)                      \
  CUDARC_PART_TEST(eq##n, unsigned Part_, ==)                                  \
  CUDARC_PART_TEST(ne##n, unsigned Part_, !=)                                  \
  CUDARC_DEFINE(unsigned, __vneg##n, (unsigned a), __vsub##n(0, a))            \
  CUDARC_DEFINE(unsigned, __vnegss##n, (unsigned a), __vsubss##n(0, a))        \
  CUDARC_DEFINE(unsigned, __vabs##n, (unsigned a), __vabsdiffs##n(a, 0))       \
  CUDARC_DEFINE(unsigned, __vabsss##n, (unsigned a),                           \
                __vmaxs##n(a, __vnegss##n(a)))
CUDARC_ALL_PARTS(2, short)
CUDARC_ALL_PARTS(4, char)

// The instructions for dynamic programming. `best` is the least or the greatest
// of two, and `kind` names the type.
#define CUDARC_BEST_OF_THREE(name, kind, Word_, best, sum)                     \
  CUDARC_HOST_DEFINE(Word_, __vi##name##3_##kind, (Word_ a, Word_ b, Word_ c), \
                     best(best(a, b), c))                                      \
  CUDARC_HOST_DEFINE(Word_, __viadd##name##_##kind,                            \
                     (Word_ a, Word_ b, Word_ c), best(Word_(sum), c))
#define CUDARC_RECTIFIED(name, kind, Word_, best, greater)                     \
  CUDARC_HOST_DEFINE(Word_, __vi##name##_##kind##_relu, (Word_ a, Word_ b),    \
                     greater(best(a, b), 0))                                   \
  CUDARC_HOST_DEFINE(Word_, __vi##name##3_##kind##_relu,                       \
                     (Word_ a, Word_ b, Word_ c),                              \
                     greater(__vi##name##3_##kind(a, b, c), 0))                \
  CUDARC_HOST_DEFINE(Word_, __viadd##name##_##kind##_relu,                     \
                     (Word_ a, Word_ b, Word_ c),                              \
                     greater(__viadd##name##_##kind(a, b, c), 0))
#define CUDARC_WHICH(name, s, Word_)                                           \
  CUDARC_HOST_FN Word_ __vib##name##_##s##32(Word_ a, Word_ b, bool *first) {  \
    return *first = ll##name(a, b) == a, ll##name(a, b);                       \
  }                                                                            \
  CUDARC_HOST_FN unsigned __vib##name##_##s##16x2(unsigned a, unsigned b,      \
                                                  bool *high, bool *low) {     \
    unsigned best = __v##name##s##2(a, b);                                     \
    return *high = !((best ^ a) >> 16), *low = !((best ^ a) << 16), best;      \
  }
#define CUDARC_DYNAMIC(name)                                                   \
  CUDARC_BEST_OF_THREE(name, s32, int, ll##name, unsigned(a) + b)              \
  CUDARC_BEST_OF_THREE(name, u32, unsigned, u##name, a + b)                    \
  CUDARC_BEST_OF_THREE(name, s16x2, unsigned, __v##name##s2, __vadd2(a, b))    \
  CUDARC_BEST_OF_THREE(name, u16x2, unsigned, __v##name##u2, __vadd2(a, b))    \
  CUDARC_RECTIFIED(name, s32, int, ll##name, llmax)                            \
  CUDARC_RECTIFIED(name, s16x2, unsigned, __v##name##s2, __vmaxs2)             \
  CUDARC_WHICH(name, s, int)                                                   \
  CUDARC_WHICH(name, u, unsigned)
CUDARC_DYNAMIC(min)
CUDARC_DYNAMIC(max)
