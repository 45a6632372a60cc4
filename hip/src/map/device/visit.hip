// Running the generated step on a piece.

namespace rocm {

// Takes a whole piece in one step, and a shorter one element by element. It
// gives `consume` each element's item, in order.
template <class Consume>
DEVICE void visit(const Operands &all, Offsets at, U64 piece, Consume consume) {
  const U64 remaining = seek<0, RANK, WIDTH>(all, at, piece);
  Item items[WIDTH];
  if (WIDTH == 1 || remaining >= WIDTH) {
    step<WIDTH>(all, at, items);
    UNROLL for (int i = 0; i < WIDTH; ++i) consume(items[i]);
  } else {
    _Pragma("unroll 1") for (U32 i = 0; i < U32(remaining); ++i) {
      step<1>(all, at, items);
      consume(items[0]);
      advance(all, at, 0, 1);
    }
  }
}

} // namespace rocm
