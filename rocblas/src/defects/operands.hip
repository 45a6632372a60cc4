// What launch.rs passes to each of this folder's kernels, and ways to read it.
// Element is defined before this.

namespace rocm {

template <class T> struct Parts {
  using Type = T;
};
template <class T> struct Parts<Complex<T>> {
  using Type = T;
};
// The type of an element's absolute value.
using Part = Parts<Element>::Type;

// A launch is for `count` items, which are a batch's from `first` on. Its
// blocks share the `jobs` of this pass.
struct Launch {
  U64 first, count, pass, jobs;
  U8 *scratch;
};

// A value on the device, or else in `words`.
struct Factor {
  const void *address;
  struct {
    U64 low, high;
  } words;
};

template <class T> DEVICE T value(const Factor &factor) {
  return factor.address ? *static_cast<const T *>(factor.address)
                        : bit_cast<T>(factor.words);
}

// Items that are `step` apart, or each `step` after its address in a list.
template <class T> struct Array {
  T *start;
  T *const *list;
  I64 step, down, across;
};

template <class T> DEVICE T *item(const Array<T> &array, U64 index) {
  return array.list ? array.list[index] + array.step
                    : array.start + I64(index) * array.step;
}

// Most indices are small. For the rest this divides bit by bit, since every
// thread would run the setup of the compiler's 64-bit division.
DEVICE U64 divided(U64 a, U64 b) {
  const U32 small = U32(a) / (U32(b) + (U32(b) == 0));
  if ((a | b) >> 32 == 0)
    return small;
  U64 result = 0;
  _Pragma("unroll 1") for (int bit = 63; bit >= 0; --bit) {
    if (a >> bit >= b)
      a -= b << bit, result |= 1ull << bit;
  }
  return result;
}

template <U64 PART> DEVICE U64 parts_of(U64 whole) {
  return (whole + PART - 1) / PART;
}

// A thread takes WIDTH elements of a vector at once. They are neighbours if
// they can move together, and otherwise those of neighbouring threads are.
constexpr int WIDTH = 32 / sizeof(Element);
using Values = Pack<Element, WIDTH>;

struct Piece {
  U64 first, step, end;
  bool packed;
};

DEVICE bool packs(const Element *x, I64 stride) {
  return stride == 1 && U64(x) % 16 == 0;
}

DEVICE Piece piece_of(U64 n, U64 index, bool packs) {
  if (packs)
    return {index * WIDTH, 1, n, (index + 1) * WIDTH <= n};
  return {index, parts_of<WIDTH>(n), n, false};
}

// Places past the end get zero, or the first element again if `repeats`.
DEVICE Values load(const Element *x, I64 stride, Piece piece, bool repeats) {
  if (piece.packed)
    return *reinterpret_cast<const Values *>(x + piece.first);
  Values values;
  UNROLL for (int i = 0; i < WIDTH; ++i) {
    const U64 at = piece.first + i * piece.step;
    const Element found = x[I64(at < piece.end ? at : piece.first) * stride];
    values.at[i] = at < piece.end || repeats ? found : Element{};
  }
  return values;
}

DEVICE void store(Element *x, I64 stride, Piece piece, const Values &values) {
  if (piece.packed) {
    *reinterpret_cast<Values *>(x + piece.first) = values;
    return;
  }
  UNROLL for (int i = 0; i < WIDTH; ++i) {
    const U64 at = piece.first + i * piece.step;
    if (at < piece.end)
      x[I64(at) * stride] = values.at[i];
  }
}

template <class T> DEVICE T Conj(T a) { return a; }
template <class T> DEVICE Complex<T> Conj(Complex<T> a) {
  return {a.re, -a.im};
}

template <class T> DEVICE bool is_finite(T a) { return a - a == 0; }
DEVICE F32 root(F32 a) { return ::sqrtf(a); }
DEVICE F64 root(F64 a) { return ::sqrt(a); }

} // namespace rocm

#define KERNEL                                                                 \
  extern "C" __global__ void __launch_bounds__(rocm::BLOCK)                    \
      run(const rocm::Arguments all)
