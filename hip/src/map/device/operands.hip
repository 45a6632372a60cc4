// Walking the operands of a map or reduction. RANK, KEPT, WIDTH, OPERANDS and
// SCALARS come from the program.

namespace rocm {

struct Axis {
  U64 length;
  I64 strides[OPERANDS];
};

// The axes that are mapped or reduced, fastest first, and then the kept ones.
struct Operands {
  char *addresses[OPERANDS];
  U64 scalars[SCALARS];
  Axis axes[RANK + KEPT];
};

// In elements, from each operand's address.
struct Offsets {
  I64 of[OPERANDS];
};

enum Access { Strided, Packed, Repeated, Counted };

template <class T> DEVICE T scalar(const U64 *words) {
  if constexpr (same<T, C64>)
    return {bit_cast<F64>(words[0]), bit_cast<F64>(words[1])};
  else
    return bit_cast<T>(words[0]);
}

template <class T> DEVICE T choose(Bool condition, T then, T otherwise) {
  return condition ? then : otherwise;
}

template <class T>
DEVICE T gather(U64 address, I64 offset, Bool inside, T otherwise) {
  return inside ? reinterpret_cast<const T *>(address)[offset] : otherwise;
}

template <class T, int N, Access ACCESS>
DEVICE Pack<T, N> load(const Operands &all, const Offsets &at, int slot) {
  const I64 stride = ACCESS == Repeated ? 0 : all.axes[0].strides[slot];
  Pack<T, N> pack;
  if constexpr (ACCESS == Counted) {
    UNROLL for (int i = 0; i < N; ++i) pack.at[i] = at.of[slot] + i * stride;
  } else {
    const T *first = reinterpret_cast<T *>(all.addresses[slot]) + at.of[slot];
    if constexpr (ACCESS == Packed) {
      pack = *reinterpret_cast<const Pack<T, N> *>(first);
    } else {
      UNROLL for (int i = 0; i < N; ++i) pack.at[i] = first[i * stride];
    }
  }
  return pack;
}

// Several elements are stored at once only where they are packed.
template <Access ACCESS, class T, int N>
DEVICE void store(const Operands &all, const Offsets &at, int slot,
                  const Pack<T, N> &pack) {
  static_assert(N == 1 || ACCESS == Packed, "an output is not packed");
  T *first = reinterpret_cast<T *>(all.addresses[slot]) + at.of[slot];
  *reinterpret_cast<Pack<T, N> *>(first) = pack;
}

DEVICE void advance(Offsets &at, const Axis &axis, U64 steps) {
  UNROLL for (int slot = 0; slot < OPERANDS; ++slot) {
    at.of[slot] += I64(steps) * axis.strides[slot];
  }
}

// Moves to a piece of the COUNT axes from FIRST, the fastest of which is cut
// into pieces of N elements. Gives the elements from there to that axis's end.
template <int FIRST, int COUNT, int N>
DEVICE U64 seek(const Operands &all, Offsets &at, U64 piece) {
  U64 remaining = 0;
  UNROLL for (int i = 0; i < COUNT; ++i) {
    const Axis &axis = all.axes[FIRST + i];
    const U64 width = i == 0 ? N : 1;
    const U64 pieces = i == 0 ? (axis.length + N - 1) / N : axis.length;
    const U64 slower = i + 1 < COUNT ? quotient(piece, pieces) : 0;
    const U64 index = (piece - slower * pieces) * width;
    advance(at, axis, index);
    remaining = i == 0 ? axis.length - index : remaining;
    piece = slower;
  }
  return remaining;
}

// Runs one part of a long computation, as a function of its own.
template <class Part> NOINLINE void outlined(const Part &part) { part(); }

// Computes N neighbouring elements. A map has no use for the state.
struct State;
template <int N>
DEVICE void step(const Operands &all, const Offsets &at, State *state);

// Takes a whole piece in one step, and a shorter one element by element.
DEVICE void visit(const Operands &all, Offsets at, U64 piece, State *state) {
  const U64 remaining = seek<0, RANK, WIDTH>(all, at, piece);
  if (WIDTH == 1 || remaining >= WIDTH) {
    step<WIDTH>(all, at, state);
  } else {
    _Pragma("unroll 1") for (U32 i = 0; i < U32(remaining); ++i) {
      step<1>(all, at, state);
      advance(at, all.axes[0], 1);
    }
  }
}

} // namespace rocm
