// Walking a kernel's operands. The constants in capitals come from the program.

namespace rocm {

// Operands with the same strides share a layout.
struct Axis {
  U64 length;
  I64 strides[LAYOUTS];
};

// The axes that are walked, fastest first, and then the kept ones.
struct Operands {
  char *addresses[OPERANDS + ARRAYS];
  Axis axes[RANK + KEPT];
  U32 scalars[2 * SCALARS];
};

// In elements, from the address of each operand with that layout.
struct Offsets {
  I64 of[LAYOUTS];
};

enum Access { Strided, Packed, Counted };

// Only a row kernel has elements for which these are false.
constexpr Bool live = true, writes = true;

// It is a constant where the program knows that it is zero or one.
DEVICE I64 stride_of(const Operands &all, int axis, int layout);

template <class T> DEVICE T literal(U64 bits) {
  if constexpr (same<T, C64>)
    return {bit_cast<F64>(bits), 0};
  else
    return bit_cast<T>(Unsigned<T>(bits));
}

template <class T> DEVICE T scalar(const U32 *words) {
  if constexpr (same<T, C64>)
    return {scalar<F64>(words), scalar<F64>(words + 2)};
  else if constexpr (sizeof(T) == 8)
    return literal<T>(words[0] | U64(words[1]) << 32);
  else
    return literal<T>(words[0]);
}

template <class T> DEVICE T choose(Bool condition, T then, T otherwise) {
  return condition ? then : otherwise;
}

template <class T> DEVICE T *array(const Operands &all, int slot) {
  return reinterpret_cast<T *>(all.addresses[OPERANDS + slot]);
}

template <class T, int N, Access ACCESS>
DEVICE Pack<T, N> load(const Operands &all, const Offsets &at, int slot,
                       int layout) {
  const I64 stride = stride_of(all, 0, layout);
  Pack<T, N> pack;
  if constexpr (ACCESS == Counted) {
    UNROLL for (int i = 0; i < N; ++i) pack.at[i] = at.of[layout] + i * stride;
  } else {
    const T *first = reinterpret_cast<T *>(all.addresses[slot]) + at.of[layout];
    if constexpr (ACCESS == Packed) {
      pack = *reinterpret_cast<const Pack<T, N> *>(first);
    } else {
      UNROLL for (int i = 0; i < N; ++i) pack.at[i] = first[i * stride];
    }
  }
  return pack;
}

template <Access ACCESS, class T, int N>
DEVICE void store(const Operands &all, const Offsets &at, int slot, int layout,
                  const Pack<T, N> &pack) {
  const I64 stride = stride_of(all, 0, layout);
  T *first = reinterpret_cast<T *>(all.addresses[slot]) + at.of[layout];
  if constexpr (ACCESS == Packed) {
    *reinterpret_cast<Pack<T, N> *>(first) = pack;
  } else {
    UNROLL for (int i = 0; i < N; ++i) first[i * stride] = pack.at[i];
  }
}

DEVICE void advance(const Operands &all, Offsets &at, int axis, U64 steps) {
  UNROLL for (int layout = 0; layout < LAYOUTS; ++layout) {
    at.of[layout] += I64(steps) * stride_of(all, axis, layout);
  }
}

// Moves to a piece of the COUNT axes from FIRST, the fastest of which is cut
// into pieces of N elements. Gives the elements from there to that axis's end.
template <int FIRST, int COUNT, int N>
DEVICE U64 seek(const Operands &all, Offsets &at, U64 piece) {
  U64 remaining = 0;
  UNROLL for (int i = 0; i < COUNT; ++i) {
    const U64 length = all.axes[FIRST + i].length, width = i == 0 ? N : 1;
    const U64 pieces = i == 0 ? (length + N - 1) / N : length;
    const U64 slower = i + 1 < COUNT ? quotient(piece, pieces) : 0;
    const U64 index = (piece - slower * pieces) * width;
    advance(all, at, FIRST + i, index);
    remaining = i == 0 ? length - index : remaining;
    piece = slower;
  }
  return remaining;
}

DEVICE U64 row_length(const Operands &all) {
  U64 length = 1;
  UNROLL for (int i = 0; i < RANK; ++i) length *= all.axes[i].length;
  return length;
}

// Runs one part of a long computation, as a function of its own.
template <class Part> NOINLINE void outlined(const Part &part) { part(); }

} // namespace rocm
