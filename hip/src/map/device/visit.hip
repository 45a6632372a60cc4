// Running the generated step on a piece.

namespace rocm {

// Gives `consume` the item of each element of a piece, one at a time.
template <class Consume>
DEVICE void visit_short(const Operands &all, Offsets at, U64 piece,
                        Consume consume) {
  const U32 remaining = U32(seek<0, RANK, WIDTH>(all, at, piece));
  _Pragma("unroll 1") for (U32 i = 0; i < remaining; ++i) {
    Item item;
    step<1>(all, at, &item);
    consume(item);
    advance(all, at, 0, 1);
  }
}

// The same in one step, if the piece is whole.
template <Bool IS_WHOLE = false, class Consume>
DEVICE void visit(const Operands &all, const Offsets &start, U64 piece,
                  Consume consume) {
  Offsets at = start;
  if (seek<0, RANK, WIDTH>(all, at, piece) < WIDTH && !IS_WHOLE && WIDTH > 1)
    return visit_short(all, start, piece, consume);
  Item items[WIDTH];
  step<WIDTH>(all, at, items);
  UNROLL for (int i = 0; i < WIDTH; ++i) consume(items[i]);
}

// Visits the pieces from `piece` up to `end`, `every` apart. Along one axis
// only the last can be short, so the loop over the others has no branch.
template <class Consume>
DEVICE void visit_every(const Operands &all, const Offsets &start, U64 piece,
                        U64 every, U64 end, Consume consume) {
  const U64 whole = RANK == 1 ? all.axes[0].length / WIDTH : end;
  for (; piece < whole; piece += every)
    visit<RANK == 1>(all, start, piece, consume);
  if (RANK == 1 && WIDTH > 1 && piece < end)
    visit_short(all, start, piece, consume);
}

} // namespace rocm
