// Writing an array anywhere. SHARED says that it is a block's private copy.

namespace rocm {

enum class Use { Add, Min, Max, Overwrite, Place };

// The least or greatest of two. Unlike a comparison it gives the same bits in
// any order: -0 is below +0, and a NaN that arrives becomes one particular NaN.
template <Use USE, class T> DEVICE T extreme(T old, T value) {
  if constexpr (is_integer<T>) {
    return USE == Use::Min ? Min(old, value) : Max(old, value);
  } else {
    using Bits = Unsigned<T>;
    constexpr Bits SIGN = Bits(1) << (8 * sizeof(T) - 1);
    const Bits infinity = bit_cast<Bits>(convert<T>(float_of(F32_INFINITY)));
    const Bits a = bit_cast<Bits>(old), b = bit_cast<Bits>(value);
    if (Bits(b & ~SIGN) > infinity)
      return bit_cast<T>(Bits(~SIGN));
    const auto rank = [](Bits x) { return Bits(x & SIGN ? ~x : x | SIGN); };
    const Bool stays = USE == Use::Min ? rank(a) < rank(b) : rank(a) > rank(b);
    return stays || Bits(a & ~SIGN) > infinity ? old : value;
  }
}

// Replaces an element by `change` of it, atomically. One of 8 or 16 bits is
// swapped within its aligned word, whose other bytes keep their values.
template <Bool SHARED, class T, class Change>
DEVICE void swap_until(T *element, Change change) {
  using Word = Unsigned<Pack<U8, (sizeof(T) < 4 ? 4 : sizeof(T))>>;
  using Bits = Unsigned<T>;
  const U32 before = sizeof(T) < 4 ? U32(U64(element) & 3) : 0;
  Word *word =
      reinterpret_cast<Word *>(reinterpret_cast<char *>(element) - before);
  Word seen = SHARED ? atomicOr(word, Word(0)) : *(volatile Word *)word;
  for (;;) {
    const Bits old = Bits(seen >> 8 * before);
    const Word flips =
        Word(Bits(old ^ bit_cast<Bits>(change(bit_cast<T>(old)))));
    if (flips == 0)
      return;
    const Word found = atomicCAS(word, seen, seen ^ flips << 8 * before);
    if (found == seen)
      return;
    seen = found;
  }
}

template <Bool SHARED, class T> DEVICE void add_to(T *element, T value) {
  if constexpr (is_complex<T>) {
    add_to<SHARED>(&element->re, value.re);
    add_to<SHARED>(&element->im, value.im);
  } else if constexpr (is_float<T>) {
    // A device's own addition may flush subnormal numbers to zero. That changes
    // no sum with a larger value than this.
    if (Abs(value) < T(sizeof(T) == 4 ? 0x1p-100 : 0x1p-960))
      swap_until<SHARED>(element, [=](T old) { return old + value; });
    else
      atomicAdd(element, value);
  } else if constexpr (SHARED && sizeof(T) == 8) {
    // Shared memory adds 32 bits much faster, and the carry is rare.
    U32 *halves = reinterpret_cast<U32 *>(element);
    const U32 low = U32(value), sum = atomicAdd(halves, low) + low;
    const U32 high = U32(U64(value) >> 32) + (sum < low);
    if (high != 0)
      atomicAdd(halves + 1, high);
  } else {
    atomicAdd(reinterpret_cast<Unsigned<T> *>(element), Unsigned<T>(value));
  }
}

template <Use USE, Bool SHARED, class T>
DEVICE void scatter(T *array, I64 offset, Bool inside, T value) {
  if (!inside)
    return;
  T *element = array + offset;
  if constexpr (USE == Use::Place)
    *element = value;
  else if constexpr (USE == Use::Overwrite)
    *reinterpret_cast<volatile Unsigned<T> *>(element) =
        bit_cast<Unsigned<T>>(value);
  else if constexpr (USE == Use::Add)
    add_to<SHARED>(element, value);
  else
    swap_until<SHARED>(element,
                       [=](T old) { return extreme<USE>(old, value); });
}

// What leaves any element as it is.
template <Use USE, class T> DEVICE T neutral() {
  if constexpr (USE == Use::Add)
    return Neg(T{});
  else
    return convert<T>(
        float_of(USE == Use::Min ? F32_INFINITY : F32_SIGN | F32_INFINITY));
}

// Clears a block's private copy, or else merges it into the array. The copy may
// be the longer, but only elements of the array have been changed.
template <Use USE, Bool OPEN, U32 LENGTH, class T>
DEVICE void exchange(T *own, T *array) {
  using Bits = Unsigned<T>;
  const T none = neutral<USE, T>();
  for (U32 i = threadIdx.x; i < LENGTH; i += BLOCK) {
    if (OPEN)
      own[i] = none;
    else
      scatter<USE, false>(
          array, i, bit_cast<Bits>(own[i]) != bit_cast<Bits>(none), own[i]);
  }
}

} // namespace rocm
